import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from emulator import InputError
from emulator.api.estimator import GadgetSVC


def test_scikit_learns_checks():
    results = check_estimator(GadgetSVC(steps=60), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


def test_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), GadgetSVC(nx.karate_club_graph(), steps=500))
    assert cross_val_score(pipeline, *load_breast_cancer(return_X_y=True), cv=3).mean() > 0.96


def test_the_weights_approach_linear_svc():
    features, labels = load_iris(return_X_y=True)
    features = StandardScaler().fit_transform(features)
    ours = GadgetSVC(regularization=0.1, links={"latency": "1ms"}).fit(features, labels)
    theirs = LinearSVC(loss="hinge", C=1 / (0.1 * 150), random_state=0).fit(features, labels)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.03)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.03)
    assert ours.time_s_ == pytest.approx(0.001 * (ours.learning_rounds_ + ours.settling_rounds_))


def test_more_nodes_than_rows():
    with pytest.raises(InputError, match="9 nodes need a training row each"):
        GadgetSVC(nx.cycle_graph(9)).fit(np.eye(4), [0, 0, 1, 1])
