from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

from emulator.learning import baselines, svm
from emulator.learning.dataset import load_dataset
from emulator.learning.shard import Rows
from emulator.scenario.data import Data


@given(st.integers(2, 4), st.sampled_from([np.array, sparse.csr_array]), st.integers(0, 99))
def test_scores_match_scikit_learn(classes, kind, seed):
    random = np.random.default_rng(seed)
    features, labels = random.normal(size=(23, 3)), np.arange(23) % classes
    weights = random.normal(size=(2, *svm.weight_shape(3, classes)))
    rows = Rows(kind(features), labels, classes)
    products = np.column_stack([features, np.ones(23)]) @ weights[1].T
    predicted = products[:, 0] > 0 if classes == 2 else products.argmax(axis=1)
    objectives = [
        metrics.hinge_loss(labels == label, column) + 0.05 * vector @ vector
        for label, column, vector in zip(
            [1] if classes == 2 else range(classes), products.T, weights[1], strict=True
        )
    ]
    scores = svm.score(weights.reshape(2, -1), rows)
    assert svm.objective(weights, rows, 0.1)[1] == pytest.approx(np.mean(objectives))
    assert scores.accuracy[1] == pytest.approx(np.mean(predicted == labels))
    assert scores.balanced_accuracy[1] == pytest.approx(
        metrics.balanced_accuracy_score(labels, predicted)
    )


@pytest.mark.parametrize(
    ("data", "objective", "accuracy"),
    [(Data(name="digits", positive=8), 0.1530, 0.969), (Data(), 0.0615, 0.974)],
)
def test_the_centralized_svm_matches_reference_values(data, objective, accuracy):
    results = []
    for seed in range(5):
        dataset = load_dataset(data, seed)
        weights = baselines.centralized_svm(dataset.train, 0.01)
        scores = svm.score(weights, dataset.test)
        results.append([svm.objective(weights, dataset.train, 0.01), scores.accuracy])
    means = np.mean(results, axis=0).ravel()
    assert means[0] == pytest.approx(objective, rel=0.08)
    assert means[1] == pytest.approx(accuracy, abs=0.015)


def test_the_centralized_svm_minimizes_the_objective_dense_or_sparse():
    train = load_dataset(Data(name="iris"), 1).train
    weights = baselines.centralized_svm(train, 0.01)
    nearby = weights + np.random.default_rng(0).normal(0, 0.02, (200, *weights.shape))
    assert svm.objective(weights, train, 0.01) < svm.objective(nearby, train, 0.01).min()
    stored = replace(train, features=sparse.csr_array(train.features))
    np.testing.assert_allclose(baselines.centralized_svm(stored, 0.01), weights)


@pytest.mark.parametrize("name", ["breast_cancer", "iris"])
def test_a_node_alone_knows_only_its_own_classes(name):
    dataset = load_dataset(Data(name=name), 1)
    train, test = dataset.train, dataset.test
    partition = [
        np.flatnonzero(np.isin(train.labels, held)) for held in ([0], [1], [0, 1, 2], [0, 1])
    ]
    scores = baselines.alone_svm(train, test, partition, 0.01)
    central = svm.score(baselines.centralized_svm(train, 0.01), test).accuracy[0]
    shares = np.bincount(test.labels) / len(test)
    np.testing.assert_allclose(scores.accuracy[:3], [shares[0], shares[1], central])
    assert scores.accuracy[3] == pytest.approx(shares[:2].sum(), abs=0.05)
    assert baselines.majority(train, test).means() == pytest.approx(
        {"accuracy": shares.max(), "balanced_accuracy": 1 / train.classes}
    )
