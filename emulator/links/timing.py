"""When a message arrives: the link model, for one message or for all links of a round.

A node's copies pass its uplink one after another, and each link first in, first out; the slower of
the two decides when the last bit leaves. Latency comes on top, and so takes nothing from the rate.
A lost attempt costs its time on the wire, and a round trip until the sender notices.
"""

import math
from array import array
from functools import lru_cache
from random import Random

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.links.table import LinkTable
from emulator.randomness import KeyedUniform

LEAST_DELAY = 1e-6
"""No event follows its cause on another node sooner than this, so events have one order."""


class LinkNoise:
    """Jitter and loss of many links at once, keyed by link and draw."""

    def __init__(self, table: LinkTable, link_ids: Ints, seed: int) -> None:
        self.table = table
        self._jitter = KeyedUniform(seed, "jitter", link_ids) if table.jitter.any() else None
        self._loss = KeyedUniform(seed, "loss", link_ids) if table.loss.any() else None

    def delays(self, draw: int) -> Floats:
        if self._jitter is None:
            return self.table.latency
        return self.table.latency - self.table.jitter * (1 + np.log(self._jitter.at(draw)))

    def failures(self, draw: int) -> Floats | None:
        """How many attempts are lost before one gets through, or None on links without loss."""
        if self._loss is None:
            return None
        with np.errstate(divide="ignore"):
            return np.floor(np.log(self._loss.at(draw)) / np.log(self.table.loss))


class IncomingLinks:
    """The links into a host's nodes, for round protocols.

    A broadcast crosses the wire once, with its sender's clock. The receiving host works out each
    link's arrival, and can do so alone because a sender's queues depend on that clock only.
    """

    def __init__(
        self, table: LinkTable, link_ids: Ints, places: Ints, sender_degrees: Ints, seed: int
    ) -> None:
        self._noise = LinkNoise(table, link_ids, seed)
        self.retune(table)
        self._places = places
        self._sender_degrees = sender_degrees
        self._link_free = np.zeros(len(link_ids))
        self._uplink_free = np.zeros(len(link_ids))

    def retune(self, table: LinkTable) -> None:
        """Use other latencies and bandwidths from now on."""
        self.table = self._noise.table = table
        self._limited = table.limited

    def deliver(
        self, step: int, clocks: Floats, bits: int, resend: bool, chosen: Bools | None
    ) -> tuple[Floats, Bools | None]:
        """Per link, from its sender's clock: the time of arrival, and whether anything arrives."""
        delays = self._noise.delays(step)
        failures = self._noise.failures(step)
        arrived = chosen
        if failures is not None and resend:
            delays = delays + 2 * failures * self.table.latency
        elif failures is not None:
            arrived = failures == 0 if chosen is None else chosen & (failures == 0)
            failures = None
        sent = self._transmit(clocks, bits, failures, chosen) if self._limited else clocks
        return sent + delays if chosen is None else np.where(chosen, sent + delays, 0), arrived

    def _transmit(
        self, clocks: Floats, bits: int, failures: Floats | None, chosen: Bools | None
    ) -> Floats:
        on_link, on_uplink = bits / self.table.bandwidth, bits / self.table.uplink
        if on_uplink:
            places, copies = (self._places, self._sender_degrees) if chosen is None else (0, 1)
            start = np.maximum(clocks, self._uplink_free)
            self._uplink_free = start + copies * on_uplink
            clocks = start + places * on_uplink
        sent = np.maximum(clocks, self._link_free) + on_link
        if on_uplink:
            np.maximum(sent, clocks + on_uplink, out=sent)
        if failures is not None:
            sent += failures * np.maximum(on_link, on_uplink)
        self._link_free = sent if chosen is None else np.where(chosen, sent, self._link_free)
        return sent


class OutgoingLinks:
    """The links out of one node, for event protocols. Plain floats: NumPy is slow on just one."""

    __slots__ = ("_last_arrival", "_link_free", "_random", "_settings", "_uplink", "_uplink_free")

    def __init__(self, table: LinkTable, random: Random) -> None:
        self.retune(table)
        self._uplink = table.uplink
        self._random = random
        self._uplink_free = 0.0
        self._link_free = array("d", [0]) * len(self._settings)
        self._last_arrival = array("d", [0]) * len(self._settings)

    def retune(self, table: LinkTable) -> None:
        """Use other latencies and bandwidths from now on."""
        columns = table.latency, table.jitter, table.bandwidth, table.loss
        self._settings = list(map(_shared, zip(*(each.tolist() for each in columns), strict=True)))

    def deliver(self, link: int, clock: float, bits: float) -> float:
        """The time of arrival of a message that is handed over now."""
        # This runs for every message, and a comparison takes a third of the time of max().
        latency, jitter, bandwidth, loss = self._settings[link]
        on_link, on_uplink = bits / bandwidth, bits / self._uplink
        start = clock if clock > self._uplink_free else self._uplink_free
        self._uplink_free = left_uplink = start + on_uplink
        link_free = self._link_free[link]
        sent = (start if start > link_free else link_free) + on_link
        if sent < left_uplink:
            sent = left_uplink
        delay = latency
        if jitter:
            delay = latency - jitter + jitter * self._random.expovariate(1)
        if loss:
            failures = math.floor(math.log(1 - self._random.random(), loss))
            sent += failures * max(on_link, on_uplink)
            delay += 2 * failures * latency
        self._link_free[link] = sent
        arrival = sent + (delay if delay > LEAST_DELAY else LEAST_DELAY)
        if arrival > self._last_arrival[link]:
            self._last_arrival[link] = arrival
        return self._last_arrival[link]


class PlainLinks:
    """Links that all just delay alike. They keep no queues, so that all nodes can share one."""

    def __init__(self, table: LinkTable) -> None:
        self._delay = least_delay(table)

    @staticmethod
    def suit(table: LinkTable) -> bool:
        return not (table.limited or table.random) and len(np.unique(table.latency)) == 1

    def deliver(self, link: int, clock: float, bits: float) -> float:
        return clock + self._delay


@lru_cache(maxsize=256)
def _shared(settings: tuple[float, ...]) -> tuple[float, ...]:
    """One object for all links that are alike, which stays in the processor's cache."""
    return settings


def least_delay(table: LinkTable) -> float:
    """No message on these links arrives sooner after it was handed over."""
    return max(float(np.min(table.latency - table.jitter, initial=np.inf)), LEAST_DELAY)
