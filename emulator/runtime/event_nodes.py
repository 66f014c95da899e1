"""The `Node` that an event protocol sees, which turns its calls into the engine's events."""

import math
import time
from heapq import heappush
from random import Random
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from emulator.arrays import Array
from emulator.links.faults import Faults
from emulator.links.timing import OutgoingLinks
from emulator.protocols.events import Payload

if TYPE_CHECKING:
    from emulator.runtime.event_engine import EventEngine

Event: TypeAlias = tuple[float, int, int, int, str | None, Any]
"""Due time, sender, the sender's count of events, receiver, kind and payload. A timer has no kind.

The first three order all events of a run, wherever their nodes are placed.
"""

_FLOAT = np.dtype(float)
MISSING = "\0"
"""The kind of an event that stands in for a message on a cut link. Its payload is the real kind."""


class HostedNode:
    def __init__(
        self, engine: "EventEngine", row: int, links: slice, data: dict[str, Array]
    ) -> None:
        assignment = engine.assignment
        self.id: int = engine.numbers[assignment.layout.ids[row]]
        self.neighbours: list[int] = engine.numbers[assignment.layout.neighbours[links]].tolist()
        self.network_size = assignment.settings.network_size
        self.seed = assignment.settings.seed
        self.random = Random(f"{self.seed} node {self.id}")
        self.data = data
        self._engine = engine
        self._events = 0
        self._link_to = {neighbour: link for link, neighbour in enumerate(self.neighbours)}
        self._links = engine.plain_links or self._own_links(links)
        self._compute = float(assignment.links.compute[row])
        self._processor_factor = float(assignment.links.processor_factor[row])

    def _own_links(self, links: slice) -> OutgoingLinks:
        table = self._engine.assignment.links.select(links, slice(0))
        return OutgoingLinks(table, Random(f"{self.seed} links {self.id}"))

    def send(self, receiver: int, kind: str, payload: Payload = b"") -> float:
        payload, size = sealed(payload)
        due = self._arrival(receiver, size)
        self._events += 1
        self._engine.post((due, self.id, self._events, receiver, kind, payload), size)
        return due

    def _arrival(self, receiver: int, size: int) -> float:
        engine = self._engine
        link = self._link_to.get(receiver)
        if link is None:
            raise ValueError(f"node {self.id} has no link to node {receiver}")
        ready = engine.now + self._compute
        if self._processor_factor:
            ready += self._processor_factor * (time.thread_time() - engine.handler_started)
        return self._links.deliver(link, ready, size * 8)

    def transfer(self, kind: str, payload: Payload, bits: float, wait: float = 0) -> None:
        raise ValueError("transfer() needs a contact; on a network without contacts, use send()")

    def set_timer(self, time: float, tag: Any = None) -> None:
        engine = self._engine
        if not time >= engine.now:
            raise ValueError(f"node {self.id} set a timer for {time}, before {engine.now}")
        self._events += 1
        heappush(engine.queue, (time, self.id, self._events, self.id, None, tag))


class FallibleNode(HostedNode):
    """A node under scripted faults, which are read as it sends."""

    _links: OutgoingLinks

    def __init__(
        self, engine: "EventEngine", row: int, links: slice, data: dict[str, Array]
    ) -> None:
        assignment = engine.assignment
        super().__init__(engine, row, links, data)
        assert assignment.faults
        far = assignment.layout.neighbours[links]
        self._table = assignment.links.select(links, slice(0))
        script = assignment.faults.select(links, slice(0))
        self._faults = Faults(script, np.full_like(far, self.id), far, self.seed)

    def send(self, receiver: int, kind: str, payload: Payload = b"") -> float:
        now, rounds = self._engine.now, self._engine.step
        self._links.retune(self._faults.speeds(self._table, now, rounds))
        link = self._link_to.get(receiver)
        if link is None or not self._faults.severed(now, rounds)[link]:
            return super().send(receiver, kind, payload)
        self._events += 1
        due = self._arrival(receiver, sealed(payload)[1])
        self._engine.post((due, self.id, self._events, receiver, MISSING, kind.encode()), 0, 0)
        return math.inf


def sealed(payload: Payload) -> tuple[Payload, int]:
    """The payload as it would come off the wire, out of its sender's reach, and its bytes."""
    if isinstance(payload, bytes):
        return payload, len(payload)
    is_vector = type(payload) is np.ndarray and payload.dtype is _FLOAT and payload.ndim == 1
    if is_vector and payload.base is None and not payload.flags.writeable:
        return payload, payload.nbytes
    content = np.asarray(payload, float).tobytes()
    return np.frombuffer(content), len(content)
