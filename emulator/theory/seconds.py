"""Seconds that a number of rounds takes on shaped links."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from emulator.arrays import Floats
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.randomness import generator
from emulator.theory.clocks import Clocks
from emulator.theory.confidence import student_factor

_TOLERANCE = 0.004
_EXACT_WORK, _SAMPLED_WORK = 3e8, 3e7
"""How many messages the recursion may follow, without and with randomness."""
_ROUND_OVERHEAD = 3000
"""The fixed cost of a round, in messages."""
_TELLING_ROUNDS = 16
"""Enough to see what a round's time is spent on."""


@dataclass(frozen=True)
class Seconds:
    time: float
    interval: tuple[float, float] | None
    """Holds 95% of runs. Given under jitter or loss."""
    _ends: Floats = field(repr=False, compare=False)

    def at(self, rounds: ArrayLike) -> Floats:
        """The mean time at which each of these earlier rounds ends."""
        return _extend(self._ends, rounds)


@dataclass(frozen=True)
class TimeLimits:
    """The share of the time that vanishes without each cause. They need not add up to 1."""

    latency: float
    """With jitter, and the wait for a lost message."""
    bandwidth: float
    """With the shared uplink."""
    compute: float

    @property
    def main(self) -> str:
        shares: dict[str, float] = vars(self)
        return max(shares, key=shares.__getitem__)


def predict_seconds(
    graph: Graph, links: LinkTable, bits: float, rounds: int, seed: int, *, resend: bool = True
) -> Seconds:
    """When the last node ends round `rounds`, if every message has a payload of `bits`.

    Without `resend`, a lost message is noticed when it would have arrived and costs nothing.
    """
    if not resend:
        links = replace(links, loss=_zeros(links.loss))
    ends = _round_ends(graph, links, bits, rounds, seed)
    means = ends.mean(axis=1)
    time = float(_extend(means, rounds))
    return Seconds(time, _interval(ends, rounds, time) if ends.shape[1] > 1 else None, means)


def mean_delays(links: LinkTable, bits: float) -> Floats:
    """Of a single message on each link, resending included."""
    sending = bits / np.minimum(links.bandwidth, links.uplink)
    failures = links.loss / (1 - links.loss)
    return sending + links.latency + failures * (sending + 2 * links.latency)


def main_delay(graph: Graph, links: LinkTable, bits: float) -> str:
    """What a round's time is mostly spent on, apart from chance."""
    steady = replace(links, jitter=_zeros(links.jitter), loss=_zeros(links.loss))
    return time_limits(graph, steady, bits, _TELLING_ROUNDS, seed=0).main


def time_limits(graph: Graph, links: LinkTable, bits: float, rounds: int, seed: int) -> TimeLimits:
    """What the time is spent on."""

    def time(table: LinkTable, payload: float) -> float:
        return predict_seconds(graph, table, payload, rounds, seed).time

    whole = time(links, bits)

    def saved(present: object, table: LinkTable, payload: float) -> float:
        return max(0.0, 1 - time(table, payload) / whole) if present and whole else 0.0

    instant = _zeros(links.latency)
    limited = np.isfinite(links.uplink) or np.isfinite(links.bandwidth).any()
    return TimeLimits(
        latency=saved(links.latency.any(), replace(links, latency=instant, jitter=instant), bits),
        bandwidth=saved(limited, links, 0),
        compute=saved(links.compute.any(), replace(links, compute=_zeros(links.compute)), bits),
    )


def _round_ends(graph: Graph, links: LinkTable, bits: float, rounds: int, seed: int) -> Floats:
    """When rounds 0, 1, ... end, a column a sample, as far as `_extend` needs them."""
    if (step := _uniform_step(links, bits)) is not None:
        return np.array([[0.0], [step]])
    rng = generator(seed, "predicted seconds")
    messages = 2 * graph.edges
    if not links.random:
        horizon = max(64, int(_EXACT_WORK / (messages + _ROUND_OVERHEAD)))
        return _until_linear(Clocks(graph, links, bits, 1, rng), rounds, horizon)
    horizon = min(max(rounds, 1), int(np.clip(_SAMPLED_WORK / (16 * messages), 24, 2000)))
    samples = int(np.clip(_SAMPLED_WORK / (horizon * messages), 3, 200))
    clocks = Clocks(graph, links, bits, samples, rng)
    return np.array([np.zeros(samples), *(clocks.advance() for _ in range(horizon))])


def _uniform_step(links: LinkTable, bits: float) -> float | None:
    """The length of every round, if all nodes keep in step."""
    if not len(links.latency):
        return float(links.compute.max())
    settings = links.latency, links.bandwidth, links.compute
    if links.random or np.isfinite(links.uplink) or any(x.min() < x.max() for x in settings):
        return None
    return float(links.latency[0] + bits / links.bandwidth[0] + links.compute[0])


def _until_linear(clocks: Clocks, rounds: int, horizon: int) -> Floats:
    """Follow the clocks until the rest can be extrapolated within the tolerance.

    The recursion only adds and takes maxima. So if every time in it grew by between `low` and
    `high` over some span of rounds, the same holds over every later span, whatever transient or
    period is still to come.
    """
    ends = [np.zeros(1), clocks.advance()]
    done, earlier = 1, clocks.state()
    while done < rounds and 2 * done <= horizon:
        ends.extend(clocks.advance() for _ in range(min(done, rounds - done)))
        state = clocks.state()
        growth = (state - earlier) / done
        done, earlier = len(ends) - 1, state
        low, high = growth.min(), growth.max()
        doubt = (high - low) * (rounds - done) + high  # One round more, for a period's phase.
        if doubt <= _TOLERANCE * (ends[-1][0] + low * (rounds - done)):
            break
    return np.array(ends)


def _extend(ends: Floats, rounds: ArrayLike) -> Floats:
    """Look up these rounds, continuing at the pace of the second half of what is known."""
    known = len(ends) - 1
    pace = (ends[-1] - ends[known // 2]) / (known - known // 2)
    wanted = np.asarray(rounds)
    times: Floats = ends[np.minimum(wanted, known)] + pace * np.maximum(wanted - known, 0)
    return times


def _interval(ends: Floats, rounds: int, mean: float) -> tuple[float, float]:
    known, samples = len(ends) - 1, ends.shape[1]
    if rounds <= known and samples >= 100:  # Short runs are skewed, and cheap to sample.
        low, high = np.quantile(ends[rounds], [0.025, 0.975], method="weibull")
        return float(low), float(high)
    spans = max(rounds - known, 0) / (known - known // 2)
    span_variance = np.var(ends[-1] - ends[known // 2], ddof=1)
    of_a_run = np.var(ends[min(rounds, known)], ddof=1) + spans * span_variance
    of_the_mean = (of_a_run + spans**2 * span_variance) / samples
    margin = student_factor(samples) * float(np.sqrt(of_a_run + of_the_mean))
    return max(mean - margin, 0.0), mean + margin


def _zeros(like: Floats) -> Floats:
    return np.broadcast_to(0.0, like.shape)
