"""Gossip learning and AD-PSGD, in which each node trains at its own pace for a set time."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.table import LinkTable
from emulator.methods.base import BOTH_SEND, LEAST_PERIOD, Method, Needs, Program
from emulator.methods.patterns import IN_PAIRS, Pattern
from emulator.results.summary import Sections
from emulator.results.wording import duration, rounded
from emulator.scenario.protocol import ProtocolSpec
from emulator.scenario.schema import Scenario
from emulator.scenario.units import PositiveDuration
from emulator.tasks.base import DEFAULT_TRAININGS, Setup
from emulator.tasks.model_training import ModelTraining
from emulator.tasks.training import MOST_STEPS
from emulator.theory.airtime import Flow, one_each
from emulator.theory.pairwise import swapping_flow, usual_delay


class _Spec(ProtocolSpec):
    uses = ("data", "model")

    duration: PositiveDuration | None = None
    """How long the nodes train. Left out: for about 100 steps, or as long as a recording lasts."""


class GossipLearningSpec(_Spec):
    """Nodes send their model to a random neighbour, which merges it by age and trains."""

    kind: Literal["gossip-learning"] = "gossip-learning"
    period: PositiveDuration | None = None
    """The time between a node's messages. Left out: that of a message or of a training step,
    whichever is longer; or the mean time between a node's contacts."""


class AdPsgdSpec(_Spec):
    """A node computes a gradient, averages with a random neighbour, and applies the gradient."""

    kind: Literal["ad-psgd"] = "ad-psgd"
    period: PositiveDuration | None = None
    """The least time between a node's steps. Left out: none if there is a compute time, and
    otherwise that of an exchange; or the mean time between a node's contacts."""


class _Asynchronous(Method):
    """Asynchronous training. A round is about one typical step, and divides the duration evenly."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec, topology, links = self.spec, setup.topology, setup.links
        self.task = task = ModelTraining(setup, copies=2)
        self.deadlines = setup.scenario.runtime.backend != "testbed"
        delay = usual_delay(self.graph, links, task.bits)
        step = self.usual_step(delay, task.recipe.local_steps * float(np.median(links.compute)))
        self.pace = topology.period or spec.period or rounded(step or LEAST_PERIOD, 2)
        covered = (topology.rounds or DEFAULT_TRAININGS) * self.pace
        self.duration = spec.duration or covered
        if topology.rounds and self.duration > covered * (1 + 1e-9):
            raise InputError(f"protocol.duration: the recording ends after {duration(covered)}")
        if (rounds := _rounds(self.duration, self.pace)) > MOST_STEPS:
            raise InputError(
                f"protocol.duration: it holds {rounds:,} steps of {duration(self.pace)}, and the"
                f" limit is {MOST_STEPS:,}"
            )
        self.period = self.duration / rounds
        task.lasting(rounds)
        if topology.rounds:
            setup.topology = replace(topology, period=self.period, rounds=rounds)

    @abstractmethod
    def usual_step(self, delay: float, training: float) -> float:
        """The length of a typical step, from a message's delay and a node's training time."""

    @classmethod
    def extent(cls, scenario: Scenario, period: float) -> tuple[int, None]:
        spec: Any = scenario.protocol
        if not period:  # On fixed links it follows from their speed.
            return MOST_STEPS, None
        return _rounds(spec.duration, period) if spec.duration else DEFAULT_TRAININGS, None

    def describe(self) -> Sections:
        return {"protocol": {"duration_s": self.duration}}


class GossipLearningMethod(_Asynchronous):
    Spec = GossipLearningSpec

    def usual_step(self, delay: float, training: float) -> float:
        return max(delay, training)

    def flows(self, links: LinkTable, up: Floats | float) -> Sequence[Flow]:
        with_age = self.task.bits + self.task.bits // self.task.size
        return [one_each(self.graph, with_age, self.period / self.pace).times(up)]

    def program(self) -> Program:
        name = "emulator.protocols.training.gossip_learning:GossipLearning"
        return Program(name, {"period": self.pace})


class AdPsgdMethod(_Asynchronous):
    Spec = AdPsgdSpec

    def usual_step(self, delay: float, training: float) -> float:
        return 2 * delay + training

    def pattern(self) -> Pattern:
        return IN_PAIRS._replace(partners=2)  # A node asks once, and is asked once on average.

    @classmethod
    def needs(cls, spec: AdPsgdSpec) -> Needs:
        return Needs(two_way=BOTH_SEND)

    def program(self) -> Program:
        return Program("emulator.protocols.training.ad_psgd:AdPsgd", {"period": self._least_step})

    def flows(self, links: LinkTable, up: Floats | float) -> Sequence[Flow]:
        assert self.task.model
        training = self.task.model.recipe.local_steps * links.compute
        each_second = swapping_flow(self.graph, links, self.task.bits, self._least_step, training)
        return [each_second.times(self.period * up)]

    @property
    def _least_step(self) -> float:
        setup = self.setup
        unbounded = setup.links.computes and not (self.spec.period or setup.topology.contacts)
        return 0 if unbounded else self.pace


def _rounds(duration: float, period: float) -> int:
    return max(math.ceil(duration / period - 1e-9), 1)
