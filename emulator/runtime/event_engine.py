"""Steps an event protocol on one host."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from random import Random
from typing import Any, TypeAlias

import numpy as np

from emulator.arrays import Array, Floats
from emulator.links.faults import Faults
from emulator.links.timing import OutgoingLinks
from emulator.protocols.events import EventProtocol, Payload
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Engine

Event: TypeAlias = tuple[float, int, int, int, str | None, Any]
"""Due time, sender, the sender's count of events, receiver, kind and payload. A timer has no kind.

The first three order all events of a run, wherever their nodes are placed.
"""

_FLOAT = np.dtype(float)
_MISSING = "\0"
"""The kind of an event that stands in for a message on a cut link. Its payload is the real kind."""


class EventEngine(Engine):
    """Handles events in order up to a horizon, before which the caller knows that none can come."""

    def __init__(self, assignment: Assignment) -> None:
        super().__init__()
        settings, layout = assignment.settings, assignment.layout
        self.assignment, self.host = assignment, assignment.host
        self.now = 0.0
        self.interval = settings.interval
        self.queue: list[Event] = []
        self.outbox: defaultdict[int, list[Event]] = defaultdict(list)
        """Messages for other hosts, until the caller takes them."""
        self.host_of: dict[int, int] = dict(
            zip(layout.neighbours.tolist(), layout.neighbour_hosts.tolist(), strict=True)
        )
        self.measures_compute = assignment.links.measures_compute
        self.handler_started = time.thread_time()
        self._faults: Faults | None = None
        if assignment.faults:
            near = np.repeat(layout.ids, layout.degrees)
            self._faults = Faults(assignment.faults, near, layout.neighbours, settings.seed)
            self.crashed = np.zeros(len(layout.ids), bool)
        self.protocols: dict[int, EventProtocol] = {}
        data: defaultdict[int, dict[str, Array]] = defaultdict(dict)
        for key, array in assignment.data.items():
            owner, name = key.split("/", 1)
            data[int(owner)][name] = array
        ends = np.cumsum(layout.degrees).tolist()
        for row, (index, start) in enumerate(zip(layout.ids.tolist(), [0, *ends], strict=False)):
            node = self.node_class()(self, row, slice(start, ends[row]), data[index])
            self.protocols[index] = settings.protocol_class(node, **settings.parameters)

    def node_class(self) -> type["HostedNode"]:
        return FallibleNode if self._faults else HostedNode

    @property
    def earliest(self) -> float:
        return self.queue[0][0] if self.queue else math.inf

    @property
    def step_ends(self) -> float:
        return (self.step + 1) * self.interval

    def advance(self) -> None:
        self.run_until(self.step_ends)
        self.finish(self.step_ends)

    def run_until(self, horizon: float, late: bool = False) -> None:
        """Handle all events before the horizon; if `late`, as happening at the horizon."""
        queue, protocols = self.queue, self.protocols
        while queue and queue[0][0] < horizon:
            due, sender, _, receiver, kind, payload = heappop(queue)
            self.now = now = horizon if late else due
            if self.measures_compute:
                self.handler_started = time.thread_time()
            if kind is None:
                protocols[receiver].on_timer(now, payload)
            elif kind == _MISSING:
                protocols[receiver].on_missing(now, sender, payload.decode())
            else:
                protocols[receiver].on_message(now, sender, kind, payload)

    def finish(self, now: float) -> None:
        self.step += 1
        self.time = now
        if self._faults:
            self.crashed = self._faults.crashed(now, self.step)

    def post(self, event: Event, size: int, count: int = 1) -> None:
        counters = self.counters
        counters.messages += count
        counters.bytes += size
        host = self.host_of[event[3]]
        if host == self.host:
            heappush(self.queue, event)
        else:
            counters.grpc_messages += count
            self.outbox[host].append(event)

    def accept(self, events: Iterable[Event]) -> None:
        for event in events:
            heappush(self.queue, event)

    def estimates(self) -> Floats:
        rows = [protocol.estimate(self.time) for protocol in self.protocols.values()]
        return np.array(rows, dtype=float).reshape(len(rows), -1)

    def figures(self, estimates: Floats) -> dict[str, Array]:
        if type(next(iter(self.protocols.values()))).sample is EventProtocol.sample:
            return {}
        samples = [protocol.sample(self.time) for protocol in self.protocols.values()]
        return {name: np.array([sample[name] for sample in samples]) for name in samples[0]}


class HostedNode:
    """The `Node` that a protocol sees."""

    def __init__(self, engine: EventEngine, row: int, links: slice, data: dict[str, Array]) -> None:
        assignment = engine.assignment
        self.id = int(assignment.layout.ids[row])
        self.neighbours: list[int] = assignment.layout.neighbours[links].tolist()
        self.network_size = assignment.settings.network_size
        self.seed = assignment.settings.seed
        self.random = Random(f"{self.seed} node {self.id}")
        self.data = data
        self._engine = engine
        self._events = 0
        self._link_to = {neighbour: link for link, neighbour in enumerate(self.neighbours)}
        self._table = table = assignment.links.select(links, slice(row, row + 1))
        self._links = OutgoingLinks(table, Random(f"{self.seed} links {self.id}"))
        self._compute = float(table.compute[0])
        self._processor_factor = float(table.processor_factor[0])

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

    def __init__(self, engine: EventEngine, row: int, links: slice, data: dict[str, Array]) -> None:
        assignment = engine.assignment
        super().__init__(engine, row, links, data)
        assert assignment.faults
        far = assignment.layout.neighbours[links]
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
        self._engine.post((due, self.id, self._events, receiver, _MISSING, kind.encode()), 0, 0)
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
