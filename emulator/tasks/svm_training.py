"""Training a linear support vector machine. It is small, so hosts report it whole."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.learning import baselines, svm
from emulator.learning.scores import Scores
from emulator.learning.shard import Matrix, Rows
from emulator.results.measurement import Measurement
from emulator.results.summary import Sections, Values
from emulator.tasks.base import Setup, check_state
from emulator.tasks.cache import remembered
from emulator.tasks.data import PartitionedData
from emulator.tasks.training import Training, spread, with_worst

_CURVE_POINTS = 25
_CURVE_NODES = 32
_MOST_ANSWERS = 4_000_000
"""Models times test rows. Both grow with the network, so beyond this only some nodes are scored."""
_CURVE_BYTES = 64 * 2**20
"""For the sampled models together. Large models get fewer points."""


class SvmTraining(Training):
    def __init__(self, setup: Setup, data: PartitionedData, regularization: float) -> None:
        self._train = train = data.dataset.train
        vectors, length = svm.weight_shape(train.width, train.classes)
        check_state(data.nodes, vectors * length, "data")
        super().__init__(setup, data, vectors * length)
        self.sampled_columns, self.regularization = self.size, regularization
        self._solver_notes: list[str] = []

    @cached_property
    def optimum(self) -> Floats:
        return baselines.centralized_svm(self._train, self.regularization, self._solver_notes)

    def describe(self) -> Sections:
        return {"model": {"name": "linear SVM", "weights": self.size}}

    def node_data(self, ids: Any) -> dict[str, Array]:
        return self.data.shard(ids)

    def sampled_steps(self, last: int) -> list[int]:
        """By default often at first, as the objective falls like 1 / steps."""
        if self.every:
            steps = super().sampled_steps(last)
            check_state(len(steps) * self.data.nodes, self.size, "evaluate.every")
            return steps
        points = np.clip(_CURVE_BYTES // (8 * self.data.nodes * self.size), 2, _CURVE_POINTS)
        spread: Any = np.linspace if self._setup.topology.contacts else np.geomspace
        return [0, *np.unique(spread(self.stop.watch_from, 1, points).round()).astype(int).tolist()]

    def predict(self, weights: Floats, features: Matrix) -> Ints:
        return svm.predict(weights, features, self._train.classes)[0]

    def score(self, models: Floats, rows: Rows, class_sizes: Ints | None = None) -> Scores:
        return svm.score(models, rows, class_sizes)

    def assess(self, models: Floats, counted: Bools) -> Values:
        some = counted if self.data.partition.test else self._some_of(counted, self._most_scored)
        if some.sum() < counted.sum():
            self._note_cut(f"only {some.sum():,} nodes were scored")
        return self._scores(models, some)

    def curve_point(self, sample: Mapping[str, Array], counted: Bools) -> Values:
        some = counted if self.data.partition.test else self._some_of(counted)
        return self._scores(sample["estimates"], some)

    def baselines(self, run: Measurement) -> Sections:
        test, held = self.data.dataset.test, self.data.partition.train
        centralized = self._objective(self.optimum) | self.score(self.optimum, test).means()
        self._setup.notes += [f"Baselines: {note}." for note in self._solver_notes]
        some = np.flatnonzero(self._some_of(np.ones(len(held), bool), self._most_scored))
        if len(some) < len(held):
            self._note_cut(f"only {len(some):,} nodes trained alone")
        given = self._train, test, [held[node] for node in some], self.regularization
        alone = remembered(self._setup.cache, given, lambda: baselines.alone_svm(*given).means())
        return {"centralized": centralized, "alone": alone}

    @property
    def _most_scored(self) -> int:
        return max(_MOST_ANSWERS // len(self.data.dataset.test), _CURVE_NODES)

    def _scores(self, models: Floats, counted: Bools) -> Values:
        exam = self.exam_of(counted, [np.arange(len(self.data.dataset.test))])
        scores = with_worst(exam.score(self.score, models).select(counted))
        return self._objective(models[self._some_of(counted)]) | scores

    def _objective(self, models: Floats) -> dict[str, float]:
        return {"objective": float(svm.objective(models, self._train, self.regularization).mean())}

    def _some_of(self, counted: Bools, most: int = _CURVE_NODES) -> Bools:
        return counted if self.settings.thorough else spread(counted, most)
