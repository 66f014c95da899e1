"""The list of contacts that every trace, movement file and mobility model becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.intervals import unite
from emulator.networks.contacts.motion import Motion
from emulator.networks.contacts.visits import Visits
from emulator.networks.graph import Graph, adjacency_from_edges

MOST_CONTACTS = 20_000_000


@dataclass(frozen=True, eq=False)
class ContactPlan:
    """Contact k joins nodes first[k] < second[k] from start[k] to end[k], in seconds from 0.

    Contacts are sorted by (start, first, second), and those of one pair never touch. A trace may
    hold contacts of length zero.
    """

    names: Sequence[int | str]
    """The user's id of each node."""
    start: Floats
    end: Floats
    first: Ints
    second: Ints
    duration: float
    motion: Motion | None = None
    presence: Visits | None = None
    """When each node exists, if nodes arrive and leave."""
    began: float = 0
    """The time on the file's own clock that becomes time 0."""
    communities: Ints | None = None
    """Each node's index into `community_names`."""
    community_names: Sequence[str] = ()
    notes: tuple[str, ...] = ()
    """What the user should know about how the source was read."""

    @classmethod
    def from_intervals(
        cls,
        names: Sequence[int | str],
        start: Floats,
        end: Floats,
        first: Ints,
        second: Ints,
        duration: float,
    ) -> Self:
        """Build a plan from intervals in any order and direction, joining those that touch."""
        pair = np.minimum(first, second).astype(np.int64) * len(names) + np.maximum(first, second)
        distinct = first != second
        pair, start, end = unite(pair[distinct], start[distinct], end[distinct])
        order = np.argsort(start, kind="stable")
        first, second = np.divmod(pair[order], len(names))
        return cls(names, start[order], end[order], first, second, duration)

    @property
    def nodes(self) -> int:
        return len(self.names)

    @property
    def contacts(self) -> int:
        return len(self.start)

    @property
    def node_time(self) -> float:
        """The sum over all nodes of the time that they exist."""
        return self.presence.node_time if self.presence else self.nodes * self.duration

    @cached_property
    def graph(self) -> Graph:
        """The graph with an edge for each pair that ever meets."""
        return Graph(
            adjacency_from_edges(self.nodes, self.first, self.second),
            self.names,
            communities=self.communities,
            community_names=self.community_names,
            positions=self.motion.positions_at(0.0) if self.motion and not self.presence else None,
            notes=self.notes,
        )

    def select(self, contacts: Ints | Bools) -> Self:
        """The same nodes with only these contacts."""
        return replace(
            self,
            start=self.start[contacts],
            end=self.end[contacts],
            first=self.first[contacts],
            second=self.second[contacts],
        )

    def until(self, time: float) -> Self:
        """The plan cut off at this time, unless it ends sooner."""
        if time >= self.duration:
            return self
        early = self.select(self.start < time)
        motion = self.motion.until(time) if self.motion else None
        early = replace(early, end=np.minimum(early.end, time), duration=time, motion=motion)
        return early.attended(self.presence) if self.presence else early

    def attended(self, presence: Visits) -> Self:
        """A copy whose nodes exist only during these visits."""
        leave = np.minimum(presence.leave, self.duration)
        presence = replace(presence, leave=leave).select(presence.enter <= leave)
        whole = (presence.enter == 0) & (presence.leave == self.duration)
        return replace(self, presence=None if whole.sum() == self.nodes else presence)
