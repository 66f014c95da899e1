"""The `Node` that an event protocol sees, which turns its calls into events on an agenda."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from heapq import heappush
from random import Random
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats
from emulator.links.air import in_ticks
from emulator.links.channels import LEAST_DELAY, OutgoingLinks, PlainLinks
from emulator.links.faults import Faults
from emulator.protocols.events import Contact, Payload
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Counters
from emulator.runtime.liars import negated
from emulator.runtime.wire import Event

_FLOATS = tuple(map(np.dtype, ("<f8", "<f4", "<f2")))
MISSING = "\0"
"""The kind of an event that stands in for a message on a cut link. Its payload is the real kind."""


class Agenda:
    """What a host's nodes share: the time, their pending events, and messages for other hosts."""

    def __init__(self, assignment: Assignment, counters: Counters) -> None:
        layout = assignment.layout
        self.assignment, self.counters = assignment, counters
        self.now, self.finished_steps = 0.0, 0
        self.handler_started = time.thread_time()
        self.events: list[Event] = []
        """The pending events, as a heap."""
        self.outbox: defaultdict[int, list[Event]] = defaultdict(list)
        self.padding = 0
        """The bytes that the messages in the outbox stand for beyond their own."""
        self.up: Bools | None = None
        """Per outgoing link, on a schedule: whether it is up in this step."""
        remote = layout.neighbour_hosts != assignment.host
        ends = layout.neighbours[remote].tolist(), layout.neighbour_hosts[remote].tolist()
        self.host_of: dict[int, int] = dict(zip(*ends, strict=True))
        """The host of each neighbour that is on another host."""
        self.numbers = np.arange(assignment.settings.network_size).astype(object)
        """One int for each id. Copies in every node's lists would crowd the processor's cache."""
        plain = PlainLinks.suit(assignment.links) and not (assignment.faults or assignment.schedule)
        self.plain_links = PlainLinks(assignment.links) if plain else None
        self.radio: Floats | None = None
        """The engine's `radio`, if energy is counted and links share no medium."""
        self._lying: Faults | None = None
        if (script := assignment.faults) and script.liars.any():
            self._lying = Faults(script, layout.ids, layout.ids, assignment.settings.seed)

    def post(self, event: Event, size: int, failures: int, count: int = 1) -> None:
        if self._lying and count and not isinstance(event[5], bytes):
            [lie] = self._lying.lies(np.array(event[1:2]), self.now, self.finished_steps)
            if lie == 0:
                event = (*event[:5], negated(event[5], self.assignment.settings.model_size))
        counters = self.counters
        counters.messages += count
        counters.bytes += size
        if failures:
            counters.messages += failures
            counters.resent += failures
            counters.bytes += size * failures
        if (host := self.host_of.get(event[3])) is None:
            heappush(self.events, event)
        else:
            counters.grpc_messages += count
            self.outbox[host].append(event)

    def meter(self, sender: int, receiver: int, seconds: float) -> None:
        assert self.radio is not None
        self.radio[(0, 1), (sender, receiver)] += in_ticks(np.array(seconds))


class HostedNode:
    """A node whose links are always up."""

    checkpointed: tuple[str, ...] = ("random", "model", "free_at", "backlog", "_events", "_links")

    def __init__(self, agenda: Agenda, row: int, links: slice, data: Mapping[str, Array]) -> None:
        assignment, settings = agenda.assignment, agenda.assignment.settings
        self.id: int = agenda.numbers[assignment.layout.ids[row]]
        self.neighbours: Sequence[int] = agenda.numbers[
            assignment.layout.neighbours[links]
        ].tolist()
        self.network_size, self.seed = settings.network_size, settings.seed
        self.random = Random(f"{self.seed} node {self.id}")
        self.data, self.model = settings.equip(data)
        self.free_at = 0.0
        """When its processor will have done all that it was given."""
        self.backlog: deque[Event] | None = None
        """Events that wait for the processor."""
        self._agenda = agenda
        self._events = 0
        self._compute = float(assignment.links.compute[row])
        self._processor_factor = float(assignment.links.processor_factor[row])
        self._computes = bool(self._compute or self._processor_factor)
        self._connect(links)

    def _connect(self, links: slice) -> None:
        self._link_to = {neighbour: link for link, neighbour in enumerate(self.neighbours)}
        self._links = self._agenda.plain_links or OutgoingLinks(
            self._agenda.assignment.links.select(links, slice(0)),
            Random(f"{self.seed} links {self.id}"),
        )

    def reachable(self) -> Sequence[int]:
        return self.neighbours

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        if (link := self._link_to.get(receiver)) is None:
            raise ValueError(f"node {self.id} has no link to node {receiver}")
        payload, size = sealed(payload)
        agenda, links = self._agenda, self._links
        due = links.deliver(link, self._ready(steps) if self._computes else agenda.now, size * 8)
        self._events += 1
        agenda.post((due, self.id, self._events, receiver, kind, payload), size, links.failures)
        if agenda.radio is not None and isinstance(links, OutgoingLinks):
            agenda.meter(self.id, receiver, links.on_air(link, size * 8))
        return due

    def transfer(self, kind: str, payload: Payload, bits: float, wait: float = 0) -> None:
        raise ValueError("transfer() needs a contact; on a network without contacts, use send()")

    def set_timer(self, time: float, tag: Any = None) -> None:
        agenda = self._agenda
        if not time >= agenda.now:
            raise ValueError(f"node {self.id} set a timer for {time}, before {agenda.now}")
        self._events += 1
        heappush(agenda.events, (time, self.id, self._events, self.id, None, tag))

    def compute_time(self, steps: float) -> float:
        if not self._processor_factor:
            return steps * self._compute
        started, self._agenda.handler_started = self._agenda.handler_started, time.thread_time()
        return self._processor_factor * (self._agenda.handler_started - started)

    def occupy(self, steps: float) -> float:
        """Give the processor these steps, and any that were trained. Returns when it is done."""
        steps += self.model.take_steps() if self.model else 0
        self.free_at = max(self._agenda.now, self.free_at) + self.compute_time(steps)
        return self.free_at

    def _ready(self, steps: float | None) -> float:
        return self.occupy((not self.model) if steps is None else steps)


class FallibleNode(HostedNode):
    """A node whose links go down by a schedule or a scripted fault, which is read as it sends."""

    checkpointed = HostedNode.checkpointed
    _links: OutgoingLinks

    def _connect(self, links: slice) -> None:
        super()._connect(links)
        assignment = self._agenda.assignment
        self._own, self._far = links, assignment.layout.neighbours[links]
        self._table = assignment.links.select(links, slice(0))
        self._faults = assignment.faults and Faults(
            assignment.faults.select(links, slice(0)),
            np.full_like(self._far, self.id),
            self._far,
            self.seed,
        )
        if assignment.schedule and assignment.schedule.cycle == 1:
            self.neighbours = self.reachable()

    def reachable(self) -> Sequence[int]:
        up = self._agenda.up
        return self.neighbours if up is None else self._far[up[self._own]].tolist()

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        agenda, link = self._agenda, self._link_to.get(receiver)
        if link is None or self._is_up(link):
            return super().send(receiver, kind, payload, steps)
        self._events += 1
        due = self._links.deliver(link, self._ready(steps), 8 * sealed(payload)[1])
        agenda.post((due, self.id, self._events, receiver, MISSING, kind.encode()), 0, 0, count=0)
        return math.inf

    def _is_up(self, link: int) -> bool:
        now, rounds, up = self._agenda.now, self._agenda.finished_steps, self._agenda.up
        if self._faults:
            self._links.retune(self._faults.speeds(self._table, now, rounds))
            if self._faults.severed(now, rounds)[link]:
                return False
        return up is None or bool(up[self._own][link])


class MovingNode(HostedNode):
    """A node that can reach another only during a contact."""

    checkpointed = (*HostedNode.checkpointed[:-1], "_contacts", "_link_free")

    def _connect(self, links: slice) -> None:
        self.opening: Contact | None = None
        """The contact that the protocol is being told of."""
        self._contacts: dict[int, tuple[Contact, float, int]] = {}
        """By peer: the latest contact, its latency without compute time, and its lost attempts."""
        self._link_free: dict[int, float] = {}

    def set_timer(self, time: float, tag: Any = None) -> None:
        """A node does nothing while it is absent, so the timer waits for its return."""
        attendance = self._agenda.assignment.settings.attendance
        if attendance and time >= self._agenda.now:
            time = attendance.resumes(self.id, time)
        super().set_timer(time, tag)

    def meet(self, contact: Contact, latency: float, failures: int) -> None:
        self.opening, self._contacts[contact.peer] = contact, (contact, latency, failures)
        self._link_free.pop(contact.peer, None)

    def reachable(self) -> Sequence[int]:
        now = self._agenda.now
        self._contacts = {peer: each for peer, each in self._contacts.items() if each[0].end >= now}
        return sorted(self._contacts)

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        if self._agenda.assignment.settings.protocol_class.only_transfers:
            raise ValueError("a protocol that sets only_transfers cannot send() over contacts")
        ready = self._ready(steps)
        if receiver not in self._contacts:
            return math.inf
        (contact, latency, _), (payload, size) = self._contacts[receiver], sealed(payload)
        left = max(ready, self._link_free.get(receiver, 0)) + 2 * 8 * size * contact.seconds_per_bit
        self._link_free[receiver] = left
        return self._post(left + max(latency, LEAST_DELAY), receiver, kind, payload, size)

    def transfer(self, kind: str, payload: Payload, bits: float, wait: float = 0) -> None:
        contact, agenda = self.opening, self._agenda
        if contact is None or wait < 0:
            raise ValueError("transfer() works only during on_contact(), with no negative wait")
        if self._computes and not agenda.assignment.settings.protocol_class.paces_itself:
            wait += self.occupy(0) - agenda.now
            self._ready(None)  # This step's own time is part of the contact's latency.
        (payload, own_size), size = sealed(payload), math.ceil(bits / 8)
        due = self._post(contact.arrival(bits, wait), contact.peer, kind, payload, size)
        if due < math.inf and contact.peer in agenda.host_of:
            agenda.padding += max(0, size - own_size)

    def _post(self, due: float, peer: int, kind: str, payload: Payload, size: int) -> float:
        contact, _, failures = self._contacts[peer]
        if due > contact.end:
            return math.inf
        self._events += 1
        self._agenda.post((due, self.id, self._events, peer, kind, payload), size, failures)
        if self._agenda.radio is not None:
            self._agenda.meter(self.id, peer, 8 * size * contact.seconds_per_bit)
        return due


def sealed(payload: Payload) -> tuple[Payload, int]:
    """An immutable form of the payload, as it would come off the wire, and its size in bytes."""
    if isinstance(payload, bytes):
        return payload, len(payload)
    floats = type(payload) is np.ndarray and payload.dtype in _FLOATS
    if floats and payload.ndim == 1 and payload.base is None and not payload.flags.writeable:
        return payload, payload.nbytes
    vector = np.asarray(payload, payload.dtype if floats else float)
    return np.frombuffer(vector.tobytes(), vector.dtype), vector.nbytes
