"""Queues that hold up the messages of an event protocol: a receiver's downlink, or the air.

A message is posted for the time at which it would arrive if nothing held it up. An earlier event,
numbered one less by its sender, announces it to the queue, which then knows when it really arrives.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from heapq import heappush
from random import Random

import numpy as np

from emulator.arrays import Floats
from emulator.links.air import Air
from emulator.links.channels import RadioLinks
from emulator.links.medium import Airtime
from emulator.protocols.events import Payload
from emulator.runtime.event_nodes import Agenda, FallibleNode, sealed
from emulator.runtime.wire import Event

_FIRST_BIT = "\1"
"""Goes to the receiver, with the time that the message takes on its downlink."""
_REQUEST = "\2"
"""Goes to the air, which is on host 0 and has the id after the last node's."""
_ARRIVAL = "\3"
"""Goes from the air to the receiver, with the time of arrival."""


class AnnouncingNode(FallibleNode):
    """A node that tells each receiver's downlink when a message begins to flow in."""

    checkpointed = FallibleNode.checkpointed

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        agenda, (payload, size) = self._agenda, sealed(payload)
        self._events = number = self._events + 1
        due = super().send(receiver, kind, payload, steps)
        takes = np.array([8 * size / agenda.assignment.links.downlink if due < math.inf else 0.0])
        first_bit = self._links.first_bits[self._link_to[receiver]]
        agenda.post((first_bit, self.id, number, receiver, _FIRST_BIT, takes), 0, 0, count=0)
        return due


class RadioNode(FallibleNode):
    """A node that asks the air for each message."""

    checkpointed = FallibleNode.checkpointed
    _links: RadioLinks

    def _connect(self, links: slice) -> None:
        super()._connect(links)
        self._lookahead = self._agenda.assignment.settings.lookahead
        self._links = RadioLinks(
            self._table, Random(f"{self.seed} links {self.id}"), self._lookahead
        )

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        self._events = number = self._events + 1
        if (due := super().send(receiver, kind, payload, steps)) < math.inf:
            agenda, request = self._agenda, self._links.request
            asks, payload = request[0] + self._lookahead, np.array((receiver, due, *request))
            agenda.post(
                (asks, self.id, number, self.network_size, _REQUEST, payload), 0, 0, count=0
            )
        return due


@dataclass(slots=True)
class Waiting:
    """What is on its way to one receiver."""

    downlink_free: float = 0.0
    arrivals: dict[tuple[int, int], float] = field(default_factory=dict)
    """When each message really arrives, by its sender and number."""


class Queues:
    def __init__(self, agenda: Agenda, radio: Floats) -> None:
        assignment, self._agenda = agenda.assignment, agenda
        self._lookahead = assignment.settings.lookahead
        medium = assignment.links.medium
        self.of: defaultdict[int, Waiting] = defaultdict(Waiting)
        """The waiting messages, by receiver."""
        self.air = Air(medium, radio) if medium and not assignment.host else None
        self.last_arrivals: dict[tuple[int, int], float] = {}
        """The latest arrival over the air, by sender and receiver."""
        hosts = enumerate([*assignment.layout.all_hosts.tolist(), 0])
        agenda.host_of |= {node: host for node, host in hosts if medium and host != assignment.host}

    def holds(self, event: Event) -> bool:
        """Take an event if it is a queue's own, or a message that has yet to pass one."""
        due, sender, number, receiver, kind, payload = event
        waiting = self.of[receiver]
        if kind == _FIRST_BIT:
            ends = max(due, waiting.downlink_free) + float(payload[0])
            waiting.downlink_free = waiting.arrivals[sender, number + 1] = ends
        elif kind == _REQUEST:
            self._carry(due, sender, number, *payload.tolist())
        elif kind == _ARRIVAL:
            waiting.arrivals[sender, number + 1] = float(payload[0])
        elif (ends := waiting.arrivals.pop((sender, number), due)) > due:
            heappush(self._agenda.events, (ends, *event[1:]))
        else:
            return False
        return True

    def _carry(self, now: float, sender: int, number: int, *request: float) -> None:
        assert self.air
        receiver, (soonest, ready, delay, *airtime) = int(request[0]), request[1:]
        left = self.air.carry(sender, receiver, ready, Airtime(*airtime)) if airtime[1] else ready
        arrival = max(left + delay, soonest, self.last_arrivals.get((sender, receiver), 0))
        self.last_arrivals[sender, receiver] = arrival
        if arrival > soonest:
            told = now + self._lookahead, sender, number, receiver, _ARRIVAL, np.array([arrival])
            self._agenda.post(told, 0, 0, count=0)
