"""What nodes are to learn, and how well they did, whatever the protocol and the network."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.coordinator.capacity import check_state
from emulator.coordinator.measurement import Measurement
from emulator.coordinator.studies.base import Columns, Findings
from emulator.coordinator.studies.learning.holdings import Holdings
from emulator.learning import baselines, svm
from emulator.learning.model import Recipe
from emulator.learning.scores import Scores, score_predictions
from emulator.learning.shard import Matrix
from emulator.runtime.user_code import Sources, installed, read_sources
from emulator.scenario.model import Model

DEFAULT_TRAININGS = 100
"""How often a node trains in model averaging, unless the scenario says otherwise."""
_CURVE_POINTS = 25
_CURVE_NODES = 32
_CURVE_BYTES = 64 * 2**20
"""For the sampled models together. Large models get fewer points."""


class LearningTask(ABC):
    """A kind of model on the nodes' data. Stacks of models have a row of weights for each node."""

    def __init__(self, holdings: Holdings, size: int, key: str) -> None:
        check_state(holdings.nodes, size, key)
        self.holdings = holdings
        self.size = size
        """The number of weights in a model."""

    @abstractmethod
    def predict(self, weights: Floats, features: Matrix) -> Ints:
        """The class that one model gives each row."""

    @abstractmethod
    def score(self, models: Floats) -> Scores:
        """Each of these models on all test rows."""

    @abstractmethod
    def baselines(self, steps: int, notes: list[str]) -> dict[str, Any]:
        """The summary's `baselines`, for nodes that each train this many times."""

    def sampling(self, last: int, even: bool = False) -> dict[str, Any]:
        """The settings that have hosts report whole models, often at first or else evenly."""
        points = int(
            np.clip(_CURVE_BYTES // (8 * self.holdings.nodes * self.size), 2, _CURVE_POINTS)
        )
        spread = np.linspace if even else np.geomspace
        steps = np.unique(spread(max(last, 1), 1, points).round().astype(int))
        return {"sampled_steps": [0, *steps.tolist()], "sampled_columns": self.size}

    def findings(self, measurement: Measurement, steps: int, notes: list[str]) -> Findings:
        """The final scores, the baselines, and the `learning` table."""
        models = measurement.estimates
        assert models is not None
        sections = {"measured": self.assess(models, alive=measurement.survivors)}
        if measurement.verdict.status != "interrupted":
            sections["baselines"] = self.baselines(steps, notes)
        return Findings(sections, models, {"learning": self.curve(measurement)})

    def curve(self, measurement: Measurement) -> Columns:
        """The scores at each sampled step and at the last, over a spread of the nodes."""
        stacks = {
            step: (sample["estimates"], ~sample["crashed"] if "crashed" in sample else None)
            for step, sample in measurement.samples.items()
        }
        if measurement.estimates is not None:
            stacks[measurement.verdict.step] = measurement.estimates, measurement.survivors
        steps = np.array(list(stacks))
        rows = [self.assess(models, _CURVE_NODES, alive) for models, alive in stacks.values()]
        scores = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return {"round": steps, "time_s": measurement.times[steps]} | scores

    def assess(
        self, models: Floats, most_nodes: int | None = None, alive: Bools | None = None
    ) -> dict[str, float]:
        """The mean scores of the nodes that have not crashed, and the worst one's accuracy."""
        shares = self.holdings.partition.test
        if alive is not None:
            models, shares = models[alive], shares and list(compress(shares, alive))
        if shares is None:
            scores = self.score(_spread(models, most_nodes or len(models)))
        else:
            scores = self._score_shares(models, shares)
        return scores.means() | {"worst_accuracy": float(scores.accuracy.min())}

    def _score_shares(self, models: Floats, shares: list[Ints]) -> Scores:
        """Balanced accuracy pools all nodes' answers, since a small share may lack a class."""
        test = self.holdings.dataset.test
        answers, asked = np.full(len(test), -1), np.concatenate(shares)
        for weights, share in zip(models, shares, strict=True):
            answers[share] = self.predict(weights, test.features[share])
        right = answers == test.labels
        pooled = score_predictions(answers[asked], test.labels[asked]).balanced_accuracy
        return Scores(np.array([right[share].mean() for share in shares]), pooled)

    def _compare(self, centralized: dict[str, float], alone: Scores) -> dict[str, Any]:
        dataset = self.holdings.dataset
        return {
            "centralized": centralized,
            "alone": alone.means(),
            "majority": baselines.majority(dataset.train, dataset.test).means(),
        }


class ModelTask(LearningTask):
    """A classifier from the scenario's `model` section. Scoring needs `modules` installed."""

    def __init__(self, holdings: Holdings, model: Model | None, folder: Path) -> None:
        model, train = model or Model(), holdings.dataset.train
        self.recipe = Recipe(
            **model.model_dump(), width=train.width, classes=train.classes, seed=holdings.seed
        )
        module, own, _ = model.name.partition(":")
        self.modules: Sources = read_sources(folder, [module]) if own else {}
        """The user's own code, for `Study.modules`."""
        with installed(self.modules):
            super().__init__(holdings, self.recipe.try_out(train.take(slice(2))), "model")

    def describe(self) -> dict[str, Any]:
        """The summary's `model`."""
        recipe = self.recipe
        return {"name": recipe.name, "parameters": recipe.parameters, "weights": self.size}

    def predict(self, weights: Floats, features: Matrix) -> Ints:
        return self.recipe.predict(weights, features)

    def score(self, models: Floats) -> Scores:
        return self.recipe.score(models, self.holdings.dataset.test)

    def baselines(self, steps: int, notes: list[str]) -> dict[str, Any]:
        dataset, held = self.holdings.dataset, self.holdings.partition.train
        centralized = baselines.centralized_model(self.recipe, dataset.train, steps, len(held))
        alone = baselines.alone_model(self.recipe, dataset.train, dataset.test, held, steps)
        return self._compare(self.score(centralized).means(), alone)


class SvmTask(LearningTask):
    """A linear support vector machine."""

    def __init__(self, holdings: Holdings, regularization: float) -> None:
        self._train = train = holdings.dataset.train
        vectors, length = svm.weight_shape(train.width, train.classes)
        super().__init__(holdings, vectors * length, "data")
        self.regularization = regularization
        self._solver_notes: list[str] = []

    @cached_property
    def optimum(self) -> Floats:
        return baselines.centralized_svm(self._train, self.regularization, self._solver_notes)

    def predict(self, weights: Floats, features: Matrix) -> Ints:
        return svm.predict(weights, features, self._train.classes)[0]

    def score(self, models: Floats) -> Scores:
        return svm.score(models, self.holdings.dataset.test)

    def assess(
        self, models: Floats, most_nodes: int | None = None, alive: Bools | None = None
    ) -> dict[str, float]:
        objective = self._objective(
            _spread(models if alive is None else models[alive], _CURVE_NODES)
        )
        return objective | super().assess(models, most_nodes, alive)

    def baselines(self, steps: int, notes: list[str]) -> dict[str, Any]:
        test, held = self.holdings.dataset.test, self.holdings.partition.train
        centralized = self._objective(self.optimum) | self.score(self.optimum).means()
        notes += [f"Baselines: {note}." for note in self._solver_notes]
        alone = baselines.alone_svm(self._train, test, held, self.regularization)
        return self._compare(centralized, alone)

    def _objective(self, models: Floats) -> dict[str, float]:
        return {"objective": float(svm.objective(models, self._train, self.regularization).mean())}


def _spread(models: Floats, most: int) -> Floats:
    """At most this many rows, evenly spaced."""
    if len(models) <= most:
        return models
    return models[np.linspace(0, len(models) - 1, most).round().astype(int)]
