"""A host's links in one round: which rows it hears from each other host, and which they need."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from emulator.arrays import Ints
from emulator.runtime.assignment import Assignment, HostLinks, other_hosts


class Audience(NamedTuple):
    """Hosts that need the same rows, so that one frame serves them all."""

    hosts: list[int]
    rows: Ints | slice


@dataclass(frozen=True, eq=False)
class Wiring:
    """Maps a host's links to the rows that it hears: its own nodes' first, then each peer's."""

    links: Ints | slice
    """Which of the host's links bring a message."""
    incoming: HostLinks
    out_degrees: Ints
    senders: Ints
    """Per incoming link: the heard row that it reads."""
    rows_of_peer: dict[int, slice]
    heard_rows: int
    audiences: list[Audience]

    @classmethod
    def of(cls, assignment: Assignment, keys: Ints | None = None) -> Self:
        """The wiring of the links whose `keys` are up in the whole network, by default of all."""
        layout, host = assignment.layout, assignment.host
        links: Ints | slice = slice(None)
        incoming, leaving = layout, links
        if keys is not None:
            links, incoming, leaving = _among(layout, keys, assignment.settings.network_size)
        senders, rows_of_peer, filled = incoming.neighbours, {}, len(layout.ids)
        if assignment.hosts > 1:
            senders = np.searchsorted(layout.ids, senders)
            for peer in other_hosts(incoming.neighbour_hosts, host):
                from_peer = incoming.neighbour_hosts == peer
                ids, positions = np.unique(incoming.neighbours[from_peer], return_inverse=True)
                senders[from_peer] = filled + positions
                rows_of_peer[peer] = slice(filled, filled + len(ids))
                filled += len(ids)
        rows, hosts = layout.rows[leaving], layout.neighbour_hosts[leaving]
        audiences: dict[bytes, Audience] = {}
        for peer in other_hosts(hosts, host):
            needed = np.flatnonzero(np.bincount(rows[hosts == peer]))
            selection = slice(None) if len(needed) == len(layout.ids) else needed
            audiences.setdefault(needed.tobytes(), Audience([], selection)).hosts.append(peer)
        out_degrees = np.bincount(rows, minlength=len(layout.ids))
        return cls(
            links, incoming, out_degrees, senders, rows_of_peer, filled, [*audiences.values()]
        )


def _among(layout: HostLinks, keys: Ints, nodes: int) -> tuple[Ints, HostLinks, Ints]:
    """The host's links that are up inwards, what the protocol is told of those, and the links that
    are up outwards."""
    receivers, senders = np.divmod(keys, nodes)
    out_degrees = np.bincount(senders, minlength=nodes)
    by_sender = np.argsort(senders, kind="stable")
    places = np.empty_like(keys)
    places[by_sender] = np.arange(len(keys)) - (out_degrees.cumsum() - out_degrees).repeat(
        out_degrees
    )
    heard, links = layout.among(receivers, senders)
    incoming = HostLinks(
        ids=layout.ids,
        degrees=np.bincount(layout.rows[links], minlength=len(layout.ids)),
        link_ids=layout.link_ids[links],
        neighbours=senders[heard],
        neighbour_hosts=layout.neighbour_hosts[links],
        neighbour_degrees=out_degrees[senders[heard]],
        places=places[heard],
    )
    # Looking up in ascending order spares the processor's cache.
    return links, incoming, layout.among(senders[by_sender], receivers[by_sender])[1]
