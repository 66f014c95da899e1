"""The task of training: nodes learn a model from their own rows, and are scored on test rows."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import InputError
from emulator.learning import baselines
from emulator.learning.exam import EXCUSED, Exam
from emulator.learning.scores import Scores
from emulator.learning.shard import Matrix, Rows
from emulator.results.measurement import Measurement
from emulator.results.quantities import ROUNDS, TIME, Plot, Presentation, Quantity, Topic
from emulator.results.record import Columns
from emulator.results.summary import Sections, Summary, Values
from emulator.results.wording import counted, duration, number, share, size, whole
from emulator.runtime.journal import TRAFFIC
from emulator.runtime.stopping import StopRule
from emulator.scenario.model import Evaluate
from emulator.scenario.protocol import PacedSpec
from emulator.tasks.base import OPEN_ENDED, Findings, Setup, Task
from emulator.tasks.data import PartitionedData
from emulator.theory.drift import Pull

MOST_STEPS = 10**8
_CURVE_POINTS, _MOST_CURVE_POINTS = 20, 10_000


class TrainingSpec(PacedSpec):
    """The keys of every method that does nothing but train the scenario's model."""

    uses = ("data", "model")

    rounds: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    """Run exactly this many rounds. Left out: 100, or as many as a recording holds."""


class Training(Task):
    """A kind of model on the nodes' data. Stacks of models have a row of weights for each node."""

    name = "training"
    data: PartitionedData

    def __init__(self, setup: Setup, data: PartitionedData, size: int) -> None:
        self._setup, self.data, self.size = setup, data, size
        self.settings = setup.scenario.evaluate or Evaluate()
        self.every: int | None = None
        """The rounds between two points of the curve, if the scenario sets them."""
        self.scored = ~setup.byzantine()
        """Per node: whether its model counts, as long as it is alive."""
        self.scored[: setup.graph.clients * setup.graph.has_server] = False
        if not (self.scored & setup.survivors).any():
            raise InputError("faults: no honest node with a model is left to score; spare some")

    def lasting(self, rounds: int, epsilon: float | None = None) -> None:
        """Train for so many rounds. With `epsilon`, nodes then settle to within that distance."""
        self.stop = StopRule(OPEN_ENDED if epsilon else rounds, epsilon, "diagonal", rounds)

    @cached_property
    def pull(self) -> Pull:
        """What the nodes' training does to their drift."""
        train, held = self.data.dataset.train, self.data.partition.train
        counts = np.array([np.bincount(train.labels[rows], None, train.classes) for rows in held])
        shares = counts / counts.sum(axis=1, keepdims=True)
        if not self.model:
            return Pull(shares, batch=1)
        return Pull(shares, self.model.recipe.batch, steps=self.model.recipe.local_steps)

    @abstractmethod
    def predict(self, weights: Floats, features: Matrix) -> Ints:
        """The class that one model gives each row."""

    @abstractmethod
    def score(self, models: Floats, rows: Rows, class_sizes: Ints | None = None) -> Scores:
        """Each of these models on the same rows."""

    @abstractmethod
    def assess(self, models: Floats, counted: Bools) -> Values:
        """The mean scores of the counted nodes, and the worst one's accuracy."""

    @abstractmethod
    def curve_point(self, sample: Mapping[str, Array], counted: Bools) -> Values:
        """The same, from what the hosts reported of a sampled step."""

    @abstractmethod
    def baselines(self, run: Measurement) -> Sections:
        """The scores of centralized training, and of nodes alone."""

    def sampled_steps(self, last: int) -> list[int]:
        rounds = self.stop.watch_from
        if not self.every:
            return np.unique(np.linspace(0, rounds, _CURVE_POINTS + 1).round()).astype(int).tolist()
        if rounds > self.every * _MOST_CURVE_POINTS:
            raise InputError(
                f"evaluate.every: the curve would have {rounds // self.every:,} points, and the"
                f" limit is {_MOST_CURVE_POINTS:,}; raise it"
            )
        return [*range(0, rounds, self.every), rounds]

    def evaluate(self, run: Measurement, counted: Bools) -> Findings:
        assert run.estimates is not None
        counted = self._present(counted & self.scored, run.verdict.step)
        final = self.assess(run.estimates, counted)
        curve = self._curve(run, {run.verdict.step: final | {"bytes": run.traffic["bytes"]}})
        sections: Sections = {"measured": final | self._to_target(curve)}
        if self._setup.graph.has_server:  # There is one model, so nothing to disagree on.
            sections["measured"]["error"] = None
        self.note_one_answer(run.estimates[counted.argmax()])
        if run.verdict.status != "interrupted" and self.settings.baselines:
            sections["baselines"] = self.baselines(run) | self.majority()
        return Findings(sections, {"learning": curve})

    def tables_so_far(self, run: Measurement) -> dict[str, Columns]:
        return {"learning": self._curve(run, {})}

    def exam_of(self, takers: Bools, parts: Sequence[Ints], ids: Any = slice(None)) -> Exam:
        """The marked nodes take these parts of the test rows in turn, unless each has its own."""
        turns = np.cumsum(takers) - 1
        if self.data.partition.test and not self._setup.graph.has_server:
            parts, turns = self.data.partition.test, np.arange(len(takers))
        taken = np.where(takers, turns % len(parts), EXCUSED)
        return Exam.of(self.data.dataset.test, parts, taken[ids])

    def majority(self) -> dict[str, Any]:
        dataset = self.data.dataset
        return {"majority": baselines.majority(dataset.train, dataset.test).means()}

    def note_one_answer(self, weights: Floats) -> None:
        dataset, answers = self.data.dataset, set()
        for start in range(0, len(dataset.test), 64):
            answers |= set(
                self.predict(weights, dataset.test.features[start : start + 64]).tolist()
            )
            if len(answers) > 1:
                return
        if np.ptp(dataset.test.labels) and np.isfinite(weights).all():
            self._setup.notes.append(
                f"A node's model gives one class ({dataset.class_names[answers.pop()]}) for every"
                " test row, so it has learnt nothing of use. Train for longer, or check the"
                " features, their scale and the learning rate."
            )

    def _note_cut(self, cut: str) -> None:
        notes, opening = self._setup.notes, "To save time (see evaluate.thorough), "
        if earlier := next((note for note in notes if note.startswith(opening)), None):
            notes.remove(earlier)
        notes.append(f"{earlier[:-1]}; {cut}." if earlier else f"{opening}{cut}.")

    def _present(self, counted: Bools, step: int) -> Bools:
        """Those of these nodes that are there in a round. While none is, all count."""
        present = counted & self._setup.present(step)
        return present if present.any() else counted

    def _curve(self, run: Measurement, known: Mapping[int, Values]) -> Columns:
        points = {
            step: self.curve_point(
                sample, self._present(self.scored & ~sample.get("crashed", np.False_), step)
            )
            | {"bytes": sample[TRAFFIC]}
            for step, sample in run.samples.items()
            if step not in known and (not step or self._setup.present(step).any())
        } | dict(known)
        steps, names = np.array(list(points)), next(iter(points.values()))
        columns = {name: np.array([each[name] for each in points.values()]) for name in names}
        return {"round": steps, "time_s": run.times[steps]} | columns

    def _to_target(self, curve: Columns) -> Values:
        if not (target := self.settings.target):
            return {}
        reached = np.flatnonzero(curve["accuracy"] >= target)[:1]
        if not len(reached):
            self._setup.notes.append(
                f"The accuracy never reached evaluate.target ({share(target)}); its best was"
                f" {share(curve['accuracy'].max())}."
            )
        keys = {
            "round": "rounds_to_target",
            "time_s": "time_to_target_s",
            "bytes": "bytes_to_target",
        }
        costs = {key: next(iter(curve[column][reached]), None) for column, key in keys.items()}
        return {"target_accuracy": target} | costs


def spread(nodes: Bools, most: int) -> Bools:
    """At most so many of the marked nodes, evenly spaced."""
    marked = np.flatnonzero(nodes)
    kept = marked[np.linspace(0, len(marked) - 1, min(most, len(marked))).round().astype(int)]
    return np.isin(np.arange(len(nodes)), kept)


def with_worst(scores: Scores) -> Values:
    means = scores.means()
    loss = means.pop("loss")
    return means | {"worst_accuracy": float(scores.accuracy.min()), "loss": loss}


def _model(model: Values) -> list[str]:
    return [model["name"], counted(model["weights"], "weight")]


def _rhythm(protocol: Values) -> Iterator[str]:
    if "mixing" in protocol:
        yield f"{counted(protocol['steps'], 'step')} of {counted(protocol['mixing'], 'round')}"
    if "clients" in protocol:
        yield f"{counted(protocol['clients'], 'client')} a round"
    if "compression" in protocol:
        yield f"{protocol['compression']} compression to {share(protocol['compressed_to'])}"
    if "aggregate" in protocol:
        yield f"aggregated by {protocol['aggregate']}"


def _baselines(baselines: Values) -> Iterator[str]:
    for name, scores in baselines.items():
        objective = f", objective {number(scores['objective'])}" if "objective" in scores else ""
        balanced = f"balanced {scores['balanced_accuracy']:.3f}"
        yield f"{name} {scores['accuracy']:.3f} ({balanced}{objective})"


def _theory(predicted: Values) -> Iterator[str]:
    if predicted.get("drift") is not None:
        blocks = predicted.get("drift_from_blocks")
        yield f"drift {number(predicted['drift'], 3)}" + (
            f" ({number(blocks, 3)} from the block model alone)" if blocks else ""
        )
    if interval := predicted.get("accuracy_interval"):
        yield f"9 runs in 10 end at an accuracy of {interval[0]:.3f} to {interval[1]:.3f}"


def _outcome(summary: Summary, nodes: str, extent: str) -> str:
    central = summary.get("baselines", {}).get("centralized")
    against = f" (centralized: {share(central['accuracy'])})" if central else ""
    if "clients" in summary["protocol"]:
        nodes = f"The server of {counted(summary['network']['nodes'] - 1, 'client')}"
    return f"{nodes} reached {share(summary['measured']['accuracy'])} accuracy{against} in {extent}"


_RIGHT = Plot("Learning", "The share of the test rows that a node's model gets right.")
_BALANCED = Plot("Learning", "Each class counts the same, so guessing the commonest earns nothing.")
_LOSS = Plot("Learning", "On the test rows: cross-entropy, or an SVM's hinge loss.")
_APART = Plot("Agreement", "The diagonal of the box that holds all models: no two differ by more.")
SCORES = [
    Quantity("accuracy", "accuracy", "{:.3f}".format, max, _RIGHT),
    Quantity("balanced_accuracy", "balanced accuracy", "{:.3f}".format, plot=_BALANCED),
]
PRESENTATION = Presentation(
    quantities=[
        *SCORES,
        Quantity("loss", "loss", "{:.4g}".format, plot=_LOSS),
        Quantity("time_to_target_s", "time to target", duration, min),
        Quantity("bytes_to_target", "traffic to target", size, min),
        Quantity("rounds_to_target", "rounds to target", whole),
        ROUNDS,
        TIME,
        Quantity("error", "disagreement", "{:.2e}".format, plot=_APART),
    ],
    topics=[
        Topic("protocol", "Protocol", _rhythm),
        Topic("predicted", "Theory", _theory),
        PartitionedData.TOPIC,
        Topic("model", "Model", _model),
        Topic("baselines", "Baselines", _baselines),
    ],
    outcome=_outcome,
)
