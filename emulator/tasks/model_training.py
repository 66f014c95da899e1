"""Training the classifier in the scenario's `model` section.

Hosts score their own nodes as the run goes on, so that models travel only at its end. Scoring and
baselines could easily take longer than the training, so each has an allowance of time. That time is
reckoned from the model's size and not measured, which keeps results repeatable.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.learning.baselines import trained_alone
from emulator.learning.exam import Exam, deal
from emulator.learning.frameworks import load_model
from emulator.learning.model import Model, Recipe
from emulator.learning.scores import Scores, join_scores
from emulator.learning.shard import Matrix, Rows, Shard
from emulator.machine import check_memory
from emulator.results.measurement import Measurement
from emulator.results.summary import Sections, Values
from emulator.results.wording import counted
from emulator.runtime.user_code import installed
from emulator.scenario import model as section
from emulator.tasks.base import DEFAULT_TRAININGS, Setup
from emulator.tasks.cache import remembered
from emulator.tasks.data import PartitionedData
from emulator.tasks.training import Training, spread, with_worst

_ALLOWANCE = 1 / 25
"""As a share of all nodes' training: for the curve, for the last scores, and for each baseline."""
_LEAST_SECONDS = 2.0
_SAMPLED_COLUMNS = 256
_BYTES_AT_ONCE = 2**26


class ModelTraining(Training):
    model: Model

    def __init__(self, setup: Setup, copies: int = 0, data: PartitionedData | None = None) -> None:
        """The method keeps so many `copies` of a model on each node, beside the model itself."""
        data, stated = data or PartitionedData(setup.scenario, setup.graph), _settled(setup)
        train, seed = data.dataset.train, setup.scenario.seed
        shape = data.dataset.shape or (train.width,)
        self.recipe = Recipe(**stated.model_dump(), shape=shape, classes=train.classes, seed=seed)
        setup.include(stated.name)
        with installed(setup.modules):
            self.model = load_model(self.recipe, partial(check_memory, "model"))
            super().__init__(setup, data, len(self.model.initial_weights))
            # A host also holds what it has heard, what is on its way, and the last sampled step.
            self._copies = 4 + copies + self.model.copies
            runtime, nodes = setup.scenario.runtime, setup.graph.nodes
            here = 1 if runtime.address or runtime.inventory else self._copies
            check_memory("model", f"the weights of {nodes:,} nodes", here * nodes * self.bits / 8)
            self.model.try_out(train.take(slice(2)))
        self.lasting(DEFAULT_TRAININGS)
        self.sampled_columns = _SAMPLED_COLUMNS
        self.sampled_stride = math.ceil(self.size / _SAMPLED_COLUMNS) | 1

    def describe(self) -> Sections:
        recipe = self.recipe
        facts = {"name": recipe.name, "parameters": recipe.parameters, "weights": self.size}
        return {"model": facts | {"input_shape": recipe.shape}}

    def host_bytes(self, hosts: int) -> int:
        graph = self._setup.graph
        own = math.ceil(graph.nodes / hosts)
        heard = min(graph.nodes - own, own * 2 * graph.edges // graph.nodes)
        return self.model.library_bytes + ((self._copies - 2) * own + 2 * heard) * self.bits // 8

    def node_data(self, ids: Any) -> dict[str, Array]:
        return self.data.shard(ids, self.model.initial_weights.dtype)

    def models(self, run: Measurement) -> Floats | None:
        """With a server there is one model, which stands for all nodes."""
        if run.estimates is None or not self._setup.graph.has_server:
            return run.estimates
        return np.broadcast_to(run.estimates[-1], run.estimates.shape)

    # Scores

    def predict(self, weights: Floats, features: Matrix) -> Ints:
        return self.model.predict(weights, features)

    def score(self, models: Floats, rows: Rows, class_sizes: Ints | None = None) -> Scores:
        return self.model.score(models, rows, class_sizes)

    def exam(self, ids: Ints) -> Mapping[str, Array]:
        exam = self.exam_of(*self._curve_exam, ids)
        rows = exam.parts.rows.astype(self.model.initial_weights.dtype)
        return replace(exam, parts=replace(exam.parts, rows=rows)).to_arrays()

    def curve_point(self, sample: Mapping[str, Array], counted: Bools) -> Values:
        takers, parts = self._curve_exam
        scores = Scores(*(sample[f"test_{name}"] for name in Scores._fields))
        fair = takers is self.scored and (len(parts) == 1 or self.data.partition.test)
        unknown = {} if fair else {"worst_accuracy": np.nan}
        return with_worst(scores.select(counted & takers)) | unknown

    def assess(self, models: Floats, counted: Bools) -> Values:
        test, takers = self.data.dataset.test, int(counted.sum())
        parts = self._parts(1.5 * self._allowance(self.stop.watch_from) / takers)
        scores = self.exam_of(counted, parts).score(self.score, models)
        found = with_worst(scores.select(counted))
        if len(parts) > 1 and not self.data.partition.test:
            self._note_cut(f"each model was scored on {len(parts[0]):,} of the test rows")
            # The least of many noisy scores is too low, so that node gets a longer exam.
            rows = test.take(self._parts(self._allowance(self.stop.watch_from) / 4)[0])
            again = self.score(models[np.nanargmin(scores.accuracy)], rows).accuracy[0]
            found["worst_accuracy"] = min(again, found["accuracy"])
        return found

    def pilot_exam(self, steps: int) -> Exam:
        """For runs of so many steps, in which all nodes count, whatever this one's faults."""
        everyone = np.ones(self.data.nodes, bool)
        return self.exam_of(
            *self._share_out(steps / self.recipe.local_steps, 20, everyone, everyone)
        )

    @cached_property
    def _curve_exam(self) -> tuple[Bools, list[Ints]]:
        points = min(len(self.sampled_steps(self.stop.last_step)), 20)  # More are no less precise.
        return self._share_out(self.stop.watch_from, points, self.scored, self._setup.survivors)

    def _share_out(
        self, times: float, points: int, takers: Bools, lasting: Bools
    ) -> tuple[Bools, list[Ints]]:
        """Who is scored at each point of a curve, and on what."""
        seconds = self._allowance(times) / points
        most = max(int(seconds / self.model.seconds(0) / 4), 2)  # Most time should go to rows.
        # Of a few that are picked, none may be there when nodes arrive and leave.
        if takers.sum() > most and not (self.settings.thorough or self._setup.topology.attendance):
            takers = spread(takers & lasting, most)
        return takers, self._parts(seconds / takers.sum())

    def _parts(self, seconds: float) -> list[Ints]:
        """The test rows, in parts that a model gets through in this time."""
        labels = self.data.dataset.test.labels
        rows = len(labels) if self.settings.thorough else self.model.rows_within(seconds)
        return deal(labels, math.ceil(len(labels) / max(rows, 8)), self.recipe.seed)

    # Baselines

    def baselines(self, run: Measurement) -> Sections:
        """They train as often as the mean node did, or as a server's model."""
        steps = run.figures["steps"][run.counted].mean() / self.recipe.local_steps
        if not (times := run.verdict.step if self._setup.graph.has_server else round(steps)):
            self._setup.notes.append(
                "The nodes have not trained, so the scores are those of the first weights. Give"
                " them more rounds, or less compute time."
            )
            return {}
        return {
            "centralized": self.centralized(times, self.data.nodes),
            "alone": self._alone(times),
        }

    def centralized(self, times: int, nodes: int) -> Values:
        """One model that trains so many times, each time on as many rows as these nodes do."""
        recipe, dataset, allowance = self.recipe, self.data.dataset, self._allowance(times)
        full = batch = min(recipe.batch * nodes, len(dataset.train))
        if not self.settings.thorough:
            each = 2 * allowance / max(times * recipe.local_steps, 1)
            batch = min(max(self.model.rows_within(each, training=True), recipe.batch), full)
        around = min(math.ceil((full / batch - 1) / 2), times // 10)
        if batch < full:
            self._note_cut(
                f"the centralized model had batches of {batch:,} rows, not {full:,}, which may"
                " have cost it some accuracy"
            )
        test = dataset.test.take(self._parts(allowance / 2)[0])

        def train() -> Values:
            model = load_model(replace(recipe, batch=batch))
            weights = trained_alone(model, Shard.of_one(dataset.train), times, around)
            return model.score(weights, test).means()

        inputs = recipe, self._setup.modules, dataset.train, test, times, batch, around
        return remembered(self._setup.cache, inputs, train)

    def _alone(self, times: int) -> Values:
        dataset, held, allowance = (
            self.data.dataset,
            self.data.partition.train,
            self._allowance(times),
        )
        count = len(held)
        if not self.settings.thorough:
            count = min(max(int(allowance / self._training_seconds(times)), 1), count)
        if count < len(held):
            self._note_cut(f"only {counted(count, 'node')} trained alone")
        nodes = ((np.arange(count) + 0.5) * len(held) / count).astype(int)
        parts = self._parts(allowance / 2 / count)

        def train() -> Values:
            scores, blocks = [], min(1 + count * self.bits // 8 // _BYTES_AT_ONCE, count)
            for turns in np.array_split(np.arange(count), blocks):
                shard = Shard.gather(dataset.train, held, nodes[turns])
                exam = Exam.of(dataset.test, parts, turns % len(parts))
                scores.append(exam.score(self.score, trained_alone(self.model, shard, times)))
            return join_scores(scores).means()

        given = self.recipe, self._setup.modules, dataset.train, dataset.test
        return remembered(self._setup.cache, (*given, held, times, nodes, parts), train)

    # The allowance

    def _allowance(self, times: float) -> float:
        return max(_ALLOWANCE * self.data.nodes * self._training_seconds(times), _LEAST_SECONDS)

    def _training_seconds(self, times: float) -> float:
        """Of one node."""
        rows = min(self.recipe.batch, len(self.data.dataset.train) // self.data.nodes)
        return times * self.recipe.local_steps * self.model.seconds(rows, training=True)


def train_for(setup: Setup, rounds: int | None, copies: int = 0) -> ModelTraining:
    """The task of training the scenario's model for so many rounds, or else for the default."""
    task = ModelTraining(setup, copies)
    task.lasting(setup.topology.rounds or DEFAULT_TRAININGS if rounds is None else rounds)
    return task


def _settled(setup: Setup) -> section.Model:
    """The `model` section. An MLP's solver is stored, so that it repeats whatever the default."""
    model = setup.scenario.model or section.Model()
    if model.name.removeprefix("sklearn.neural_network:") == "MLPClassifier":
        from emulator.learning.sklearn_model import mlp_solver

        parameters = model.parameters | {"solver": mlp_solver(model.parameters)}
        model = model.model_copy(update={"parameters": parameters})
        setup.scenario = setup.scenario.model_copy(update={"model": model})
    return model
