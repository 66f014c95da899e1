"""Channels say when a message arrives: for all links of a round, or for one message at a time.

A node's copies pass its uplink one after another, and each link first in, first out; the slower of
the two decides when the last bit leaves. Latency comes on top, and so takes nothing from the rate.
A lost attempt costs its time on the wire, and a round trip until the sender notices.
A downlink is a queue at the receiver, which serves messages in the order of their first bits.
On a shared medium this is the soonest that a message can arrive, and the air may hold it up.
"""

import math
from array import array
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.links.medium import Airtime, Medium
from emulator.links.table import LinkTable
from emulator.links.tcp import transfer
from emulator.randomness import KeyedUniform

LEAST_DELAY = 1e-6
"""The least delay of any message, in seconds, so that events have one order."""


class Broadcast(NamedTuple):
    """One round's messages on the links into a host's nodes. Arrays have an entry a link."""

    links: Ints | slice
    """Which of the host's links these are."""
    table: LinkTable
    """The links' settings in this round."""
    starts: Floats
    """When the sender's first copy may leave."""
    places: Ints
    """How many copies leave before this one."""
    bits: Floats | float
    sent: Bools | None
    """Whether the link carries a copy. None means that all do."""
    receivers: Ints
    """The row of the host's node that the link reaches. They ascend."""


class Delivery(NamedTuple):
    arrivals: Floats
    """Per link: when its message arrives, or is known to be lost."""
    failures: Floats | None
    """Per link: how many attempts were lost. None on links without loss."""
    delays: Floats
    """Per link: how long after its last bit has left."""


class LinkNoise:
    """Jitter, stalls and loss of many links at once, keyed by link and draw."""

    def __init__(self, link_ids: Ints, seed: int, table: LinkTable) -> None:
        self._jitter = KeyedUniform(seed, "jitter", link_ids) if table.jitter.any() else None
        self._loss = KeyedUniform(seed, "loss", link_ids) if table.loss.any() else None
        self._stalls = KeyedUniform(seed, "stalls", link_ids) if table.drops_packets else None

    def delays(self, table: LinkTable, draw: int, links: Ints | slice = slice(None)) -> Floats:
        if self._jitter is None:
            return table.latency
        return table.latency - table.jitter * (1 + np.log(self._jitter.at(draw, links)))

    def stalls(
        self, table: LinkTable, bits: Floats | float, draw: int, links: Ints | slice
    ) -> Floats:
        """How long TCP waits for packets that were lost at the end of a message."""
        assert self._stalls
        _, risk, stall = table.transfer(bits)
        return stall * (self._stalls.at(draw, links) < risk)

    def failures(
        self, table: LinkTable, draw: int, links: Ints | slice = slice(None)
    ) -> Floats | None:
        """How many attempts are lost before one gets through, or None on links without loss."""
        if self._loss is None:
            return None
        with np.errstate(divide="ignore"):
            return np.floor(np.log(self._loss.at(draw, links)) / np.log(table.loss))


class SeparateLinks:
    """Times a round's messages on one host. Links contend only for uplinks and downlinks.

    A broadcast crosses the wire once, with its sender's clock. The sending host knows when the
    copies may leave, and each receiving host works out when they arrive.
    """

    checkpointed = ("_uplink_free", "_downlink_free")
    checkpointed_links = ("_link_free",)

    def __init__(self, table: LinkTable, link_ids: Ints, seed: int, resends: bool) -> None:
        self._noise = LinkNoise(link_ids, seed, table)
        self._uplink, self._resends = table.uplink, resends
        self._link_free = self._on_link = np.zeros(len(link_ids))
        self._sized: tuple[LinkTable, float] | None = None
        """The table and size for which `_on_link` is cached. They seldom change between rounds."""
        self._uplink_free, self._downlink_free = np.zeros((2, len(table.compute)))

    def reserve(self, clocks: Floats, bits: Floats) -> Floats:
        """When each of the host's nodes, ready at its clock, can begin to send so many bits."""
        starts = np.maximum(clocks, self._uplink_free)
        self._uplink_free = starts + bits / self._uplink
        return starts

    def transmit(self, step: int, broadcast: Broadcast) -> Delivery:
        links, table, left, _, bits, sent, _ = broadcast
        delays = self._noise.delays(table, step, links)
        if table.drops_packets:
            delays = delays + self._noise.stalls(table, bits, step, links)
        failures = self._noise.failures(table, step, links)
        repeats = failures if self._resends else None
        if repeats is not None:
            delays = delays + 2 * repeats * table.latency
        if table.limited:
            left = self._last_bits_leave(broadcast, repeats)
        arrivals = left + delays
        if math.isfinite(table.downlink):
            self._pass_downlinks(broadcast, arrivals)
        return Delivery(arrivals if sent is None else np.where(sent, arrivals, 0), failures, delays)

    def _last_bits_leave(self, broadcast: Broadcast, repeats: Floats | None) -> Floats:
        links, table, starts, places, bits, sent, _ = broadcast
        if isinstance(bits, np.ndarray) or self._sized != (table, bits):
            self._sized = None if isinstance(bits, np.ndarray) else (table, bits)
            self._on_link = table.transfer(bits).sending
        on_link, on_uplink = self._on_link, bits / table.uplink
        free = self._link_free[links]
        if math.isinf(table.uplink):
            left = np.maximum(starts, free)
            left += on_link
        else:
            starts = starts + places * on_uplink
            left = np.maximum(np.maximum(starts, free) + on_link, starts + on_uplink)
        if repeats is not None:
            left += repeats * np.maximum(on_link, on_uplink)
        self._link_free[links] = left if sent is None else np.where(sent, left, free)
        return left

    def _pass_downlinks(self, broadcast: Broadcast, arrivals: Floats) -> None:
        """Put off each arrival until its receiver's downlink has served the message."""
        _, table, _, _, bits, sent, receivers = broadcast
        first_bits = arrivals - np.maximum(self._on_link, bits / table.uplink)
        queue = np.arange(len(arrivals)) if sent is None else np.flatnonzero(sent)
        queue = queue[np.lexsort((first_bits[queue], receivers[queue]))]
        rows = receivers[queue]
        takes = np.broadcast_to(bits, arrivals.shape)[queue] / table.downlink
        ends = service_ends(rows, np.maximum(first_bits[queue], self._downlink_free[rows]), takes)
        np.maximum.at(self._downlink_free, rows, ends)
        arrivals[queue] = np.maximum(arrivals[queue], ends)


def service_ends(queues: Ints, ready: Floats, takes: Floats) -> Floats:
    """The end time of each job in first-in, first-out queues. Jobs come grouped by queue.

    Each pass doubles how many earlier jobs are counted in. Unlike a running sum over all queues,
    this rounds alike whichever other queues the host holds.
    """
    ends, takes, span = ready + takes, takes.copy(), 1
    while len(ahead := np.flatnonzero(queues[span:] == queues[:-span])):
        behind = ahead + span
        ends[behind] = np.maximum(ends[behind], ends[ahead] + takes[behind])
        takes[behind] += takes[ahead]
        span *= 2
    return ends


class OutgoingLinks:
    """The links out of one node, for event protocols. Plain floats: NumPy is slow on just one."""

    __slots__ = (
        "_downlink",
        "_last_arrival",
        "_link_free",
        "_random",
        "_settings",
        "_uplink",
        "_uplink_free",
        "failures",
        "first_bits",
    )
    checkpointed = ("_random", "_uplink_free", "_link_free", "_last_arrival", "first_bits")

    def __init__(self, table: LinkTable, random: Random) -> None:
        self.retune(table)
        self._uplink, self._downlink = table.uplink, table.downlink
        self._random = random
        self._uplink_free = 0.0
        self.failures = 0
        """How many attempts of the latest message were lost."""
        self._link_free = array("d", [0]) * len(self._settings)
        self._last_arrival = array("d", [0]) * len(self._settings)
        self.first_bits = array("d", [0]) * len(self._settings) * math.isfinite(table.downlink)
        """Per link, if there is a downlink: when the latest message begins to flow into it."""

    def retune(self, table: LinkTable) -> None:
        """Use other latencies and bandwidths from now on."""
        columns = table.latency, table.jitter, table.bandwidth, table.loss, table.packet_loss
        self._settings = list(map(_shared, zip(*(each.tolist() for each in columns), strict=True)))

    def deliver(self, link: int, clock: float, bits: float) -> float:
        """The time of arrival of a message that is handed over now, if the downlink is idle."""
        # This runs for every message, and a comparison takes a third of the time of max().
        latency, jitter, bandwidth, loss, packet_loss = self._settings[link]
        on_link, on_uplink, delay = bits / bandwidth, bits / self._uplink, latency
        if jitter:
            delay = latency - jitter + jitter * self._random.expovariate(1)
        if packet_loss:
            on_link, risk, stall = _transfer(bits, latency, bandwidth, packet_loss)
            delay += stall * (self._random.random() < risk)
        start = clock if clock > self._uplink_free else self._uplink_free
        self._uplink_free = left_uplink = start + on_uplink
        link_free = self._link_free[link]
        sent = (start if start > link_free else link_free) + on_link
        if sent < left_uplink:
            sent = left_uplink
        self.failures = 0
        if loss:
            self.failures = failures = math.floor(math.log(1 - self._random.random(), loss))
            sent += failures * max(on_link, on_uplink)
            delay += 2 * failures * latency
        self._link_free[link] = sent
        arrival = sent + (delay if delay > LEAST_DELAY else LEAST_DELAY)
        if arrival < self._last_arrival[link]:
            arrival = self._last_arrival[link]
        self._last_arrival[link] = arrival
        if not self.first_bits:
            return arrival
        # Rounding must not undercut the lookahead, nor jitter reorder a link's messages.
        soonest = max(clock + max(latency - jitter, LEAST_DELAY), self.first_bits[link])
        self.first_bits[link] = first_bit = max(arrival - max(on_link, on_uplink), soonest)
        return max(arrival, first_bit + bits / self._downlink)

    def on_air(self, link: int, bits: float) -> float:
        """For how long the latest message, which had this size, was being sent."""
        _, _, bandwidth, _, packet_loss = self._settings[link]
        return (1 + self.failures) * bits / bandwidth / (1 - packet_loss)


class RadioLinks(OutgoingLinks):
    """The links out of one node on a shared medium."""

    __slots__ = ("_lookahead", "_medium", "request")
    checkpointed = OutgoingLinks.checkpointed

    def __init__(self, table: LinkTable, random: Random, lookahead: float) -> None:
        super().__init__(table, random)
        assert table.medium
        self._medium, self._lookahead = table.medium, lookahead
        self.request: tuple[float, ...] = ()
        """The latest message's ready time, its delay once it has left, and its airtime."""

    def deliver(self, link: int, clock: float, bits: float) -> float:
        """The time of arrival of a message that is handed over now, if the air is idle."""
        arrival = super().deliver(link, clock, bits)
        _, _, bandwidth, _, packet_loss = self._settings[link]
        airtime = _airtime(self._medium, bits, bandwidth, (1 + self.failures) / (1 - packet_loss))
        delay = arrival - self._link_free[link]
        self.request = clock, delay, *airtime
        soonest = clock + self._lookahead + self._lookahead
        return max(arrival, clock + airtime.busy + delay, soonest)


class PlainLinks:
    """Links with one constant delay. They keep no queues, so all nodes can share one object."""

    failures = 0
    checkpointed = ()

    def __init__(self, table: LinkTable) -> None:
        self._delay = least_delay(table)

    @staticmethod
    def suit(table: LinkTable) -> bool:
        queues = table.limited or table.random or table.computes
        return not queues and len(np.unique(table.latency)) == 1

    def deliver(self, link: int, clock: float, bits: float) -> float:
        return clock + self._delay


@lru_cache(maxsize=256)
def _shared(settings: tuple[float, ...]) -> tuple[float, ...]:
    """Intern a link's settings, so that equal links share one tuple in the processor's cache."""
    return settings


@lru_cache(maxsize=4096)
def _transfer(*given: float) -> tuple[float, ...]:
    return tuple(map(float, transfer(*given)))


@lru_cache(maxsize=4096)
def _airtime(medium: Medium, *given: float) -> Airtime:
    return Airtime(*map(float, medium.airtime(*given)))


def least_delay(table: LinkTable) -> float:
    """The least delay between an event and its effect on another host: the lookahead.

    On a shared medium a message is two events: it asks for the air, and is then told its arrival.
    """
    least = table.latency - table.jitter
    if table.medium:
        least = (least + table.airtime(0, 1).busy) / 2
    return max(float(np.min(least, initial=np.inf)), LEAST_DELAY)
