"""The task of agreement: nodes start with values of their own, and should end with a common one."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from emulator.arrays import Array, Bools, Floats
from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.networks.node_tables import read_node_values, row_a_node
from emulator.randomness import generator
from emulator.results.measurement import Measurement
from emulator.results.quantities import ROUNDING, ROUNDS, TIME, Plot, Presentation, Quantity, Topic
from emulator.results.summary import Sections, Summary, Values
from emulator.results.wording import counted, number
from emulator.runtime.stopping import StopRule
from emulator.scenario.base import locate
from emulator.scenario.networks import ValuesFile
from emulator.scenario.protocol import MOST_ROUNDS, PacedSpec
from emulator.tasks.base import OPEN_ENDED, Findings, Setup, Task, check_state
from emulator.tasks.data import PartitionedData

PATTERNS = ("uniform", "normal", "index", "community")
MOST_COLUMNS = 2**24
MOST_SUMMARY_VALUES = 2**20
"""Of one node's vector. The final models hold all of them."""
_LARGEST_VALUE = 1e150
_SAMPLE_RATIO = 1.25


def _initial_values(given: object, info: ValidationInfo) -> str | Path | ValuesFile | Floats:
    if isinstance(given, Mapping | ValuesFile):
        return ValuesFile.model_validate(given, context=info.context)
    if isinstance(given, str | Path):
        return str(given) if given in PATTERNS else locate(Path(given), info)
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        values = np.array(np.nan)
    if values.ndim not in (1, 2) or not values.size or not np.isfinite(values).all():
        raise ValueError(
            "give a finite number, or a row of them, for each node; or a file;"
            f" or one of {', '.join(PATTERNS)}"
        )
    return values.reshape(len(values), -1)


InitialValues = Annotated[
    Any,
    PlainValidator(_initial_values),
    PlainSerializer(lambda values: values),
    WithJsonSchema({"type": ["string", "array", "object"], "examples": [*PATTERNS, "values.csv"]}),
]


class AgreementSpec(PacedSpec):
    """The keys of every method whose nodes can agree on a value."""

    initial: InitialValues = "uniform"
    """The nodes' first values: random, from `uniform` on [0, 1) or `normal`; each node's `index`
    or that of its `community`; or a file or list with a row for each node. To name a file's
    columns, write `{path: FILE, columns: {id: COLUMN, value: COLUMNS}}`."""
    dimension: int | None = Field(default=None, ge=1, le=MOST_COLUMNS)
    """How many values a node holds. Left out: as many as `initial` has columns, or 1."""
    epsilon: float = Field(default=1e-10, ge=1e-15, lt=1)
    """The nodes agree once, in every column, the largest error has shrunk to this share of its
    first."""
    rounds: int | None = Field(default=None, ge=0, le=MOST_ROUNDS)
    """Run exactly this many rounds, agreed or not."""
    max_rounds: int | None = Field(default=None, ge=1, le=MOST_ROUNDS)
    """Give up after this many rounds. Left out: well beyond what theory allows."""

    def stop_rule(self, **more: Any) -> StopRule:
        if self.rounds is None:
            return StopRule(self.max_rounds or OPEN_ENDED, self.epsilon, **more)
        if self.max_rounds is not None:
            raise InputError("protocol.max_rounds: has no effect beside rounds; remove one of them")
        return StopRule(self.rounds, **more)

    def training(self, setup: Setup) -> Task:
        """The task of a run in which the nodes train the scenario's model instead."""
        from emulator.tasks.model_training import train_for

        for key in "initial", "dimension", "epsilon", "max_rounds":
            if not np.array_equal(getattr(self, key), AgreementSpec.model_fields[key].default):
                raise InputError(f"protocol.{key}: has no effect when nodes train; remove it")
        return train_for(setup, self.rounds)


class Agreement(Task):
    """Where the limit is known, nodes are given their distances from it, with every column at the
    scale of the first. Averaging commutes with that, and without it rounding would hide errors far
    smaller than the values. Where it is not, the error is the range of the estimates.
    """

    name = "agreement"

    def __init__(
        self,
        setup: Setup,
        spec: AgreementSpec,
        influence: Floats | None = None,
        keeps_sum: bool = True,
    ) -> None:
        """`influence` is each node's weight in the limit, if the method averages.
        `keeps_sum` says whether that holds under these faults, as long as no node crashes."""
        self.spec, survivors = spec, setup.survivors
        self._all_stay = bool(np.isinf(setup.departures).all())
        # Where a link has none back, its sender cannot know of a cut, and keep what it would send.
        keeps_sum &= not (setup.topology.one_way and setup.cuts)
        self.keeps_sum = keeps_sum and influence is not None and bool(survivors.all())
        metric = "distance" if self.keeps_sum else "range"
        self.stop = spec.stop_rule(metric=metric, must_differ=influence is None)
        self.initial = initial_values(spec, setup)
        self.size = self.initial.shape[1]
        if setup.scenario.data and setup.scenario.data.split_test:
            raise InputError("data.split_test: no model is scored; remove the key, or add `model`")
        self.data = PartitionedData(setup.scenario, setup.graph) if setup.scenario.data else None
        self.influence = influence
        self._origin, self._offset, self._scale = np.zeros(1), np.zeros(1), np.ones(1)
        if influence is not None:
            # From one row, so that equal rows have no error at all.
            self._origin = self.initial[survivors.argmax()]
            distances = self.initial[survivors]
            distances -= self._origin
            self._offset = np.average(distances, 0, influence[survivors])
            errors = np.maximum(distances.max(0) - self._offset, self._offset - distances.min(0))
            first = float(errors[0]) or 1
            self._scale = np.where(errors, errors / first, 1)

    def node_data(self, ids: Any) -> dict[str, Array]:
        initial = (self.initial[ids] - self._origin - self._offset) / self._scale
        return {"initial": initial} | (self.data.shard(ids) if self.data else {})

    def sampled_steps(self, last: int) -> list[int]:
        """At growing distances, which suits a run whose end is not known."""
        steps = [0]
        while steps[-1] < last:
            steps.append(min(last, max(steps[-1] + 1, round(steps[-1] * _SAMPLE_RATIO))))
        return steps

    def expected(self) -> Values:
        if self.influence is None:
            return {}
        if not self._all_stay:  # Those that leave take a part of the sum with them.
            return {"value": None}
        mean = np.average(self.initial - self._origin, 0, self.influence) + self._origin
        return {"value": mean[:MOST_SUMMARY_VALUES]}

    def describe(self) -> Sections:
        goal = {"epsilon": self.spec.epsilon, "rounds": self.spec.rounds}
        return {"protocol": {"dimension": self.size} | goal}

    def models(self, run: Measurement) -> Floats:
        assert run.estimates is not None
        return run.estimates * self._scale + self._offset + self._origin

    def evaluate(self, run: Measurement, counted: Bools) -> Findings:
        value = self.models(run)[counted.argmax(), :MOST_SUMMARY_VALUES]
        return Findings({"measured": {"value": value}})


def initial_values(spec: AgreementSpec, setup: Setup) -> Floats:
    """A row for each node."""
    graph, seed = setup.graph, setup.scenario.seed
    check_state(graph.nodes, spec.dimension or 1, "protocol.dimension")
    shape = (graph.nodes, spec.dimension or 1)
    if isinstance(spec.initial, str):
        return _pattern(spec.initial, shape, graph, generator(seed, "initial values"))
    if isinstance(spec.initial, Path | ValuesFile):
        values = read_node_values(spec.initial, graph, setup.notes)
    else:
        values = row_a_node(spec.initial, graph, "protocol.initial")
    if spec.dimension not in (None, values.shape[1]):
        raise InputError(
            f"protocol.dimension: {spec.dimension} differs from the {values.shape[1]} columns of"
            " protocol.initial; leave it out"
        )
    if np.abs(values).max() > _LARGEST_VALUE:
        raise InputError(f"protocol.initial: values beyond {_LARGEST_VALUE:g} overflow; scale them")
    check_state(len(values), values.shape[1], "protocol.initial")
    return values


def _pattern(
    name: str, shape: tuple[int, int], graph: Graph, random: np.random.Generator
) -> Floats:
    if name == "uniform":
        return random.random(shape)
    if name == "normal":
        return random.standard_normal(shape)
    column = np.arange(graph.nodes) if name == "index" else graph.communities
    if column is None:
        raise InputError("protocol.initial: the network has no communities; choose other values")
    return np.broadcast_to(column[:, None], shape).astype(float)


def _vector(values: list[float | None]) -> str:
    first = "NaN" if values[0] is None else number(values[0], 8)
    return first + (", …" if len(values) > 1 else "")


def _goal(protocol: Values) -> Iterator[str]:
    yield f"{counted(protocol['dimension'], 'value')} a node"
    if limit := protocol.get("limit"):
        yield f"to within {protocol['epsilon']:g} of the {limit}"


def _outcome(summary: Summary, nodes: str, extent: str) -> str:
    if summary["status"] == "converged":
        return f"{nodes} agreed after {extent}"
    error = number(summary["measured"]["error"] or 0, 2)
    return f"{nodes} ran {extent}, leaving an error of {error}"


def _expectation(summary: Summary) -> str:
    if (error := summary["predicted"].get("error")) is None:
        return ""
    return f"an error of {number(error, 2)}" if error > ROUNDING else "none but rounding"


_ERROR = Plot(
    "Agreement", "How far the nodes are from agreement, as a share of how far they began."
)
PRESENTATION = Presentation(
    quantities=[
        ROUNDS,
        TIME,
        Quantity("value", "value", _vector),
        Quantity(
            "error", "remaining error", "{:.2e}".format, plot=_ERROR._replace(y_label="error")
        ),
    ],
    topics=[Topic("protocol", "Protocol", _goal), PartitionedData.TOPIC],
    outcome=_outcome,
    expectation=_expectation,
)
