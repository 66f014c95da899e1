"""Steps an event protocol on one host, and keeps it in step with the other hosts.

windows    Nothing can arrive sooner than one lookahead after the earliest pending event anywhere,
           so hosts handle that window, and then learn the next from host 0's `Timekeeper`.
contacts   Two hosts swap digests and transfers when their nodes meet. A contact comes after all
           other events of the same instant.
unshaped   Without deadlines, each event is handled when it really arrives.

The first two give exactly the results of one engine that holds all nodes, at any speed.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Generator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from emulator.arrays import Array, Floats
from emulator.links.faults import Faults
from emulator.protocols.events import Contact, EventProtocol, Payload
from emulator.runtime import wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Engine, Wait, Work
from emulator.runtime.event_nodes import (
    MISSING,
    Agenda,
    FallibleNode,
    HostedNode,
    MovingNode,
    sealed,
)
from emulator.runtime.event_queues import AnnouncingNode, Queues, RadioNode
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.timekeeper import Timekeeper
from emulator.snapshots import NoSnapshotError, capture, declared, restore

_PROCESSOR_FREE = ...
"""The tag of the timer that ends a node's wait for its processor."""


class Meeting(NamedTuple):
    """A row of `ContactLinks`."""

    number: int
    start: float
    end: float
    first: int
    second: int
    latency: float
    seconds_per_bit: float
    compute: float
    failures: int


class EventEngine(Engine):
    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        settings, layout = assignment.settings, assignment.layout
        self._agenda = Agenda(assignment, self.counters)
        self.free_running = not settings.shaped and assignment.hosts > 1
        self._blocks = assignment.links.computes and not settings.protocol_class.paces_itself
        self._measures_compute = assignment.links.measures_compute
        self._heard: dict[int, proto.Events] = {}
        self._timekeeper = Timekeeper(assignment.hosts, settings.lookahead, settings.period)
        self._faults: Faults | None = None
        if assignment.faults:
            near = layout.ids[layout.rows]
            self._faults = Faults(assignment.faults, near, layout.neighbours, settings.seed)
            self.crashed = np.zeros(len(layout.ids), bool)
        kind = FallibleNode if assignment.faults or assignment.schedule else HostedNode
        radio, links = np.zeros((2, settings.network_size)), assignment.links
        self.radio = radio if settings.metered else None
        self._agenda.radio = None if links.medium else self.radio
        self._queues: Queues | None = None
        if links.medium or math.isfinite(links.downlink):
            kind = RadioNode if links.medium else AnnouncingNode
            self._queues = Queues(self._agenda, radio)
        self._meetings: deque[Meeting] = deque()
        if assignment.contacts:
            columns = [column.tolist() for column in vars(assignment.contacts).values()]
            kind, self._meetings = MovingNode, deque(map(Meeting._make, zip(*columns, strict=True)))
        data: defaultdict[int, dict[str, Array]] = defaultdict(dict)
        for key, array in assignment.data.items():
            owner, name = key.split("/", 1)
            data[int(owner)][name] = array
        self._follow_schedule()
        self._nodes: dict[int, HostedNode] = {}
        self.protocols: dict[int, EventProtocol] = {}
        for row, own in enumerate(pairwise([0, *np.cumsum(layout.degrees).tolist()])):
            node = kind(self._agenda, row, slice(*own), data[layout.ids[row]])
            self._nodes[node.id] = node
            self._agenda.handler_started = time.thread_time() if self._measures_compute else 0
            self.protocols[node.id] = settings.protocol_class(node, **settings.parameters)

    def accept(self, host: int, frame: wire.Frame) -> bool:
        assert isinstance(frame, proto.Frame)
        self._heard[host] = events = frame.events
        if not events.is_digest:
            for event in wire.decode_events(events):
                heappush(self._agenda.events, event)
        return True

    def estimates(self) -> Floats:
        rows = [protocol.estimate(self.time) for protocol in self.protocols.values()]
        return np.array(rows, self._assignment.settings.dtype).reshape(len(rows), -1)

    def figures(self, estimates: Floats) -> dict[str, Array]:
        nodes, figures = self._nodes.values(), {}
        if self._assignment.settings.model:
            figures["steps"] = np.array([node.model.steps for node in nodes if node.model])
        if self._assignment.settings.protocol_class.sample is EventProtocol.sample:
            return figures
        samples = [protocol.sample(self.time) for protocol in self.protocols.values()]
        return figures | {name: np.array([each[name] for each in samples]) for name in samples[0]}

    def _steps(self) -> Work:
        assignment = self._assignment
        earliest, writers = (yield from self._agree()) if assignment.in_windows else (0.0, ())
        while True:
            ends = (self.step + 1) * assignment.settings.period
            if self.free_running:
                ends = yield from self._run_freely(ends)
            elif assignment.in_windows:
                while earliest < ends:
                    horizon = min(earliest + assignment.settings.lookahead, ends)
                    yield Wait(writers, horizon)
                    yield from self._run_to(horizon)
                    earliest, writers = yield from self._agree()
                if writers:
                    yield Wait(writers)
                    writers = ()
            else:
                yield from self._run_to(ends)
            self.step += 1
            self._end_step(ends)
            yield Wait(until=ends, stepped=True)

    def _end_step(self, ends: float) -> None:
        self._agenda.finished_steps, self.time = self.step, ends
        if self._queues and self._queues.air:
            self._queues.air.count_until(ends)
        if self._faults:
            self.crashed = self._faults.crashed(ends, self.step)
        self._follow_schedule()

    def _capture(self) -> dict[int, Any]:
        if self.free_running:
            raise NoSnapshotError("events on links without shaping have no common step")
        pending, queues = defaultdict(list), self._queues
        for event in self._agenda.events:
            pending[event[3]].append(event)
        states: dict[int, Any] = {}
        for key, node in self._nodes.items():
            declared(protocol := self.protocols[key])
            states[key] = pending[key], capture([node, protocol]), queues and queues.of[key]
        if queues and queues.air:
            air = self._assignment.settings.network_size
            states[air] = pending[air], capture(queues.air), queues.last_arrivals
        return states

    def _restore(self, states: Mapping[int, Any]) -> None:
        agenda, queues, settings = self._agenda, self._queues, self._assignment.settings
        agenda.events.clear()
        agenda.outbox.clear()
        for key, node in self._nodes.items():
            pending, parts, waiting = states[key]
            agenda.events += pending
            restore([node, self.protocols[key]], parts)
            if queues:
                queues.of[key] = waiting
        if queues and queues.air:
            pending, air, queues.last_arrivals = states[settings.network_size]
            agenda.events += pending
            restore(queues.air, air)
        heapify(agenda.events)
        self._end_step(self.step * settings.period)
        while self._meetings and self._meetings[0].start < self.time:
            self._meetings.popleft()

    def _follow_schedule(self) -> None:
        layout, size = self._assignment.layout, self._assignment.settings.network_size
        if schedule := self._assignment.schedule:
            receivers, senders = np.divmod(schedule.active(self.step + 1), size)
            self._agenda.up = np.zeros(len(layout.neighbours), bool)
            self._agenda.up[layout.among(senders, receivers)[1]] = True

    # Handling events

    def _run_to(self, horizon: float) -> Work:
        """Handle all events and contacts before the horizon."""
        meetings = self._meetings
        while meetings and meetings[0].start < horizon:
            meeting = meetings.popleft()
            self._run_until(math.nextafter(meeting.start, math.inf))
            self._agenda.now, first, second = meeting.start, meeting.first, meeting.second
            if first in self.protocols and second in self.protocols:
                first_digest, second_digest = self._digest(first), self._digest(second)
                self._meet(meeting, first, second, first_digest, second_digest)
                self._meet(meeting, second, first, second_digest, first_digest)
            else:
                ends = (first, second) if first in self.protocols else (second, first)
                yield from self._meet_across_hosts(meeting, *ends)
        self._run_until(horizon)

    def _run_until(self, horizon: float, late: bool = False) -> None:
        """Handle all events before the horizon; if `late`, as happening at the horizon."""
        agenda, events, protocols = self._agenda, self._agenda.events, self.protocols
        handle = self._handle_when_free if self._blocks else self._handle
        simple, queues = not (self._blocks or self._measures_compute), self._queues
        while events and events[0][0] < horizon:
            due, sender, _, receiver, kind, payload = event = heappop(events)
            agenda.now = now = horizon if late else due
            if queues and queues.holds(event):
                continue
            if not simple or kind == MISSING:
                handle(event)
            elif kind is None:  # A call of `_handle` would add a tenth to the cost of these.
                protocols[receiver].on_timer(now, payload)
            else:
                protocols[receiver].on_message(now, sender, kind, payload)

    def _handle(self, event: wire.Event) -> None:
        _, sender, _, receiver, kind, payload = event
        if self._measures_compute:
            self._agenda.handler_started = time.thread_time()
        if kind is None:
            self.protocols[receiver].on_timer(self._agenda.now, payload)
        elif kind == MISSING:
            self.protocols[receiver].on_missing(self._agenda.now, sender, payload.decode())
        else:
            self.protocols[receiver].on_message(self._agenda.now, sender, kind, payload)

    def _handle_when_free(self, event: wire.Event) -> None:
        """Handle an event once its node's processor is free, in order of arrival."""
        node = self._nodes[event[3]]
        backlog = node.backlog = node.backlog or deque()
        if event[5] is not _PROCESSOR_FREE:
            backlog.append(event)
            if len(backlog) > 1:
                return
        while backlog and node.free_at <= self._agenda.now:
            self._handle(backlog.popleft())
            node.occupy(0)
        if backlog:
            node.set_timer(node.free_at, _PROCESSOR_FREE)

    def _digest(self, node: int) -> Payload:
        return sealed(self.protocols[node].digest(self._agenda.now))[0]

    def _meet(self, meeting: Meeting, own: int, peer: int, digest: Payload, other: Payload) -> None:
        number, start, end, _, _, latency, seconds_per_bit, compute, failures = meeting
        node = cast(MovingNode, self._nodes[own])
        delay = latency if node.model else latency + compute
        contact = Contact(number, peer, start, end, delay, seconds_per_bit, digest, other)
        node.meet(contact, latency, failures)
        self.protocols[own].on_contact(start, contact)
        node.opening = None
        if self._blocks:
            node.occupy(0)

    # Between hosts

    def _meet_across_hosts(self, meeting: Meeting, node: int, peer: int) -> Work:
        """Swap digests, and then whatever the two nodes transfer."""
        host, own = self._agenda.host_of[peer], self._digest(node)
        digest = wire.encode_events([(meeting.start, node, 0, peer, "", own)], is_digest=True)
        self._posted.append(([host], [proto.Frame(events=digest)]))
        yield Wait([host], meeting.start)
        [(*_, other)] = wire.decode_events(self._heard[host])
        self._meet(meeting, node, peer, own, other)
        padding, self._agenda.padding = self._agenda.padding, 0
        self._post(host, padding=bytes(padding))
        yield Wait([host])

    def _agree(self) -> Generator[Wait, None, tuple[float, Sequence[int]]]:
        """Hand over this window's messages, and learn the earliest pending event of the whole run.

        Also returns the hosts whose messages are still to be accepted.
        """
        events, outbox = self._agenda.events, self._agenda.outbox
        firsts = {host: min(event[0] for event in sent) for host, sent in outbox.items()}
        meeting = self._meetings[0].start if self._meetings else math.inf
        earliest = min(events[0][0], meeting) if events else meeting
        if self._assignment.host:
            if not (0 in self._heard and self._heard[0].idle):
                self._post(0, earliest=earliest, hosts=firsts, firsts=firsts.values())
            for host in list(outbox):
                self._post(host)
            yield Wait([0])
            return self._heard[0].earliest, self._heard[0].hosts
        keeper = self._timekeeper
        yield Wait(keeper.busy)
        for host in keeper.busy:
            told = self._heard[host]
            keeper.note(host, told.earliest, dict(zip(told.hosts, told.firsts, strict=True)))
        keeper.note(0, earliest, firsts)
        earliest, notices = keeper.next_window(self.step)
        busy = set(keeper.busy)
        for host, writers in notices.items():
            self._post(host, earliest=earliest, hosts=writers, idle=host not in busy)
        return earliest, ()

    def _run_freely(self, ends: float) -> Generator[Wait, None, float]:
        """Follow the real clock until it has passed the end of the step. Returns its reading."""
        events, now = self._agenda.events, self.time
        while now < ends:
            for host in list(self._agenda.outbox):
                self._post(host)
            yield Wait(until=min(events[0][0], ends) if events else ends)
            self._run_until(now := self._real_clock, late=True)
        return now

    def _post(self, host: int, **fields: Any) -> None:
        events = wire.encode_events(self._agenda.outbox.pop(host, []), **fields)
        self._posted.append(([host], [proto.Frame(events=events)]))
