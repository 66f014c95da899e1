"""How long a method's rounds take on a scenario's links, and what sets their pace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from emulator.arrays import Floats
from emulator.links.table import LinkTable
from emulator.methods.costs import Costs
from emulator.networks.graph import Graph
from emulator.results.summary import Values
from emulator.tasks.base import Setup
from emulator.theory.airtime import Flow, Load
from emulator.theory.confidence import Span
from emulator.theory.seconds import (
    ALL_LINKS,
    Pattern,
    Seconds,
    Steps,
    predict_seconds,
    time_limits,
)
from emulator.theory.stretches import Spell, spells

_STEADY_ROUNDS = 200
"""The number of rounds over which a steady round length is measured."""
_SAMPLED_ROUNDS = 64
"""How many rounds to sample of a schedule that never repeats."""


@dataclass(eq=False)
class Timing:
    setup: Setup
    costs: Costs
    period: float
    """The length of a round, if it is set."""
    resends: bool
    rounds_interval: Callable[[int], Span | None] | None = None
    """`Method.rounds_interval`, if the run lasts until the nodes agree."""

    def __post_init__(self) -> None:
        self._found: dict[int, Seconds | None] = {}

    def predict(self, rounds: int | None, gains: Values | None = None) -> Values:
        """The keys of `predicted` for so many rounds. `gains` has causes other than delays."""
        if rounds is None or (self.period and not self.rounds_interval):
            return {"rounds": rounds, "time_s": rounds and rounds * self.period}
        steady = Seconds(rounds * self.period, None, partial(np.multiply, self.period))
        seconds = steady if self.period else self.seconds(rounds)
        times = {
            "time_s": seconds and seconds.time,
            "time_interval_s": seconds and self._interval(seconds, rounds),
        }
        causes = {} if self.period else ranked_causes(self._gains() | (gains or {}))
        return {"rounds": rounds, **times, **causes}

    def time_of(self, rounds: int) -> float | None:
        if self.period:
            return rounds * self.period
        return seconds.time if (seconds := self.seconds(rounds)) else None

    def seconds(self, rounds: int) -> Seconds | None:
        """How long these rounds take, if anything takes time and theory can tell."""
        if rounds not in self._found:
            self._found[rounds] = self._network and self._on(
                *self._network, rounds, self.costs.steps
            )
        return self._found[rounds]

    def round_length(
        self, links: LinkTable, up: Floats | float = 1, steps: Steps | None = None
    ) -> float | None:
        """The steady length of a round on other links, if theory can tell.

        A node waits for a link that is not `up` like for any other, but it takes no airtime.
        """
        steps = steps or self.costs.steps._replace(until=np.inf)
        rounds = _STEADY_ROUNDS + -_STEADY_ROUNDS % steps.every
        if not (seconds := self._on(self.setup.graph, links, rounds, steps)):
            return None
        length = seconds.time / rounds
        if not (links.medium and self.flows and np.min(up) < 1):
            return length
        graph, links = self.setup.graph, self.resent(links)
        whole = Load(graph, links, self.flows).busiest
        left = Load(graph, links, [flow.on(graph, up) for flow in self.flows]).busiest
        without_air = replace(links, medium=None)
        return max(length - whole + left, self.round_length(without_air, 1, steps) or 0)

    def under_faults(self, rounds: int) -> float | None:
        setup, script = self.setup, self.setup.faults
        if self.period or not script or not script.paces(setup.links).any():
            return self.time_of(rounds)
        found = self.spells(rounds)
        return None if found is None else _lasting(found)

    def spells(self, rounds: int) -> list[Spell] | None:
        """Split the first rounds into spells of constant faults, if their lengths are known."""
        setup, script = self.setup, self.setup.faults
        if not script:
            time = self.time_of(rounds)
            return [Spell(rounds, time / max(rounds, 1), setup.links, 1)] if time else None
        if setup.links.medium and not self.period:
            script = script.only(script.paces(setup.links))
        given, working = (setup.graph, setup.links, script), min(self.costs.steps.until, rounds)
        if self.period:
            return spells(*given, range(rounds), 0, lambda *_: self.period)
        if (first := spells(*given, range(int(working)), 0, self.round_length)) is None:
            return None
        only_mixing = partial(self.round_length, steps=Steps(0))
        rest = spells(*given, range(int(working), rounds), _lasting(first), only_mixing)
        return None if rest is None else first + rest

    @cached_property
    def flows(self) -> Sequence[Flow]:
        """What a round sends without faults. Empty if theory cannot tell."""
        graph, topology, costs = self.setup.graph, self.setup.topology, self.costs
        if costs.flows or self.period or not costs.regular:
            return costs.flows
        used = np.ones(len(graph.senders))
        if schedule := topology.schedule:
            rounds = schedule.cycle or _SAMPLED_ROUNDS
            keys = np.concatenate([schedule.active(done + 1) for done in range(rounds)])
            used = np.bincount(graph.link_keys.searchsorted(keys), minlength=len(used)) / rounds
        copies = np.maximum(np.bincount(graph.senders, used), 1)[graph.senders]
        return [
            Flow(used, costs.bits, copies) if costs.broadcasts else Flow(used / copies, costs.bits)
        ]

    def resent(self, links: LinkTable) -> LinkTable:
        """The links as they cost time: without their loss, if the method never resends."""
        none = np.broadcast_to(0.0, links.loss.shape)
        return links if self.resends else replace(links, loss=none)

    def _on(self, graph: Graph, links: LinkTable, rounds: int, steps: Steps) -> Seconds | None:
        if not self.costs.regular:
            return None
        if self.costs.seconds:
            return self.costs.seconds(links, rounds, steps)
        if graph is not self.setup.graph and self._pattern != ALL_LINKS:
            self.setup.notes.append(
                "On a testbed's own links, seconds are predicted only if nodes send to all their"
                " neighbours in every round."
            )
            return None
        links, seed = self.resent(links), self.setup.scenario.seed
        return predict_seconds(graph, links, self.costs.bits, rounds, seed, steps, self._pattern)

    def _interval(self, seconds: Seconds, rounds: int) -> tuple[float, float] | None:
        """The interval of the predicted time: the links' noise, widened by that of the rounds."""
        if not (self.rounds_interval and rounds):
            return seconds.interval
        if not (span := self.rounds_interval(rounds)):
            self.setup.notes.append(
                "The rounds depend on chance, and sampling them would take too long here, so the"
                " predicted time has no interval."
            )
            return None
        low, middle, high = seconds.at([min(span[0], rounds), rounds, max(span[1], rounds)])
        return seconds.widened(middle - low, high - middle).interval

    @property
    def _pattern(self) -> Pattern:
        return Pattern(self.setup.topology.schedule, to_one=not self.costs.broadcasts)

    def _gains(self) -> dict[str, float]:
        """The share of time that removing each cause of delay would save, from four mean rounds."""
        links, graph = self.setup.links, self.setup.graph
        if not self.costs.regular:
            return {}
        tries = 1 / (1 - links.loss) if self.resends and links.loss.any() else 1
        none = np.broadcast_to(0.0, links.loss.shape)
        latency, bandwidth = links.latency * (2 * tries - 1), links.bandwidth / tries
        mean = replace(links, latency=latency, bandwidth=bandwidth, jitter=none, loss=none)
        steps = Steps(self.costs.steps.charged / self.costs.steps.every)
        if own := self.costs.seconds:
            return time_limits(mean, lambda on: own(on, 4, steps).time)
        given = self.costs.bits, 4, 0, steps, self._pattern
        return time_limits(mean, lambda on: predict_seconds(graph, on, *given).time)

    @cached_property
    def _network(self) -> tuple[Graph, LinkTable] | None:
        """The graph and links that set the pace: the stated ones, or else a testbed's real ones."""
        setup, runtime = self.setup, self.setup.scenario.runtime
        if replace(setup.links, processor_factor=np.zeros(0)).shaped:
            if setup.links.measures_compute:
                setup.notes.append(
                    "Predicted seconds leave out the compute time, which is measured."
                )
            return setup.graph, setup.links
        if runtime.backend != "testbed" or not runtime.inventory or setup.links.shaped:
            return None
        from emulator.testbed.calibration import measured_timing

        devices = runtime.inventory, runtime.exclude
        return measured_timing(*devices, setup.graph, self.costs.bits, setup.notes)


def _lasting(found: list[Spell]) -> float:
    return sum(spell.rounds * spell.round_length for spell in found)


def ranked_causes(gains: Values) -> Values:
    """The summary's `gains`, largest first, and `limited_by`, the cause with the largest."""
    causes = sorted(gains, key=lambda cause: gains[cause] or 0, reverse=True)
    return {"limited_by": next(iter(causes), None), "gains": {key: gains[key] for key in causes}}
