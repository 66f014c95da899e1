"""Asynchronous pairwise gossip (Boyd, Ghosh, Prabhakar and Shah, 2006), on links that take time.

A node takes part in one exchange at a time. Were exchanges to overlap, nodes would average values
that no longer exist, and on slow links the sum would drift or the values diverge.
"""

import math
from typing import Any

import numpy as np

from emulator.arrays import Floats
from emulator.protocols.events import Contact, EventProtocol, Node

_HALF = np.array(0.5, np.float32)
"""One half as an array, since NumPy would convert a plain float on every use."""
_TRAIN = "train"
_FREE, _BUSY = b"free", b""


class TrainingTimer:
    """A timer that trains a node's model at regular times, or as often as its processor allows."""

    checkpointed = ("done",)

    def __init__(self, node: Node, every: float) -> None:
        assert node.model
        self.node, self.model, self.done = node, node.model, 0
        self.takes = node.compute_time(self.model.local_steps)
        self.every = max(every, self.takes)
        node.set_timer(self.takes, _TRAIN)

    def skip_to(self, now: float) -> None:
        """Skip the trainings that fell into the node's absence."""
        self.done = max(self.done, math.floor((now - self.takes) / self.every))

    def finish(self, now: float, weights: Floats) -> Floats:
        trained = self.model.train(weights)
        self.done += 1
        next_done = now + self.node.compute_time(self.model.take_steps())
        self.node.set_timer(max(self.done * self.every + self.takes, next_done), _TRAIN)
        return trained


class Pairwise(EventProtocol):
    """At random times a node asks a neighbour. With a model, it also trains once a period.

    asker                      neighbour
      | --- offer(x) --------->  |   free: answers, and is busy until the answer lands
      | <-- answer(y) ---------  |   busy: refuses
    both now hold (x + y) / 2
    """

    paces_itself = True
    checkpointed = ("value", "sent", "busy_until", "training")

    def __init__(self, node: Node, period: float) -> None:
        super().__init__(node)
        self.period = period
        self.random = node.random.random
        self.value: Floats = node.data["initial"]
        self.sent = self.value
        self.busy_until = 0.0
        self.steps = 0 if node.model else 1
        """The steps of compute time that pass before a value is sent."""
        self.training = node.model and TrainingTimer(node, period)
        if node.neighbours:
            self._schedule_attempt(0)

    def on_timer(self, now: float, tag: str | None) -> None:
        if tag and self.training:
            self.value = self.training.finish(now, self.value)
            return
        if now >= self.busy_until and (near := self.node.reachable()):
            chosen = near[int(self.random() * len(near))]
            if self.node.send(chosen, "offer", self.value, self.steps) < math.inf:
                # Waits are memoryless, so the next one may as well begin when this is over.
                self.sent, self.busy_until = self.value, math.inf
                return
        self._schedule_attempt(now)

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        if kind != "offer":
            if kind == "answer":
                self._average(payload)
            self.busy_until = now
            self._schedule_attempt(now)
        elif now < self.busy_until:
            self.node.send(sender, "refusal", b"", 0)
        elif (arrival := self.node.send(sender, "answer", self.value, self.steps)) < math.inf:
            self.sent, self.busy_until = self.value, arrival
            self._average(payload)

    def on_missing(self, now: float, sender: int, kind: str) -> None:
        if kind != "offer":
            self.on_message(now, sender, "refusal", b"")

    def estimate(self, now: float) -> Floats:
        # An exchange counts at both ends from the same instant, so the sum holds at any time.
        return self.value if now > self.busy_until else self.sent

    def _average(self, other: Floats) -> None:
        mean = self.sent + other
        mean *= _HALF
        if self.value is not self.sent:  # Keep what was learnt meanwhile.
            mean += self.value - self.sent
        mean.setflags(write=False)  # Read-only, so that it can be sent without a copy.
        self.value = mean

    def _schedule_attempt(self, now: float) -> None:
        self.node.set_timer(now - self.period * math.log(1 - self.random()))


class ContactPairwise(EventProtocol):
    """Each contact is one chance to average. With a model, a node also trains at regular times.

    The two values cross the shared link in turn. Both nodes adopt the mean in the instant that the
    second has arrived, and neither does if the contact ends sooner, so the sum holds at any time.
    """

    paces_itself = only_transfers = True
    checkpointed = ("value", "sent", "busy_until", "completes", "training")

    def __init__(self, node: Node, period: float) -> None:
        super().__init__(node)
        self.value: Floats = node.data["initial"]
        self.sent = self.value
        self.busy_until = 0.0
        self.completes = False
        self.training = node.model and TrainingTimer(node, period)

    def digest(self, now: float) -> bytes:
        return _FREE if now >= self.busy_until else _BUSY

    def on_contact(self, now: float, contact: Contact) -> None:
        if _BUSY in (contact.own_digest, contact.peer_digest):
            return
        bits = 8 * self.value.nbytes
        turn = bits * contact.seconds_per_bit
        self.node.transfer("value", self.value, bits, wait=turn * (self.node.id > contact.peer))
        both_arrived = contact.arrival(bits, wait=turn)
        self.sent, self.completes = self.value, both_arrived <= contact.end
        self.busy_until = min(both_arrived, contact.end)

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        if self.completes:
            self.node.set_timer(self.busy_until, (payload - self.sent) / 2)

    def on_timer(self, now: float, tag: Any) -> None:
        """Train, or add an exchange's change, which keeps whatever was learnt meanwhile."""
        if isinstance(tag, str) and self.training:
            self.training.skip_to(now)
            self.value = self.training.finish(now, self.value)
        else:
            self.value = self.value + tag

    def estimate(self, now: float) -> Floats:
        return self.value
