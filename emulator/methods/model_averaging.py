"""Model averaging (D-PSGD): nodes train on their own rows, and average with their neighbours."""

import math
from typing import Annotated, Literal

from pydantic import Field

from emulator.methods.base import Needs, Program
from emulator.methods.costs import Costs
from emulator.methods.patterns import IN_PAIRS, Pattern
from emulator.methods.skew import choose_mixing, mixing_speed
from emulator.methods.training import TrainingMethod
from emulator.results.measurement import Measurement
from emulator.results.summary import Sections, joined
from emulator.results.wording import counted
from emulator.scenario.parts import Aggregate, Compression
from emulator.scenario.schema import Scenario
from emulator.tasks.base import DEFAULT_TRAININGS, Findings, Setup
from emulator.tasks.training import MOST_STEPS, TrainingSpec
from emulator.theory.gadget import Gossip


class ModelAveragingSpec(TrainingSpec):
    """D-PSGD: nodes train a model on their own rows, and average it with their neighbours."""

    kind: Literal["model-averaging", "d-psgd"] = "model-averaging"
    rounds: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    """Run exactly this many rounds. Left out: enough for each node to train 100 times, or as many
    as a recording holds."""
    mixing: Annotated[int, Field(ge=1, le=MOST_STEPS)] | Literal["auto"] = 1
    """Nodes train once in this many rounds. `auto` is as many as the network and label skew need,
    where links are fixed and run both ways."""
    compression: Compression | None = None
    """Nodes send compressed changes of their weights."""
    aggregate: Aggregate = None
    """A robust aggregator, in place of the `mean`."""


class ModelAveragingMethod(TrainingMethod):
    """D-PSGD. Moving nodes without an `aggregate` average in pairs, whenever they meet."""

    Spec = ModelAveragingSpec

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec, topology, task = self.spec, setup.topology, self.task
        self.gossip = Gossip.on(self.graph, "metropolis") if topology.plain else None
        self.mixing: int = spec.mixing
        if topology.rounds:
            self.period = 0 if spec.aggregate else topology.period
            if spec.mixing == "auto":
                self.mixing = max(round(task.stop.last_step / DEFAULT_TRAININGS), 1)
        else:
            if spec.mixing == "auto":
                self.mixing = choose_mixing(setup, self.gossip, task.data, None, DEFAULT_TRAININGS)
            task.lasting(spec.rounds or DEFAULT_TRAININGS * self.mixing)
        self.costs = Costs(self.bits, self.steps._replace(every=self.mixing))
        if topology.unbalanced:
            setup.warnings.append(
                "On these one-way links, averaging favours the data of nodes that are heard more."
                " protocol.kind: sgp counts all nodes alike."
            )

    def pattern(self) -> Pattern:
        if self.period:
            return IN_PAIRS
        if self.compression or self.spec.aggregate:
            return Pattern(
                step=self.gossip_step, uncalibrated="they take the plain mean of whole models"
            )
        return Pattern(uncalibrated="")

    @classmethod
    def needs(cls, spec: ModelAveragingSpec) -> Needs:
        choco = "with compression, neighbours follow a node's public copy, and must miss no change"
        return Needs(fixed=choco, unbroken=choco) if spec.compression else Needs()

    @classmethod
    def extent(cls, scenario: Scenario, period: float) -> tuple[int, None]:
        spec = scenario.protocol
        assert isinstance(spec, ModelAveragingSpec)
        mixing = 1 if spec.mixing == "auto" else spec.mixing
        return spec.rounds or DEFAULT_TRAININGS * mixing, None

    def program(self) -> Program:
        if self.period:
            every = {"period": self.mixing * self.period}
            return Program("emulator.protocols.pairwise:ContactPairwise", every)
        parameters = self.parts | {"mixing": self.mixing}
        return Program("emulator.protocols.training.model_averaging:ModelAveraging", parameters)

    def describe(self) -> Sections:
        steps = math.ceil(self.task.stop.last_step / self.mixing)
        return joined({"protocol": {"steps": steps, "mixing": self.mixing}}, super().describe())

    def predict(self) -> Findings:
        return super().predict() | mixing_speed(self.setup, self.gossip)

    def conclude(self, run: Measurement, found: Sections) -> Findings:
        done = run.figures["steps"][run.counted].min() // self.costs.steps.charged
        whole = run.verdict.status == "completed" and not self.setup.topology.attendance
        if whole and done < self.task.stop.last_step // self.mixing - 1:
            self.setup.notes.append(
                f"The slowest node had the time to train only {done:,.0f} times."
            )
        if self.mixing > self.task.stop.last_step / 10 and self.spec.mixing == "auto":
            self.setup.notes.append(
                f"With mixing: auto, the nodes trained only {counted(done, 'time')}. Leave out"
                " protocol.rounds to let them train 100 times."
            )
        return Findings()
