"""The intervals during which nodes are present, in the network or in a zone."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.intervals import expand, owned


@dataclass(frozen=True, eq=False)
class Visits:
    """Visit k keeps node[k] there from enter[k] to leave[k]. Sorted by node, then time.

    A visit under way when the plan begins or ends has enter 0, or leave equal to the duration.
    """

    node: Ints
    enter: Floats
    leave: Floats

    @classmethod
    def throughout(cls, nodes: int, duration: float) -> Self:
        return cls(np.arange(nodes), np.zeros(nodes), np.full(nodes, duration))

    def __len__(self) -> int:
        return len(self.node)

    @property
    def node_time(self) -> float:
        return float((self.leave - self.enter).sum())

    def select(self, visits: Bools | Ints) -> "Visits":
        return Visits(self.node[visits], self.enter[visits], self.leave[visits])

    def until(self, ends: Floats) -> "Visits":
        """The visits cut short at each node's own end time, such as that of its crash."""
        leave = np.minimum(self.leave, ends[self.node])
        return Visits(self.node, self.enter, leave).select(self.enter < ends[self.node])

    def during(self, node: Ints, start: Floats, end: Floats) -> tuple[Ints, Ints]:
        """Every (k, visit) such that node[k] is on that visit between start[k] and end[k]."""
        earliest = np.searchsorted(owned(self.node, self.leave), owned(node, start), "right")
        beyond = np.searchsorted(owned(self.node, self.enter), owned(node, end))
        interval, rank = expand(np.maximum(beyond - earliest, 0))
        return interval, earliest[interval] + rank


@dataclass(frozen=True, eq=False)
class Attendance:
    """Who takes part in each round, among nodes that arrive and leave.

    A node attends a round if it is there at any moment of it. The roll is closed when the last
    but one leaves, since nobody can meet any more: whoever is there then stays to the end.
    """

    visits: Visits
    nodes: int
    period: float

    def present(self, step: int) -> Bools:
        """Per node: whether it attends the round that ends after so many periods."""
        now, present = step * self.period, np.zeros(self.nodes, bool)
        present[self.visits.node[(self.visits.enter <= now) & (now < self._missed)]] = True
        return present

    @cached_property
    def departures(self) -> Floats:
        """Per node: from when it has left for good. Infinite for those that stay to the end."""
        return self._latest(self._missed)

    def gone(self, step: float) -> Bools:
        return self.departures <= step * self.period

    def resumes(self, node: int, time: float) -> float:
        """The first moment from this time on at which the node is there. Infinite if none."""
        visit = bisect_left(self._leaving, (node, time))
        if visit == len(self._leaving) or self._leaving[visit][0] != node:
            return inf
        return max(time, float(self.visits.enter[visit]))

    @cached_property
    def _leaving(self) -> list[tuple[int, float]]:
        return list(zip(self.visits.node.tolist(), self.visits.leave.tolist(), strict=True))

    @cached_property
    def _missed(self) -> Floats:
        """Per visit: when it has been over for a whole round."""
        missed = self.visits.leave + self.period
        return np.where(missed < np.sort(self._latest(self.visits.leave))[-2], missed, inf)

    def _latest(self, times: Floats) -> Floats:
        latest = np.zeros(self.nodes)
        np.maximum.at(latest, self.visits.node, times)
        return latest
