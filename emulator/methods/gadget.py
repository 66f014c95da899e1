"""GADGET: nodes learn a linear SVM by Pegasos steps and push-sum, and then settle on one model."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from emulator.learning.dataset import Dataset
from emulator.methods.base import LEAK, Method, Needs, Program, ample_rounds
from emulator.methods.costs import Costs
from emulator.methods.skew import choose_mixing, mixing_speed
from emulator.results.measurement import Measurement
from emulator.results.quantities import Phase, Plot, Presentation, Quantity, Topic
from emulator.results.summary import Sections, Summary, Values
from emulator.results.wording import duration, whole
from emulator.scenario.protocol import PacedSpec
from emulator.scenario.schema import Scenario
from emulator.tasks.base import Findings, Setup
from emulator.tasks.data import PartitionedData
from emulator.tasks.svm_training import SvmTraining
from emulator.tasks.training import MOST_STEPS
from emulator.theory.confidence import Span
from emulator.theory.gadget import Gossip, predict_settling
from emulator.theory.scatter import Settling
from emulator.theory.seconds import Steps

_POOR_OBJECTIVE = 1.1
"""The ratio to the centralized objective above which a run gets a note."""


class GadgetSpec(PacedSpec):
    """A linear SVM, by Pegasos steps and push-sum. Nodes learn, and then settle on one model."""

    uses = ("data",)

    kind: Literal["gadget"] = "gadget"
    regularization: float = Field(default=0.01, ge=1e-12, le=1e6)
    """The objective is the mean hinge loss + regularization / 2 * |w|^2."""
    steps: int = Field(default=2000, ge=1, le=MOST_STEPS)
    """How often each node learns from one of its rows."""
    mixing: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    """Rounds of gossip after each step. Left out: as many as the network and label skew need,
    where links are fixed and run both ways."""
    push: Literal["all", "one"] = "all"
    """Whether a node sends to all its neighbours in a round, or to one at random."""
    epsilon: float = Field(default=1e-10, ge=1e-13)
    """The nodes have settled once no two models are further apart than this."""


def _traits(protocol: Values) -> list[str]:
    return ["pushing to one neighbour"] if protocol.get("push") == "one" else []


def _phases(summary: Summary) -> list[Phase]:
    learnt = summary["measured"].get("learning_rounds")
    return [Phase("settling", True, learnt)] if learnt else []


_GIVEN = "  given the measured disagreement"
_OBJECTIVE = "What the SVM minimizes, on the training rows. Lower is better."


class GadgetMethod(Method):
    Spec = GadgetSpec
    spec: GadgetSpec
    task: SvmTraining
    presentation = Presentation(
        quantities=[
            Quantity("learning_rounds", "learning rounds", whole),
            Quantity("learning_time_s", "learning time", duration),
            Quantity("settling_rounds", "settling rounds", whole),
            Quantity("conditional_settling_rounds", _GIVEN, whole),
            Quantity("settling_time_s", "settling time", duration),
            Quantity("conditional_settling_time_s", _GIVEN, duration),
            Quantity("objective", "objective", plot=Plot("Learning", _OBJECTIVE, log=True)),
        ],
        topics=[Topic("protocol", "Protocol", _traits)],
        phases=_phases,
    )

    def __init__(self, setup: Setup, dataset: Dataset | None = None) -> None:
        """A `dataset` takes the place of the scenario's."""
        super().__init__(setup)
        spec, data = self.spec, PartitionedData(setup.scenario, self.graph, dataset)
        self.task = SvmTraining(setup, data, spec.regularization)
        self.gossip = Gossip.on(self.graph, spec.push) if setup.topology.plain else None
        self.mixing = choose_mixing(setup, self.gossip, data, spec.mixing, spec.steps)
        self.learning_rounds = spec.steps * self.mixing
        self.task.lasting(self.learning_rounds, spec.epsilon)

    @classmethod
    def needs(cls, spec: GadgetSpec) -> Needs:
        return Needs(noticed_cuts=LEAK if spec.push == "one" else "")

    @classmethod
    def extent(cls, scenario: Scenario, period: float) -> tuple[int, float]:
        spec = scenario.protocol
        assert isinstance(spec, GadgetSpec)
        return spec.steps * (spec.mixing or 1), spec.epsilon

    @cached_property
    def costs(self) -> Costs:
        steps = Steps(1, self.mixing, until=self.learning_rounds)
        return Costs(64 * (self.task.size + 1), steps, self.spec.push == "all")  # With the mass.

    def program(self) -> Program:
        parameters = self.spec.model_dump(include={"regularization", "steps", "push"})
        return Program("emulator.protocols.gadget:Gadget", parameters | {"mixing": self.mixing})

    def describe(self) -> Sections:
        return {"protocol": {**self.program().parameters, "epsilon": self.spec.epsilon}}

    @property
    def rounds_to_agree(self) -> int | None:
        return self.learning_rounds + self._settling[0] if self.gossip else None

    def rounds_interval(self, rounds: int) -> Span | None:
        if not self.gossip:
            return None
        if not self.graph.edges:
            return rounds, rounds
        spec, data, learnt = self.spec, self.task.data, self.learning_rounds
        given = self.graph, spec.push == "one", data.dataset.train, data.holders, self.task.optimum
        settling = Settling(*given, spec.regularization, spec.steps, self.mixing)
        span = settling.span(self.gossip.gap, spec.epsilon, rounds - learnt)
        return span and (learnt + span[0], learnt + span[1])

    def patience(self) -> int:
        if not self.gossip:
            return self.learning_rounds + super().patience()
        # Models lie in a ball. Pushed to one neighbour, mass may be long in reaching a leaf.
        widest = 2 * math.sqrt(self.task.size / self.spec.regularization)
        waiting = 0 if self.costs.broadcasts else 50 * int(self.graph.degrees.max())
        bound = self.gossip.rounds_to_shrink(widest, self.spec.epsilon) + waiting
        return self.learning_rounds + ample_rounds(bound)

    def predict(self) -> Findings:
        learnt, learning_time = self.learning_rounds, self.timing.time_of(self.learning_rounds)
        found = super().predict() | mixing_speed(self.setup, self.gossip)
        predicted = found.sections["predicted"]
        predicted |= {"learning_rounds": learnt, "learning_time_s": learning_time}
        if not self.gossip:
            return found
        rounds, disagreement = self._settling
        predicted |= self._settled_in(rounds) | {"disagreement": disagreement}
        line: dict[str, Any] = {
            "round": [learnt, learnt + rounds],
            "error": [disagreement, self.spec.epsilon],
        }
        if learning_time:
            line["time_s"] = [learning_time, predicted["time_s"]]
        return found | Findings(tables={"prediction": {k: np.array(v) for k, v in line.items()}})

    def conclude(self, run: Measurement, found: Sections) -> Findings:
        learnt, times = self.learning_rounds, run.times
        if run.verdict.step < learnt:
            return Findings()
        sections: Sections = {
            "measured": {
                "learning_rounds": learnt,
                "learning_time_s": times[learnt],
                "settling_rounds": run.verdict.step - learnt,
                "settling_time_s": times[-1] - times[learnt],
                "disagreement": run.errors[learnt],
            }
        }
        if self.gossip and math.isfinite(run.errors[learnt]) and not self.setup.faults:
            given = self._settled_in(
                self.gossip.rounds_to_shrink(run.errors[learnt], self.spec.epsilon)
            )
            sections["predicted"] = {f"conditional_{key}": value for key, value in given.items()}
        if central := found.get("baselines", {}).get("centralized"):
            ratio = found["measured"]["objective"] / central["objective"]
            if ratio > _POOR_OBJECTIVE:
                self.setup.notes.append(
                    f"The objective is {ratio:,.2f} times the centralized one. More protocol.steps,"
                    " more regularization or scaled features would bring it closer."
                )
        return Findings(sections)

    @cached_property
    def _settling(self) -> tuple[int, float]:
        assert self.gossip
        data = self.task.data
        settings = self.spec.model_dump(include={"regularization", "steps", "epsilon"})
        given = self.gossip, data.dataset.train, data.holders, self.task.optimum
        return predict_settling(*given, mixing=self.mixing, **settings)

    def _settled_in(self, rounds: int) -> Values:
        learning, whole = (self.timing.time_of(self.learning_rounds + each) for each in (0, rounds))
        return {"settling_rounds": rounds, "settling_time_s": whole and whole - (learning or 0)}
