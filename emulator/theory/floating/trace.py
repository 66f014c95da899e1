"""The trace predictor: it follows real contacts, but simulates neither observations nor queues.

Given the transfers, the observations that a node holds form a Poisson process over their age, and
the backward scan finds its intensity. From it follow the traffic and the delays, which in turn
shape the transfers. Cheap rounds on the first contacts look for the point where the two agree,
and a last round on all of them measures there.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.zone import Zone
from emulator.randomness import generator
from emulator.theory.floating.encounters import Encounters, measure_encounters
from emulator.theory.floating.exchanges import (
    NO_EXCHANGES,
    eager_exchanges,
    first_instances,
    standard_exchanges,
)
from emulator.theory.floating.parameters import Parameters
from emulator.theory.floating.prediction import (
    NOTHING_HELD,
    Holdings,
    Prediction,
    newer_held,
    poisson_staleness,
)
from emulator.theory.floating.queues import Queues, priority_queues
from emulator.theory.floating.reach import Reach
from emulator.theory.floating.transfers import Traffic, draw_transfers

ENOUGH_CONTACTS = 250_000
"""With this many, the noise of sampled motion is about 1% at the defaults."""
_EARLY_CONTACTS = 20_000
_EARLY_ROUNDS = 7
_EARLY_PAIRS = 300
_PAIRS = 3000
_PROBES = 24_000
_MOST_SOURCES = 15_000_000
_MOST_DRAWS = 32


class _State(NamedTuple):
    """What one round assumes, and what it then finds."""

    both_send: float
    one_sends: float
    replies: float
    merge_rate: float
    companions: float


def predict_trace(
    parameters: Parameters, zone: Zone, seed: int = 0, warmup: float = 0.0
) -> Prediction:
    """Averages from the end of the warm-up to the end of the plan.

    If the processor overflows, nothing is steady, and only the queues are predicted.
    """
    encounters, plan = measure_encounters(zone, warmup), zone.plan
    whole = _Rounds(parameters, zone, encounters, (warmup, plan.duration), generator(seed, "trace"))
    enough = plan.start[np.searchsorted(plan.start, warmup) + _EARLY_CONTACTS :]
    early_end = max(enough[0], warmup + parameters.lifetime) if len(enough) else math.inf
    early = replace(whole, window=(warmup, min(early_end, plan.duration)))

    state = _State(0.25, 0.5, 0.5, 0, 0)
    for _ in range(_EARLY_ROUNDS):
        if whole.queues(state).load < 1:
            found = early.find(early.draw(state), _EARLY_PAIRS)
            state = _State(*np.mean([state, found], axis=0))
    if whole.queues(state).load >= 1:
        unknown = NOTHING_HELD._replace(stored=math.nan)
        return Prediction(math.nan, math.nan, whole.queues(state), unknown)
    return whole.measure(state)


@dataclass(frozen=True)
class _Rounds:
    parameters: Parameters
    zone: Zone
    encounters: Encounters
    window: tuple[float, float]
    rng: np.random.Generator

    def queues(self, state: _State) -> Queues:
        return priority_queues(self.parameters, self.encounters, state.merge_rate, state.companions)

    def draw(self, state: _State) -> Reach:
        """Subscriptions to the followed model, and its transfers."""
        parameters, visits = self.parameters, self.zone.visits
        subscribes = self.rng.random(len(visits)) < parameters.share
        traffic = Traffic(state.both_send, state.one_sends, state.replies)
        transfers = draw_transfers(
            parameters, self.zone, subscribes, traffic, self.window, self.rng
        )
        return Reach(parameters, visits, subscribes, transfers, self.queues(state))

    def find(self, reach: Reach, pairs: int) -> _State:
        """The traffic and the merges that these transfers lead to."""
        parameters, transfers = self.parameters, reach.transfers
        counted = np.flatnonzero(transfers.start >= self.window[0])
        if not len(counted):
            exchanges = NO_EXCHANGES
        elif parameters.eager:
            exchanges = eager_exchanges(reach, counted, self.rng)
        else:
            sample = self.rng.choice(counted, min(pairs, len(counted)), replace=False)
            exchanges = standard_exchanges(reach, sample)
        merges = parameters.models * len(counted) * exchanges.merged
        other_models = (parameters.subscribed - 1) ** 2 / max(parameters.models - 1, 1)
        companions = other_models * exchanges.merged_together * transfers.success
        return _State(*exchanges.traffic, merges / self._stays().sum(), companions)

    def measure(self, state: _State) -> Prediction:
        """On a short plan, who subscribes matters, so several draws are pooled."""
        draws = min(1 + ENOUGH_CONTACTS // self.zone.plan.contacts, _MOST_DRAWS)
        draws = draws if self.parameters.share < 1 else 1
        effort = self._affordable_share() / draws
        found, busy_time, chances, present = [], 0.0, [], []
        for _ in range(draws):
            reach = self.draw(state)
            found.append(self.find(reach, math.ceil(effort * _PAIRS)))
            busy_time += reach.transfers.busy_time / draws
            times, visits = self._probes(reach.subscribes, effort * _PROBES)
            chances.append(reach.chances(times, visits, visits))
            if self.parameters.eager:
                present.append(first_instances(reach, self.rng)[visits] <= times)
        availability, holdings = _holdings(self.parameters, reach.ages, np.concatenate(chances))
        if self.parameters.eager:
            availability = float(np.concatenate(present).mean())
        queues = self.queues(_State(*np.mean(found, axis=0)))
        return Prediction(availability, busy_time / self._stays().sum(), queues, holdings)

    def _stays(self) -> Floats:
        """How much of each visit lies in the window."""
        visits = self.zone.visits
        return np.clip(visits.leave, *self.window) - np.clip(visits.enter, *self.window)

    def _affordable_share(self) -> float:
        """Fewer probes where each may reach thousands of visits, and so says more on its own."""
        encounters, lifetime = self.encounters, self.parameters.lifetime
        sources = self.parameters.share * (encounters.nodes + encounters.entry_rate * lifetime)
        return float(np.clip(_MOST_SOURCES / (sources * _PROBES), 0.05, 1))

    def _probes(self, subscribes: Bools, count: float) -> tuple[Floats, Ints]:
        """Times and visits, one from each equal stretch of the subscribers' time in the window."""
        stays = self._stays()
        ends = np.cumsum(stays * subscribes)
        count = math.ceil(count * ends[-1] / (stays.sum() * self.parameters.share))
        marks = ends[-1] * (np.arange(count) + self.rng.random(count)) / count
        visits = np.searchsorted(ends, marks)
        leave = np.minimum(self.zone.visits.leave[visits], self.window[1])
        return leave - (ends[visits] - marks), visits


def _holdings(parameters: Parameters, ages: Floats, chances: Floats) -> tuple[float, Holdings]:
    """The share of probes that hold anything, and what they hold."""
    from scipy.special import gammainc, gammaincc

    if not chances.any():
        return 0.0, NOTHING_HELD
    newer = newer_held(parameters, ages, chances)
    # An observation stays while fewer newer ones are held than the instance has room for.
    kept = chances * gammaincc(parameters.capacity, newer)
    held, room = newer[:, -1], parameters.capacity
    # The mean of min(room, K) for a Poisson count K.
    stored = held * gammaincc(room, held) + room * gammainc(room + 1, held)
    holdings = Holdings(
        parameters.subscribed * float(stored.mean()),
        poisson_staleness(ages, newer),
        ages,
        kept.mean(axis=0),
    )
    return float(-np.expm1(-held).mean()), holdings
