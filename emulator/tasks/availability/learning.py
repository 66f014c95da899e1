"""Real models in a zone: the rows that nodes are given, and what their tests show."""

from collections import defaultdict

import numpy as np

from emulator.arrays import Array, Floats
from emulator.errors import InputError
from emulator.machine import check_memory
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.randomness import generator
from emulator.results.measurement import Measurement
from emulator.results.record import Columns
from emulator.results.summary import Sections, Values
from emulator.scenario.data import Data
from emulator.scenario.floating import FloatingGossip
from emulator.tasks.availability import metrics
from emulator.tasks.availability.environment import Environment, LoggedEnvironment, packed
from emulator.tasks.availability.log import Log
from emulator.tasks.availability.world import World
from emulator.tasks.base import Setup
from emulator.tasks.data import PartitionedData
from emulator.tasks.model_training import ModelTraining

_TESTED_NODES = 32

Tests = dict[int, list[tuple[float, int]]]
"""By node: the moments at which it is tested, each with the model."""


class Learning:
    """An observation is a batch of its observer's own rows, unless the environment decides it."""

    def __init__(
        self, setup: Setup, spec: FloatingGossip, moments: Floats, log: Log | None
    ) -> None:
        """Some nodes are tested at each of the `moments`. A `log` is of the data's own rows."""
        self._setup, self._spec, self._moments = setup, spec, moments
        self.own_rows = not (log or spec.tasks or spec.drift is not None)
        stated, seed = setup.scenario.data or Data(), setup.scenario.seed
        _check(stated, spec, self.own_rows, bool(log))
        if log:
            stated = stated.model_copy(update={"ignore": (*stated.ignore, *log.columns)})
        one_pool = Graph(adjacency_from_edges(1, np.zeros(0, int), np.zeros(0, int)), [0])
        scenario = setup.scenario.model_copy(update={"data": stated, "faults": []})
        data = None if self.own_rows else PartitionedData(scenario, one_pool)
        self.training = ModelTraining(setup, data=data)
        held, batch = len(self.training.data.dataset.train), self.training.recipe.batch
        if self.own_rows and 2 * held < batch * setup.graph.nodes:
            setup.notes.append(
                f"The {held:,} training rows are spread over {setup.graph.nodes:,} nodes, so an"
                f" observation has far fewer than the {batch:,} of a batch, and models learn"
                " slowly. Use more data, or list the classes to learn in protocol.tasks, whose"
                " observations draw on all rows; then raise model.local_steps."
            )
        given = self.training.data.dataset, spec, seed, float(moments[-1])
        logged = log and LoggedEnvironment(*given, log, float(moments[1]))
        self.environment = logged or Environment(*given)
        self.observed = logged and logged.observed
        """The rows of the log that are not held out for tests."""

    def describe(self) -> Sections:
        pooled = {} if self.own_rows else {"data": {"partition": None, "rows_per_node": None}}
        return self.training.describe() | pooled

    def draw_tests(self, world: World) -> Tests:
        """Nodes score themselves, which spares sending their weights. The same few are picked
        whenever they are in the zone, so that most need no test rows."""
        visits, tests = world.visits, defaultdict(list)
        ranks = generator(self._setup.scenario.seed, "tests").random(self._setup.graph.nodes)
        order = np.argsort(ranks[visits.node], kind="stable")
        for turn, now in enumerate(self._moments.tolist()):
            inside = order[((visits.enter < now) & (now <= visits.leave))[order]]
            for place, visit in enumerate(inside[:_TESTED_NODES].tolist()):
                model = world.subscriptions[visit, (turn + place) % self._spec.subscribed]
                tests[int(visits.node[visit])].append((now, int(model)))
        return tests

    def check_memory(self, world: World) -> None:
        if not self.own_rows:
            train, batch = self.environment.dataset.train, self.training.recipe.batch
            counts = np.bincount(world.observers) * (1 if self.observed else batch)
            size = 8 * (np.minimum(counts, len(train)).sum() * train.width + 2 * counts.sum())
            check_memory("protocol.observation_rate", "the rows that nodes observe", int(size))

    def node_data(self, node: int, world: World, tests: Tests) -> dict[str, Array]:
        environment, dataset, own = self.environment, self.environment.dataset, tests.get(node, [])
        asked = [environment.test(model, node, now) for now, model in own]
        given = packed(dataset.test, asked, node, "test ") | {"tests": np.reshape(own, (-1, 2))}
        if self.own_rows:
            return given | self.training.data.shard(node)
        births, batch = world.calendar.births, self.training.recipe.batch
        shown = [
            environment.observation(model, number, births[number], batch)
            for model, number in world.of_node(node)["observed"].tolist()
        ]
        return given | packed(dataset.train, shown, node, "")

    def timeline(self, run: Measurement) -> Columns:
        names = "accuracy", "mean_accuracy"
        return {name: metrics.mean_over_nodes(run.samples, name) for name in names}

    def scores(self, run: Measurement, world: World) -> Sections:
        """The centralized learner trains on every observation that is made for one model."""
        assert run.estimates is not None
        real, sections = self.training, {"measured": self._over_time(run)}
        if not (holders := run.figures["instances"] > 0).any():
            end, visits = self._moments[-1], world.visits
            self._setup.notes.append(
                "No node holds an instance at the end, so there is no model to score; raise"
                " protocol.lifetime or observation_rate."
                if ((visits.enter < end) & (end <= visits.leave)).sum() > 1
                else "The zone has emptied by the end, so there is no last model to score; shorten"
                " protocol.duration."
            )
        elif self.own_rows:
            sections["measured"] |= real.assess(run.estimates, holders)
            real.note_one_answer(run.estimates[holders.argmax()])
        else:
            sections["measured"]["accuracy"] = self.timeline(run)["accuracy"][-1]
        if run.verdict.status == "completed" and self.own_rows:
            observers = max(round(len(world.observers) / max(len(world.calendar.births), 1)), 1)
            centralized = real.centralized(int(world.calendar.starts[1]), observers)
            sections["baselines"] = {"centralized": centralized} | real.majority()
        return sections

    def _over_time(self, run: Measurement) -> Values:
        after = self._moments[: len(run.samples)] >= self._spec.warmup
        scores, models = (
            metrics.stacked(run.samples, n)[after] for n in ("mean_accuracy", "tested")
        )
        taken = np.isfinite(scores)
        sums, counts = (
            np.bincount(models[taken].astype(int), weights, self._spec.models)
            for weights in (scores[taken], None)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            each = {"model_accuracies": sums / counts} if len(sums) > 1 else {}
            return {"mean_accuracy": np.divide(sums.sum(), counts.sum())} | each


def _check(data: Data, spec: FloatingGossip, own_rows: bool, logged: bool) -> None:
    refusals = {
        "data.split_test: instances come and go, so no node has its own test rows": data.split_test,
        "data.partition: the environment decides which rows a node sees": (
            not own_rows and data.partition.kind != "shuffled"
        ),
        "data.test: test rows need their times, so they are held out of the table itself": (
            logged and not isinstance(data.test, float | None)
        ),
        "protocol.tasks: the table's column `model` says what each model learns": (
            logged and spec.tasks
        ),
    }
    if reason := next((reason for reason, refused in refusals.items() if refused), None):
        raise InputError(f"{reason}; remove the key")
