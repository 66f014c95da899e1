"""A class of the user's own goes on exactly, or has no checkpoints and a note that says why."""

import pytest

import emulator
from emulator.api.runs import Interrupted
from emulator.coordinator.backends import Backends
from tests.combinations import matrix
from tests.recovery.stopping import assert_undisturbed, checkpoints, stop_early

pytestmark = pytest.mark.usefixtures("eager")

MODULE = """
from collections import deque
from dataclasses import dataclass
import numpy as np
from emulator.protocols.events import EventProtocol
from emulator.protocols.rounds import RoundProtocol

class Momentum(RoundProtocol):
    checkpointed = ("values", "earlier", "total")
    def __init__(self, nodes):
        super().__init__(nodes)
        self.earlier = self.values = nodes.data["initial"].copy()
        self.total, self.shared = np.zeros(self.values.shape, int), np.zeros(3)
    def send(self, step): return self.values
    def receive(self, step, inbox):
        pull = self.nodes.reduce(np.add, inbox.values[self.nodes.senders]) / 100
        self.total = self.total + pull
        self.values, self.earlier = 1.4 * self.values - self.earlier / 2 + pull, self.values
    def estimates(self): return self.values + self.total

class Mistyped(Momentum): checkpointed = ("valuez",)
class Shared(Momentum): checkpointed = ("shared",)
class Linkless(Momentum): checkpointed, checkpointed_links = (), ("values",)
class ReadOnly(Momentum):
    checkpointed = (*Momentum.checkpointed, "double")
    double = property(lambda self: 2 * self.values)

class Window(EventProtocol):
    checkpointed = ("heard", "noise", "count")
    @dataclass
    class Count:
        messages: int = 0
    def __init__(self, node):
        super().__init__(node)
        self.heard, self.noise, self.count = deque([node.data["initial"]], 3), None, self.Count()
        node.set_timer(0.5)
    def on_timer(self, now, tag):
        self.node.send(self.node.random.choice(self.node.neighbours), "value", self.estimate(now))
        self.node.set_timer(now + 1)
    def on_message(self, now, sender, kind, payload):
        self.noise = self.noise or np.random.default_rng(self.node.id)
        self.count.messages += 1
        self.heard.append(payload + self.noise.random() / self.count.messages)
    def estimate(self, now): return np.mean(self.heard, axis=0)

class Hidden(Window):
    checkpointed = Window.checkpointed
    def __init__(self, node):
        super().__init__(node)
        self.count.no_field = 0
"""


def own(folder, name):
    (folder / "stateful.py").write_text(MODULE)
    sections = {
        "network": matrix.NETWORKS["sbm"],
        "links": matrix.LINKS,
        "protocol": {"kind": f"stateful:{name}", "rounds": 30},
        "runtime": {"backend": "sim"},
    }
    return emulator.Scenario.from_mapping(sections, folder)


@pytest.mark.parametrize("name", ["Momentum", "Window"])
def test_declared_state_comes_back_as_it_was(tmp_path, name):
    stop_early(scenario := own(tmp_path, name), tmp_path / "run", step=10)
    result = emulator.resume(tmp_path / "run", report=False)
    assert result.summary["runtime"]["recoveries"][0]["from_round"] >= 10
    assert_undisturbed(result, scenario)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Mistyped", "no attribute 'valuez'"),
        ("Shared", "no row for each node"),
        ("Linkless", "no row for each link"),
        ("Hidden", "Count is no plain data"),
    ],
)
def test_a_wrong_declaration_costs_only_the_checkpoints(tmp_path, name, cause):
    result = emulator.run(own(tmp_path, name), tmp_path / "run", report=False)
    assert result.status == "completed"
    assert any(cause in note for note in result.summary["notes"])


@pytest.mark.parametrize("backend", ["sim", "processes"])
def test_a_checkpoint_that_cannot_be_restored_says_how_to_start_afresh(tmp_path, backend):
    stop_early(scenario := own(tmp_path, "ReadOnly"), run := tmp_path / "run", step=10)
    with pytest.raises(emulator.RunError, match=r"(?s)from the checkpoint.*'double'") as raised:
        emulator.resume(run, {"runtime.backend": backend, "runtime.actors": 1}, report=False)
    assert f"To start afresh, delete the zip files in {run / 'checkpoints'}" in str(raised.value)
    for each in checkpoints(run):
        each.unlink()
    assert_undisturbed(emulator.resume(run, report=False), scenario)


def test_a_resume_that_is_stopped_as_it_starts_keeps_the_folder(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    stop_early(own(tmp_path, "Momentum"), run := tmp_path / "run", step=10)
    before = {each.name: each.read_bytes() for each in run.iterdir() if each.is_file()}
    monkeypatch.setattr(Backends, "execution", interrupt)
    with pytest.raises(Interrupted):
        emulator.resume(run)
    assert {each.name: each.read_bytes() for each in run.iterdir() if each.is_file()} == before
