"""Steps an event protocol whose nodes can talk only when they meet."""

import math
from collections import deque
from typing import NamedTuple

from emulator.protocols.events import Contact, Payload
from emulator.runtime.assignment import Assignment, Contacts
from emulator.runtime.event_engine import EventEngine
from emulator.runtime.event_nodes import HostedNode, sealed


class Meeting(NamedTuple):
    number: int
    start: float
    end: float
    first: int
    second: int
    latency: float
    seconds_per_bit: float


class ContactEngine(EventEngine):
    """Transfers begin only as a contact opens, so the plan says when hosts must hear each other.

    A contact comes after all other events of the same instant.
    """

    def __init__(self, assignment: Assignment, contacts: Contacts) -> None:
        self.contact: Contact | None = None
        """The one that a node is handling."""
        self.padding = 0
        """The bytes that the messages in the outbox stand for beyond their own."""
        super().__init__(assignment)
        columns = [column.tolist() for column in vars(contacts).values()]
        self._meetings = deque(map(Meeting._make, zip(*columns, strict=True)))
        self.remote_meetings = deque(
            meeting
            for meeting in self._meetings
            if meeting.first not in self.protocols or meeting.second not in self.protocols
        )
        """Those still to come whose other node is on another host."""

    def node_class(self) -> type[HostedNode]:
        return MovingNode

    def advance(self) -> None:
        self.run_to(None)
        self.finish(self.step_ends)

    def run_to(self, remote: Meeting | None) -> None:
        """Handle everything before this meeting with another host, or else all of the step."""
        meetings, step_ends = self._meetings, self.step_ends
        while meetings and meetings[0].start < step_ends:
            meeting = meetings.popleft()
            self.run_until(math.nextafter(meeting.start, math.inf))
            self.now = meeting.start
            if meeting is remote:
                return
            first, second = meeting.first, meeting.second
            first_digest, second_digest = self.digest(first), self.digest(second)
            self.meet(meeting, first, second, first_digest, second_digest)
            self.meet(meeting, second, first, second_digest, first_digest)
        self.run_until(step_ends)

    def digest(self, node: int) -> Payload:
        return sealed(self.protocols[node].digest(self.now))[0]

    def meet(self, meeting: Meeting, node: int, peer: int, own: Payload, other: Payload) -> None:
        number, start, end, _, _, latency, seconds_per_bit = meeting
        self.contact = Contact(number, peer, start, end, latency, seconds_per_bit, own, other)
        self.protocols[node].on_contact(start, self.contact)
        self.contact = None


class MovingNode(HostedNode):
    _engine: ContactEngine

    def send(self, receiver: int, kind: str, payload: Payload = b"") -> float:
        raise ValueError("on a network of contacts, send with transfer() during on_contact()")

    def transfer(self, kind: str, payload: Payload, bits: float, wait: float = 0) -> None:
        engine, contact = self._engine, self._engine.contact
        if contact is None or wait < 0:
            raise ValueError("transfer() works only during on_contact(), with no negative wait")
        due = contact.arrival(bits, wait)
        if due > contact.end:
            return
        payload, own_size = sealed(payload)
        size = math.ceil(bits / 8)
        if contact.peer not in engine.protocols:
            engine.padding += max(0, size - own_size)
        self._events += 1
        engine.post((due, self.id, self._events, contact.peer, kind, payload), size)
