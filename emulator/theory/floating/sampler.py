"""One pass of the trace predictor: from assumed traffic and delays to those that they cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.networks.contacts.zone import Zone
from emulator.theory.floating.encounters import Encounters
from emulator.theory.floating.exchanges import eager_exchanges, standard_exchanges
from emulator.theory.floating.parameters import Parameters
from emulator.theory.floating.queues import Queues, priority_queues
from emulator.theory.floating.reach import Reach
from emulator.theory.floating.transfers import CLASSES, Traffic, by_seniority, draw_transfers

# How often receivers reply, relative to others of their seniority. Both are set by simulation.
REPLYING_TO_NEWS = 0.85
"""A node that lacks one observation is more likely to lack all."""
REPLYING_IF_EMPTY = 0.5
"""On the way to a node that ends up empty, receivers hold only what has expired by then."""


class State(NamedTuple):
    """What a pass assumes, and what it finds: the fields of `Traffic`, then the merges."""

    both_send: float
    one_sends: float
    holds: Floats
    merge_rate: float
    companions: float


def mean_state(states: Sequence[State], weights: Sequence[float] | None = None) -> State:
    return State._make(np.average(each, 0, weights) for each in zip(*states, strict=True))


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws transfers and probes within a window of time."""

    parameters: Parameters
    zone: Zone
    encounters: Encounters
    window: tuple[float, float]
    rng: np.random.Generator

    @cached_property
    def stays(self) -> Floats:
        """How much of each visit lies in the window."""
        visits = self.zone.visits
        return np.clip(visits.leave, *self.window) - np.clip(visits.enter, *self.window)

    @property
    def most_sources(self) -> float:
        """How many visits subscribe to a model within one lifetime."""
        entering = self.encounters.entry_rate * min(self.parameters.lifetime, self.window[1])
        return self.parameters.share * (self.encounters.nodes + entering)

    def queues(self, state: State) -> Queues:
        return priority_queues(self.parameters, self.encounters, state.merge_rate, state.companions)

    def draw(self, state: State, replying: float = REPLYING_TO_NEWS) -> Reach:
        """Subscriptions to the followed model, and its transfers."""
        parameters, zone, rng = self.parameters, self.zone, self.rng
        subscribes = rng.random(len(zone.visits)) < parameters.share
        replying = 1.0 if parameters.eager else replying
        traffic = Traffic(state.both_send, state.one_sends, state.holds, replying)
        transfers = draw_transfers(parameters, zone, subscribes, traffic, self.window, rng)
        queues = self.queues(state)
        return Reach(parameters, zone.visits, subscribes, transfers, queues, rng, self.most_sources)

    def find(self, reach: Reach, pairs: int) -> State:
        """The traffic and the merges that these transfers lead to, judged by a sample of pairs."""
        parameters = self.parameters
        exchanges = eager_exchanges if parameters.eager else standard_exchanges
        attempted = reach.transfers.attempted.since(self.window[0])
        delivered = reach.transfers.delivered.since(self.window[0])
        if not len(attempted.time):
            return State(0, 0, np.zeros(CLASSES), 0, 0)
        sample = attempted.sample(pairs, self.rng)
        found = exchanges(reach, sample)
        holds = by_seniority(reach.visits, sample, found.holds)
        traffic = found.both_send.mean(), found.one_sends.mean(), holds

        if len(delivered.time) and reach.transfers.often_cut:
            # Deliveries favour short lists, and so nodes that hold little.
            found = exchanges(reach, delivered.sample(pairs, self.rng))
        merged = found.merged.mean()
        merge_rate = parameters.models * len(delivered.time) * merged / self.stays.sum()
        other_models = (parameters.subscribed - 1) ** 2 / max(parameters.models - 1, 1)
        together = found.merged_twice.mean() / merged if merged else 0
        return State(*traffic, merge_rate, other_models * together * reach.transfers.success)

    def probes(self, reach: Reach, count: float) -> tuple[Floats, Ints]:
        """Times and visits, one from each equal stretch of the subscribers' time in the window."""
        ends = np.cumsum(self.stays * reach.subscribes)
        count = math.ceil(count * ends[-1] / (self.stays.sum() * self.parameters.share))
        marks = ends[-1] * (np.arange(count) + self.rng.random(count)) / count
        visits = np.searchsorted(ends, marks)
        leave = np.minimum(self.zone.visits.leave[visits], self.window[1])
        return leave - (ends[visits] - marks), visits
