"""Steps an event protocol on one host."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import pairwise

import numpy as np

from emulator.arrays import Array, Floats
from emulator.links.faults import Faults
from emulator.links.timing import PlainLinks
from emulator.protocols.events import EventProtocol
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Engine
from emulator.runtime.event_nodes import MISSING, Event, FallibleNode, HostedNode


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
        remote = layout.neighbour_hosts != self.host
        self.host_of: dict[int, int] = dict(
            zip(
                layout.neighbours[remote].tolist(),
                layout.neighbour_hosts[remote].tolist(),
                strict=True,
            )
        )
        """Of the neighbours that are on other hosts."""
        plain = PlainLinks.suit(assignment.links) and not assignment.faults
        self.plain_links = PlainLinks(assignment.links) if plain else None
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
        self.numbers = np.arange(settings.network_size).astype(object)
        """One int for each id. Copies in every node's lists would crowd the processor's cache."""
        for row, links in enumerate(pairwise([0, *np.cumsum(layout.degrees).tolist()])):
            node = self.node_class()(self, row, slice(*links), data[layout.ids[row]])
            self.protocols[node.id] = settings.protocol_class(node, **settings.parameters)

    def node_class(self) -> type[HostedNode]:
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
            elif kind == MISSING:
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
        if (host := self.host_of.get(event[3])) is None:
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
