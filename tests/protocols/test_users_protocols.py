import re
from pathlib import Path

import numpy as np
import pytest

import emulator

PAGE = (Path(__file__).parents[2] / "docs/reference/protocols.md").read_text()
EXAMPLES = {
    name: (code, scenario)
    for name, code, scenario in re.findall(
        r"`(\w+)\.py`:\n\n```python\n(.*?)```\n\n```yaml\n(.*?)```", PAGE, re.DOTALL
    )
}
SIM, RAY = {"runtime.backend": "sim"}, {"runtime.actors": 2}


@pytest.fixture
def example(tmp_path):
    def write(name, old="", new=""):
        code, scenario = EXAMPLES[name]
        assert old in code
        (tmp_path / f"{name}.py").write_text(code.replace(old, new))
        (tmp_path / "scenario.yaml").write_text(scenario)
        return lambda *changes: emulator.load(
            tmp_path / "scenario.yaml", {key: each[key] for each in changes for key in each}
        )

    return write


@pytest.mark.parametrize(("name", "limit"), [("momentum", 14.5), ("rumour", 29)])
def test_the_page_runs_alike_on_sim_and_ray(session, example, name, limit):
    load = example(name)
    on_sim, on_ray = emulator.run(load(SIM)), session.run(load(RAY))
    assert on_sim.status == "converged"
    np.testing.assert_allclose(on_sim.models, limit, atol=1e-8)
    assert np.array_equal(on_sim.models, on_ray.models)
    assert on_sim.measured["rounds"] == on_ray.measured["rounds"]


def test_parameters_reach_a_changed_copy(example):
    given = example("momentum")(SIM)
    plain = emulator.run(given.changed({"protocol.parameters.momentum": 0}))
    assert plain.measured["rounds"] > 1.5 * emulator.run(given).measured["rounds"]


def test_a_stored_run_repeats_without_the_original_file(example, tmp_path):
    first = emulator.run(example("rumour")(SIM), tmp_path / "run")
    (tmp_path / "rumour.py").unlink()
    again = emulator.run(tmp_path / "run" / "scenario.yaml")
    assert again.samples["heard"].any()
    assert np.array_equal(first.samples["heard"], again.samples["heard"])


COUNTING = """
from emulator.learning.shard import Shard
from emulator.protocols.consensus import Consensus
from emulator.protocols.pairwise import Pairwise

class InRounds(Consensus):
    def __init__(self, nodes):
        super().__init__(nodes, "metropolis", lazy=False)
        self.values = Shard.from_arrays(nodes.data).sizes[:, None]

class ByEvents(Pairwise):
    def __init__(self, node):
        super().__init__(node, period=0.05)
        self.value = self.value_before = Shard.from_arrays(node.data).sizes
"""


@pytest.mark.parametrize("name", ["InRounds", "ByEvents"])
def test_nodes_count_their_rows(tmp_path, monkeypatch, name):
    (tmp_path / "counting.py").write_text(COUNTING)
    monkeypatch.chdir(tmp_path)
    given = emulator.Scenario(
        network={"kind": "sbm", "sizes": [7], "p_in": 1},
        protocol=f"counting:{name}",
        data={"name": "iris"},
        runtime={"backend": "sim"},
    )
    assert emulator.run(given).measured["value"] == [pytest.approx(120 / 7)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"protocol.kind": "momentun:Momentum"}, r"there is no .*momentun\.py"),
        ({"protocol.kind": "momentum:Moment"}, "called Moment; it has Momentum"),
        ({"protocol.kind": "momentum:Mixing"}, "no subclass of RoundProtocol"),
        ({"protocol.kind": "momentum.py:Momentum"}, "write mine:Gossip"),
        ({"protocol.parameters.beta": 1}, "'beta'; momentum:Momentum takes momentum"),
        ({"protocol.period": "1s"}, "has rounds of its own"),
        ({"data.split_test": True}, "no model is scored"),
    ],
)
def test_mistakes_in_the_scenario(example, changes, message):
    with pytest.raises(emulator.InputError, match=message):
        emulator.run(example("momentum")(SIM, changes))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("momentum", "def send(self, step):", "def send(self, step)", r"momentum\.py, line 13"),
        ("momentum", "def send", "def sent", "lacks send"),
        ("rumour", "def estimate", "def estimates", "lacks estimate"),
        ("rumour", "import numpy", "import nmupy", "No module named 'nmupy'"),
    ],
)
def test_mistakes_in_the_module(example, name, old, new, message):
    with pytest.raises(emulator.InputError, match=message):
        emulator.run(example(name, old, new)(SIM))


@pytest.mark.parametrize("backend", [SIM, pytest.param(RAY, marks=pytest.mark.slow)])
def test_an_exception_names_its_line(example, backend):
    load = example("momentum", "self.mix(inbox)", "self.mix(inbox) * (1 // (step - 3))")
    with pytest.raises(emulator.RunError, match=r'(?s)momentum\.py", line 17.*ZeroDivisionError'):
        emulator.run(load(backend))


def test_a_users_protocol_trains_like_a_built_in_one(session, example, tmp_path):
    scenario = example("halves")(SIM)
    own = emulator.run(scenario, tmp_path / "own")
    built_in = scenario.changed({"protocol.kind": "model-averaging"})
    usual = emulator.run(built_in, tmp_path / "usual", report=False)
    assert own.measured["accuracy"] == pytest.approx(usual.measured["accuracy"], abs=0.01)
    assert own.summary["baselines"] == usual.summary["baselines"]
    weights = own.summary["model"]["weights"]
    assert own.summary["traffic"]["bytes"] == 100 * 16 * 2 * weights
    seconds = 100 * (0.002 + 16 * weights / 1e8 + 0.005)
    assert [own.measured["time_s"], own.predicted["time_s"]] == pytest.approx([seconds] * 2)
    assert len(own.figure("accuracy").axes[0].lines[0].get_xdata()) > 10
    both = emulator.write_report(tmp_path / "own", tmp_path / "usual", out=tmp_path / "both.html")
    assert 'data-name="accuracy"' in both.read_text()

    crash = [{"kind": "crash", "nodes": [0], "at": "5 rounds"}]
    short = scenario.changed({"protocol.rounds": 10, "faults": crash})
    swept = emulator.sweep(short, {"protocol.kind": ["halves:Halves", "model-averaging"]})
    assert [row["faults.survivors"] for row in swept.rows] == [7, 7]
    assert 4 * swept.rows[0]["traffic.bytes"] == swept.rows[1]["traffic.bytes"]
    on_ray = session.run(short.changed({"runtime.backend": "ray"} | RAY))
    np.testing.assert_array_equal(on_ray.models, emulator.run(short).models)


def test_a_folder_named_like_an_imported_module_is_no_obstacle(example, tmp_path):
    (tmp_path / "numpy").mkdir()
    assert emulator.run(example("rumour")(SIM)).status == "converged"


def test_seconds_are_predicted_from_the_first_rounds_or_not_at_all(example):
    changes = {"model.local_steps": 10, "protocol.rounds": 12}
    advice = emulator.advise(example("halves")(SIM, changes))
    assert advice["advice"]["links"]["time_s"] == advice["predicted"]["time_s"] > 12 * 0.05
    train = "        self.weights = self.nodes.model"
    seldom = example("halves", train, f"        if step % 5 == 0:\n    {train}")(SIM, changes)
    slower = [{"kind": "speed", "latency": "9ms", "at": "2 rounds"}]
    for scenario in seldom, seldom.changed({"faults": slower}):
        assert emulator.predict(scenario)["predicted"]["time_s"] is None


def test_a_run_without_training_says_so_and_has_no_trained_baseline(example):
    idle = example("halves", "self.nodes.model.train(self.weights)", "self.weights")
    summary = emulator.run(idle(SIM, {"protocol.rounds": 2})).summary
    assert list(summary["baselines"]) == ["majority"]
    assert any("have not trained" in note for note in summary["notes"])
