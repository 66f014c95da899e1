import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.neural_network import MLPClassifier

from emulator.errors import InputError
from emulator.learning.baselines import trained_alone
from emulator.learning.classifier_model import Learner
from emulator.learning.dataset import load_dataset
from emulator.learning.frameworks import load_model
from emulator.learning.model import Recipe
from emulator.learning.shard import Rows, Shard
from emulator.scenario.data import Data
from emulator.scenario.model import Model

NAMES = ["MLPClassifier", "sklearn.linear_model:SGDClassifier", "Perceptron"]


@pytest.fixture(scope="module")
def digits():
    return load_dataset(Data(name="digits"), 1)


def model(seed=1, classes=10, **settings):
    return load_model(
        Recipe(**Model(**settings).model_dump(), shape=[64], classes=classes, seed=seed)
    )


@pytest.mark.parametrize("name", NAMES)
def test_training_depends_on_seed_and_node_alone(digits, name):
    def trained(seed, node):
        plan = model(seed, name=name, local_steps=2)
        return Learner(plan, digits.train, node).train(plan.initial_weights)

    np.testing.assert_array_equal(trained(1, 4), trained(1, 4))
    assert not np.allclose(trained(1, 4), trained(1, 5))
    assert not np.allclose(trained(1, 4), trained(2, 4))


@pytest.mark.parametrize("name", NAMES)
def test_training_continues_from_the_weights_given(digits, name):
    rows = Rows(sparse.csr_array(digits.train.features), digits.train.labels % 2, 2)
    plan = model(classes=2, name=name)
    learner = Learner(plan, rows, 0)
    learner.train(plan.initial_weights)
    far = np.random.default_rng(0).normal(0, 1000, len(plan.initial_weights))
    assert np.corrcoef(learner.train(far), far)[0, 1] > 0.99


class CheckedMLP(MLPClassifier):
    """A subclass runs as scikit-learn has it."""


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 10])
def test_an_mlp_without_checks_learns_the_same(digits, kind, classes):
    rows = Rows(kind(digits.train.features), digits.train.labels % classes, classes)
    lean, checked = model(classes=classes), model(classes=classes, name=f"{__name__}:CheckedMLP")
    weights = [trained_alone(plan, Shard.of_one(rows), 5)[0] for plan in (lean, checked)]
    np.testing.assert_array_equal(*weights)
    np.testing.assert_array_equal(
        *(plan.predict(weights[0], rows.features) for plan in (lean, checked))
    )


def test_an_averaged_mlp_beats_learning_alone(digits):
    plan, partition = model(), np.array_split(np.arange(len(digits.train)), 30)[:6]
    learners = [Learner(plan, digits.train.take(held), node) for node, held in enumerate(partition)]
    weights = plan.initial_weights
    for _ in range(30):
        weights = np.mean([learner.train(weights) for learner in learners], axis=0)
    shard = Shard.gather(digits.train, partition, np.arange(6))
    alone = plan.score(trained_alone(plan, shard, 30), digits.test)
    assert plan.score(weights, digits.test).accuracy[0] > alone.accuracy.mean() + 0.05
    central = trained_alone(model(batch=30 * 32), Shard.of_one(digits.train), 100)
    assert plan.score(central, digits.test).accuracy[0] >= 0.96


def test_the_model_in_the_manual_learns(digits, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/reference/data.md").read_text()
    (tmp_path / "softmax.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    plan = model(name="softmax:Softmax", parameters={"rate": 1.0}, batch=128)
    weights = trained_alone(plan, Shard.of_one(digits.train), 100)
    assert plan.score(weights, digits.test).accuracy[0] > 0.9
    with pytest.raises(InputError, match="unexpected keyword argument 'speed'"):
        model(name="softmax:Softmax", parameters={"speed": 1})


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("Nothing", {}, "cannot find Nothing"),
        ("LogisticRegression", {}, "cannot be trained a batch at a time"),
        ("math:sqrt", {}, "cannot be trained a batch at a time"),
        ("SGDRegressor", {}, "not a classifier"),
        ("sklearn.naive_bayes:BernoulliNB", {}, "no weights to average"),
        ("SGDClassifier", {"average": True}, "remove the parameter average"),
        ("MLPClassifier", {"layers": 3}, "layers"),
        ("MLPClassifier", {"alpha": -1}, "alpha"),
        ("MLPClassifier", {"solver": "lbfgs"}, "only available for stochastic"),
    ],
)
def test_unusable_models_are_refused(name, parameters, message):
    with pytest.raises(InputError, match=message):
        model(name=name, parameters=parameters)
