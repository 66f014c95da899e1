"""GADGET as a scikit-learn estimator."""

import warnings
from contextlib import closing
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emulator.arrays import Array, Floats
from emulator.coordinator.backends import Backends
from emulator.errors import InputError, RunError
from emulator.learning.dataset import Dataset
from emulator.learning.shard import Rows
from emulator.methods.gadget import GadgetMethod
from emulator.planning.plan import Plan, set_up
from emulator.results.measurement import Measurement, Observer
from emulator.scenario.schema import Scenario

_DEFAULT_NODES = 30
_PROTOCOL_KEYS = "regularization", "steps", "mixing", "push", "epsilon"


class GadgetSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear SVM that the nodes of a network learn by gossip, each from a share of the rows.

    `network` is a networkx graph or a scenario's section; left out, it is a complete graph of up
    to 30 nodes. The other parameters are the scenario's keys of the same name, except that
    `runtime` is the `sim` back end unless given, and `random_state` decides the seed.
    Features are used as they are: put a scaler in front.

    Fitting sets `coef_`, `intercept_` and `classes_`, and what the gossip took:
    `learning_rounds_`, `settling_rounds_` and `time_s_`.
    """

    def __init__(
        self,
        network: Any = None,
        *,
        regularization: float = 0.01,
        steps: int = 2000,
        mixing: int | None = None,
        push: str = "all",
        epsilon: float = 1e-10,
        partition: Any = "shuffled",
        links: Any = None,
        runtime: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.network = network
        self.regularization = regularization
        self.steps = steps
        self.mixing = mixing
        self.push = push
        self.epsilon = epsilon
        self.partition = partition
        self.links = links
        self.runtime = runtime
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds one class only; learning needs two")
        features = sparse.csr_array(X) if sparse.issparse(X) else X
        method = self._method(Rows(features, labels, len(self.classes_)))
        measurement = _measure(Plan(method))
        assert measurement.estimates is not None
        model = measurement.estimates.mean(axis=0).reshape(-1, X.shape[1] + 1)
        self.coef_, self.intercept_ = model[:, :-1], model[:, -1]
        self.learning_rounds_ = method.learning_rounds
        self.settling_rounds_ = measurement.verdict.step - method.learning_rounds
        self.time_s_ = float(measurement.times[-1])
        return self

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        products: Floats = X @ self.coef_.T + self.intercept_
        return products.ravel() if len(self.classes_) == 2 else products

    def predict(self, X: Any) -> Array:
        products = self.decision_function(X)
        chosen = (products > 0).astype(int) if products.ndim == 1 else products.argmax(axis=1)
        return self.classes_[chosen]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _method(self, rows: Rows) -> GadgetMethod:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        default = {"kind": "sbm", "sizes": [min(len(rows), _DEFAULT_NODES)], "p_in": 1}
        scenario = Scenario(
            seed=int(seed),
            network=default if self.network is None else self.network,
            links=self.links,
            protocol={"kind": "gadget"} | {key: getattr(self, key) for key in _PROTOCOL_KEYS},
            data={"features": rows.features, "labels": rows.labels, "partition": self.partition},
            runtime=self.runtime or {"backend": "sim"},
        )
        dataset = Dataset(rows, rows.take(slice(0)), tuple(map(str, self.classes_)), notes=())
        return GadgetMethod(set_up(scenario), dataset)


def _measure(plan: Plan) -> Measurement:
    """Run the plan without its predictions and baselines, which cost more than the run."""
    job = plan.job()
    job = replace(job, settings=replace(job.settings, sampled_steps=[0], sampled_columns=1))
    with closing(Backends()) as backends:
        backends.prepare(plan)
        with backends.execution(plan, job, Observer()) as execution:
            measurement = execution.measure()
    verdict = measurement.verdict
    if verdict.status == "interrupted":
        raise KeyboardInterrupt
    if verdict.status == "failed":
        raise RunError(verdict.reason)
    if verdict.status == "not-converged":
        warnings.warn(f"The nodes did not settle: {verdict.reason}", ConvergenceWarning, 3)
    return measurement
