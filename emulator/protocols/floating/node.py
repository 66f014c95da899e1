"""The rules of Floating Gossip, as one node follows them.

    enter the zone, empty --> observe ------------> training queue --+
                              meet --> receive --> merging queue ----+--> processor --> instance
    leave, and lose it all

Where the node goes, what it subscribes to and what it observes are given in its `data`.
"""

import struct
import zlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.protocols.events import Contact, EventProtocol, Node
from emulator.protocols.floating.meter import Meter
from emulator.protocols.floating.observations import Instance, newest, shared_calendar, to_bytes

_OFFER = struct.Struct("<IQd")
"""A model, the fingerprint of its instance or 0 if there is none, and a lot for the send list."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The protocol's parameters in seconds and bits. `scenario.floating` explains most."""

    models: int
    model_size: float
    capacity: int
    observation_rate: float
    lifetime: float
    setup_time: float
    train_time: float
    merge_time: float
    eager: bool
    batch_ends: Sequence[float]
    """When the warm-up ends, and then each batch of the measurement."""
    timetable: str = ""
    """The times of each model's observations in JSON, if a table gives them."""


@dataclass(slots=True)
class QueuedTask:
    """A task for the processor: to train on one observation, or to merge a received instance."""

    training: bool
    addition: Instance
    queued: float


class FloatingNode(EventProtocol):
    paces_itself = only_transfers = True
    checkpointed: tuple[str, ...] = (
        *("subscriptions", "instances", "busy_until", "merges", "trainings", "running"),
        *("meter", "_metered", "_to_come"),
    )

    def __init__(self, node: Node, **rules: Any) -> None:
        super().__init__(node)
        self.rules = known = Rules(**rules)
        streams = node.seed, known.models, known.observation_rate
        self.calendar = shared_calendar(
            *streams, known.lifetime, known.batch_ends[-1], known.timetable
        )
        self.meter = Meter(self.calendar)
        self.subscriptions: Sequence[int] = ()
        self.instances: dict[int, Instance] = {}
        self.busy_until = 0.0
        self.merges: deque[QueuedTask] = deque()
        self.trainings: deque[QueuedTask] = deque()
        self.running: QueuedTask | None = None
        self._metered: dict[int, float] = {}
        """Up to when the meter knows of each instance."""
        self._agenda = self._read_agenda(node.data)
        self._to_come = len(self._agenda)
        self._await_agenda()

    # The zone

    def enter(self, subscriptions: Sequence[int], now: float) -> None:
        self.subscriptions = subscriptions

    def leave(self, now: float) -> None:
        self._meter_instances(now)
        training = self.running is not None and self.running.training
        self.meter.totals.untrained += len(self.trainings) + training
        self.subscriptions, self.instances, self.running = (), {}, None
        self.merges.clear()
        self.trainings.clear()

    def observe(self, model: int, number: int, now: float) -> None:
        self.meter.totals.observed += 1
        oldest = self.calendar.oldest(model, now)
        self.trainings.append(
            QueuedTask(True, Instance(model, oldest, 1 << (number - oldest)), now)
        )
        if not self.running:
            self._start_task(now)

    # The radio

    def digest(self, now: float) -> bytes:
        """The fingerprints of this node's instances. A busy node offers none, and gets no retry."""
        if now < self.busy_until:
            return b""
        lot, models = self.node.random.random, self.subscriptions
        return b"".join([_OFFER.pack(each, self._fingerprint(each, now), lot()) for each in models])

    def _fingerprint(self, model: int, now: float) -> int:
        instance = self.instances.get(model)
        if instance is None:
            return 0
        if self.rules.eager:  # Never empty, and never like the peer's.
            return 1 + self.node.id
        live = instance.live(self.calendar.oldest(model, now))
        return live and 1 + zlib.crc32(to_bytes(live))

    def on_contact(self, now: float, contact: Contact) -> None:
        """Send instances. Both directions take turns on one link, until the contact ends."""
        size, wait, totals = self.rules.model_size, self.rules.setup_time, self.meter.totals
        items = send_list(contact.own_digest, contact.peer_digest)
        for _, model, outgoing in items:
            if outgoing:
                totals.listed += 1
                self.node.transfer("instance", self.instances[model].encode(), size, wait)
            wait += size * contact.seconds_per_bit
        if items:
            self.busy_until = min(contact.arrival(0, wait), contact.end)
            totals.busy_time += self.busy_until - now

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        if not self.subscriptions:  # It came in the very instant of leaving.
            return
        snapshot = Instance.decode(payload)
        self.meter.totals.received += 1
        oldest, own = self.calendar.oldest(snapshot.model, now), self.instances.get(snapshot.model)
        if self.rules.eager or snapshot.live(oldest) & ~(own.live(oldest) if own else 0):
            self.merges.append(QueuedTask(False, snapshot, now))
            if not self.running:
                self._start_task(now)
        else:
            self.meter.totals.discarded += 1

    # The processor

    def _start_task(self, now: float) -> None:
        """Start the next task. Merges go first, but a running task is never interrupted."""
        queue = self.merges or self.trainings
        self.running = task = queue.popleft() if queue else None
        if task:
            takes = self.rules.train_time if task.training else self.rules.merge_time
            self.node.set_timer(now + takes, task)

    def _complete(self, task: QueuedTask, now: float) -> None:
        """Finish a task. The instance keeps the union of both sets, or the newest that fit."""
        model, totals = task.addition.model, self.meter.totals
        oldest, own = self.calendar.oldest(model, now), self.instances.get(model)
        union = task.addition.live(oldest)
        if own:
            union |= own.live(oldest)
            self.meter.held(own, self._metered[model], now)
        weights = self.learn(task, own, oldest)
        self.instances[model] = Instance(model, oldest, newest(union, self.rules.capacity), weights)
        self._metered[model] = now
        if task.training:
            totals.trained += 1
            totals.train_delays += now - task.queued
        else:
            totals.merged += 1
            totals.merge_delays += now - task.queued
        self._start_task(now)

    def learn(self, task: QueuedTask, own: Instance | None, oldest: int) -> bytes:
        """The weights after a task. An abstract instance has none."""
        return b""

    # The clock, and measuring

    def on_timer(self, now: float, tag: Any) -> None:
        if tag is None:
            self._to_come -= 1
            _, happen = self._agenda[self._to_come]
            happen(now)
            self._await_agenda()
        elif self.running and tag is self.running:  # Otherwise leaving has erased the task.
            self._complete(self.running, now)

    def _read_agenda(
        self, data: Mapping[str, Array]
    ) -> list[tuple[float, Callable[[float], None]]]:
        """The node's fixed events (visits, observations and ends of batches), the latest first."""
        agenda: list[tuple[float, Callable[[float], None]]] = []
        visits = (data[name].tolist() for name in ("enter", "leave", "subscriptions"))
        for enter, leave, subscriptions in zip(*visits, strict=True):
            agenda += (enter, partial(self.enter, subscriptions)), (leave, self.leave)
        for model, number in data["observed"].tolist():
            birth = float(self.calendar.births[number])
            agenda.append((birth, partial(self.observe, model, number)))
        *earlier_ends, end = self.rules.batch_ends
        agenda += [(time, self._close_batch) for time in earlier_ends]
        return sorted((each for each in agenda if each[0] < end), key=itemgetter(0))[::-1]

    def _await_agenda(self) -> None:
        if self._to_come:
            self.node.set_timer(self._agenda[self._to_come - 1][0])

    def _meter_instances(self, now: float) -> None:
        for model, instance in self.instances.items():
            self.meter.held(instance, self._metered[model], now)
            self._metered[model] = now

    def _close_batch(self, now: float) -> None:
        self._meter_instances(now)
        self.meter.close_batch()

    def present(self, now: float) -> list[Instance]:
        """The instances that count as available, without what has expired."""
        found = []
        for model, instance in self.instances.items():
            oldest = self.calendar.oldest(model, now)
            if (live := instance.live(oldest)) or self.rules.eager:
                found.append(Instance(model, oldest, live, instance.weights))
        return found

    def sample(self, now: float) -> dict[str, Array | float]:
        present, births = self.present(now), self.calendar.births
        latest = [
            each.oldest + each.observations.bit_length() - 1
            for each in present
            if each.observations
        ]
        figures: dict[str, Array | float] = {
            "subscriptions": len(self.subscriptions),
            "instances": len(present),
            "stored": sum(each.observations.bit_count() for each in present),
            "staleness_s": now - sum(births[each] for each in latest) / len(latest)
            if latest
            else np.nan,
        }
        if now >= self.rules.batch_ends[-1]:
            if len(self.meter.batches) < len(self.rules.batch_ends):
                self._close_batch(now)
            figures["batches"] = np.array(self.meter.batches[1:])
        return figures


def send_list(own: bytes, peer: bytes) -> list[tuple[float, int, bool]]:
    """The transfers that two digests call for, each as (random lot, model, whether outgoing).

    Both nodes sort by the same lots, and so shuffle the list alike.
    """
    offered = {offer[0]: offer for offer in _OFFER.iter_unpack(peer)}
    items = []
    for model, fingerprint, lot in _OFFER.iter_unpack(own):
        if model in offered:
            _, peer_fingerprint, peer_lot = offered[model]
            if fingerprint != peer_fingerprint:
                if fingerprint:
                    items.append((lot, model, True))
                if peer_fingerprint:
                    items.append((peer_lot, model, False))
    items.sort()
    return items
