"""Steps a round protocol on one host."""

import time
from dataclasses import dataclass

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.links.faults import Faults
from emulator.links.timing import IncomingLinks
from emulator.protocols.rounds import Inbox, Nodes, RoundProtocol
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Engine


@dataclass(frozen=True)
class Audience:
    """Hosts that need the same rows, so that one frame serves them all."""

    hosts: list[int]
    rows: Ints | slice


class RoundEngine(Engine):
    """A step is `broadcast`, then filling the `room_for` each peer, then `finish`.

    Heard values and clocks have the host's own rows first, and then each peer's.
    """

    def __init__(self, assignment: Assignment) -> None:
        super().__init__()
        layout, settings = assignment.layout, assignment.settings
        self._rows = len(layout.ids)
        self._remote_links = layout.neighbour_hosts != assignment.host
        self._remote_link_count = int(self._remote_links.sum())
        senders, self._rows_of_peer = _heard_rows(assignment)
        self._nodes = Nodes(
            ids=layout.ids,
            degrees=layout.degrees,
            senders=senders,
            sender_ids=layout.neighbours,
            sender_degrees=layout.neighbour_degrees,
            places=layout.places,
            network_size=settings.network_size,
            seed=settings.seed,
            data=assignment.data,
        )
        self.audiences = _audiences(assignment, self._nodes.receivers)
        self.protocol: RoundProtocol = settings.protocol_class(self._nodes, **settings.parameters)
        self._heard_count = max((rows.stop for rows in self._rows_of_peer.values()), default=0)
        self._heard = np.empty((0, 0))
        self._clocks = np.zeros(self._heard_count or self._rows)
        self._first_links = np.cumsum(layout.degrees) - layout.degrees
        self._links = None
        if settings.shaped or assignment.links.random:
            self._links = IncomingLinks(
                assignment.links,
                layout.link_ids,
                layout.places,
                layout.neighbour_degrees,
                settings.seed,
            )
        self._table = assignment.links
        self._faults: Faults | None = None
        self._severed: Bools | None = None
        if assignment.faults:
            near = layout.ids[self._nodes.receivers]
            self._faults = Faults(assignment.faults, near, layout.neighbours, settings.seed)
            self.crashed = np.zeros(self._rows, bool)
        self._measures_compute = assignment.links.measures_compute
        self._processor_time = 0.0

    def advance(self) -> None:
        self.broadcast()
        self.finish()

    def broadcast(self) -> tuple[Floats, Floats | None]:
        """The row that each node sends, and its clock if links have deadlines."""
        started = self._processor_clock()
        values = self.protocol.send(self.step + 1)
        self._processor_time = self._processor_clock() - started
        if values.ndim != 2 or len(values) != self._rows:
            raise ValueError(
                f"send() must return a row for each of {self._rows} nodes, not shape {values.shape}"
            )
        values = values.astype(float, copy=False)
        if not self._heard_count:
            # A protocol may change what it sent while it still reads what it heard.
            self._heard = values.copy() if values.flags.writeable else values
        else:
            if self._heard.shape[1] != values.shape[1]:
                self._heard = np.empty((self._heard_count, values.shape[1]))
            self._heard[: self._rows] = values
        return values, self._clocks[: self._rows] if self._links else None

    def room_for(self, peer: int) -> tuple[Floats, Floats]:
        """Where a peer's values go, row after row, and its clocks."""
        rows = self._rows_of_peer[peer]
        return self._heard[rows].reshape(-1), self._clocks[rows]

    def finish(self) -> None:
        if self._faults:
            self._read_faults(self._faults)
        self.step += 1
        sent = arrived = self.protocol.chosen_links(self.step)
        size = self._heard.shape[1] * 8
        if self._links:
            clocks = self._clocks[self._nodes.senders]
            arrivals, arrived = self._links.deliver(
                self.step, clocks, size * 8, self.protocol.resends, sent
            )
        if (severed := self._severed) is not None:
            sent, arrived = (~severed if m is None else m & ~severed for m in (sent, arrived))
        self._count(sent, size)
        started = self._processor_clock()
        self.protocol.receive(self.step, Inbox(self._heard, arrived, severed))
        self._processor_time += self._processor_clock() - started
        if self._links:
            self._move_clocks(self._links, arrivals)

    def _read_faults(self, faults: Faults) -> None:
        """A link is read at the later of its ends' clocks, which both know, so that they agree."""
        own, senders = self._clocks[: self._rows], self._clocks[self._nodes.senders]
        severed = faults.severed(np.maximum(own[self._nodes.receivers], senders), self.step)
        if self._severed is None or not np.array_equal(severed, self._severed):
            self._severed = severed if severed.any() else None
        self.crashed = faults.crashed(own, self.step)
        if self._links:
            self._links.retune(faults.speeds(self._table, senders, self.step))

    def estimates(self) -> Floats:
        estimates = self.protocol.estimates()
        return estimates.astype(float, copy=estimates.flags.writeable).reshape(self._rows, -1)

    def figures(self, estimates: Floats) -> dict[str, Array]:
        return self.protocol.assess(estimates)

    def _move_clocks(self, links: IncomingLinks, arrivals: Floats) -> None:
        clocks = self._clocks[: self._rows]
        if len(arrivals):
            np.maximum(clocks, np.maximum.reduceat(arrivals, self._first_links), out=clocks)
        clocks += links.table.compute
        if self._measures_compute:
            clocks += links.table.processor_factor * (self._processor_time / self._rows)
        self.time = float(clocks.max())

    def _processor_clock(self) -> float:
        return time.thread_time() if self._measures_compute else 0.0

    def _count(self, sent: Bools | None, size: int) -> None:
        messages, remote = len(self._remote_links), self._remote_link_count
        if sent is not None:
            messages, remote = int(sent.sum()), int((sent & self._remote_links).sum())
        self.counters.messages += messages
        self.counters.bytes += messages * size
        self.counters.grpc_messages += remote


def _heard_rows(assignment: Assignment) -> tuple[Ints, dict[int, slice]]:
    """For each link the heard row that it reads, and for each peer the rows that it fills."""
    layout = assignment.layout
    if assignment.hosts == 1:
        return layout.neighbours, {}
    senders = np.searchsorted(layout.ids, layout.neighbours)
    rows_of_peer, filled = {}, len(layout.ids)
    for peer in assignment.peers:
        links = layout.neighbour_hosts == peer
        ids, positions = np.unique(layout.neighbours[links], return_inverse=True)
        senders[links] = filled + positions
        rows_of_peer[peer] = slice(filled, filled + len(ids))
        filled += len(ids)
    return senders, rows_of_peer


def _audiences(assignment: Assignment, receivers: Ints) -> list[Audience]:
    """Links run both ways, so a peer needs the rows that hear from it."""
    audiences: dict[bytes, Audience] = {}
    for peer in assignment.peers:
        rows = np.flatnonzero(np.bincount(receivers[assignment.layout.neighbour_hosts == peer]))
        selection = slice(None) if len(rows) == len(assignment.layout.ids) else rows
        audiences.setdefault(rows.tobytes(), Audience([], selection)).hosts.append(peer)
    return list(audiences.values())
