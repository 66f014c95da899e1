import asyncio
import re
import subprocess
import sys
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import emulator
from emulator.learning.classifier_model import Learner
from emulator.planning.plan import plan
from emulator.runtime.driver import Driver
from emulator.runtime.journal import Journal
from emulator.runtime.pace import Stretch
from emulator.runtime.routes import Direct

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/reference/data.md").read_text()
[SOFTMAX] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def scenario(network, folder=Path(), **changes):
    sections = {
        "network": network,
        "protocol": {"kind": "model-averaging", "rounds": 20},
        "data": {"name": "wine"},
        "model": {"name": "SGDClassifier"},
        "runtime": {"backend": "sim"},
    }
    return emulator.Scenario.from_mapping(sections | changes, folder)


def test_one_node_is_centralized_training():
    result = emulator.run(scenario(nx.path_graph(1)))
    assert result.measured["accuracy"] == result.summary["baselines"]["centralized"]["accuracy"]


def test_rounds_are_training_and_then_metropolis_averaging():
    protocol = {"kind": "model-averaging", "rounds": 5, "mixing": 2}
    given = scenario(nx.path_graph(3), protocol=protocol)
    planned = plan(given)
    rows, recipe = planned.task.data.dataset.train, planned.task.model
    held = planned.task.data.partition.train
    learners = [Learner(recipe, rows.take(held[node]), node) for node in range(3)]
    metropolis = np.array([[2, 1, 0], [1, 1, 1], [0, 1, 2]]) / 3
    models = [recipe.initial_weights] * 3
    for rounds in (2, 2, 1):
        trained = [each.train(model) for each, model in zip(learners, models, strict=True)]
        models = np.linalg.matrix_power(metropolis, rounds) @ trained
    np.testing.assert_allclose(emulator.run(given).models, models, atol=1e-9)


def test_a_users_model_travels_to_ray_and_is_stored(session, tmp_path):
    (tmp_path / "softmax.py").write_text(SOFTMAX)
    given = scenario(nx.cycle_graph(6), tmp_path, model={"name": "softmax:Softmax"})
    on_sim = emulator.run(given, tmp_path / "run")
    (tmp_path / "softmax.py").unlink()
    on_ray = session.run(emulator.load(tmp_path / "run/scenario.yaml", {"runtime": {"actors": 2}}))
    assert on_sim.measured["accuracy"] > 0.9
    assert np.array_equal(on_sim.models, on_ray.models)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".argmax(axis=1)", "", r"one class index a row, but gave the shape \(2, 3\)"),
        ("features.T", "features", r'(?s)softmax\.py", line \d+, in train.*ValueError'),
        ("def predict", "def answer", "get_weights, set_weights, train and predict"),
    ],
)
def test_mistakes_in_a_users_model_show_before_the_run(tmp_path, old, new, message):
    (tmp_path / "softmax.py").write_text(SOFTMAX.replace(old, new))
    with pytest.raises(emulator.InputError, match=message):
        emulator.inspect(scenario(nx.path_graph(2), tmp_path, model={"name": "softmax:Softmax"}))


def test_long_training_leaves_the_event_loop_free(monkeypatch):
    """Each step of training can end only once the loop has run something else."""
    [assignment] = (
        plan(scenario(nx.path_graph(1)).changed({"protocol.rounds": 6}))
        .job()
        .assignments([np.arange(1)])
    )
    served = []

    async def rounds():
        driver = Driver(Journal(assignment), Direct(0, {}), lambda: None)
        driver.add_stretch(Stretch(0, 0, 1))
        loop = asyncio.get_running_loop()

        def train(self, weights):
            turn = threading.Event()
            loop.call_soon_threadsafe(turn.set)
            served.append(turn.wait(5))
            sum(range(4_000_000))
            return weights

        monkeypatch.setattr(Learner, "train", train)
        await driver.drive()

    asyncio.run(rounds())
    assert served == [True] * 6


def test_hosts_need_neither_scikit_learn_nor_pydantic():
    code = (
        "import sys, emulator.protocols.gadget, emulator.protocols.training.model_averaging;"
        " sys.exit('sklearn' in sys.modules or 'pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_thirty_nodes_on_ray_train_an_mlp(session):
    given = emulator.load(ROOT / "experiments/learning/mlp.yaml", {"runtime.actors": 2})
    result = session.run(given)
    baselines = {name: each["accuracy"] for name, each in result.summary["baselines"].items()}
    assert baselines["centralized"] >= 0.96
    assert result.measured["accuracy"] > max(baselines["centralized"] - 0.03, baselines["alone"])
