"""Gossip learning (Ormándi, Hegedűs and Jelasity, 2013), with the merge by age of their 2019 paper.

Once a period a node sends its model and its age to a random neighbour. The receiver merges the
model with its own, weighted by their ages, takes the greater age, and trains.
"""

from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.protocols.events import Contact, EventProtocol, Node


class GossipLearning(EventProtocol):
    """A node merges at once, but trains only as often as its processor allows."""

    paces_itself = True
    checkpointed = ("weights", "age", "trainings_due", "send_due")

    def __init__(self, node: Node, period: float) -> None:
        super().__init__(node)
        assert node.model
        self.model, self.period = node.model, period
        self.weights: Array = node.data["initial"]
        self.age = 0.0
        """How many training steps lie behind the model."""
        self.trainings_due = 0
        self.send_due = False
        node.set_timer(node.random.uniform(0, period), "send")

    def on_timer(self, now: float, tag: str) -> None:
        if tag == "send":
            self.node.set_timer(now + self.period, "send")
            self.send_due = True
            if near := self.node.reachable():
                self._send(self.node.random.choice(near))
            return
        self.weights = self.model.train(self.weights)
        self.age += self.model.take_steps()
        self.trainings_due -= 1
        self._schedule_training(now, self.trainings_due > 0)

    def on_contact(self, now: float, contact: Contact) -> None:
        """Send a model that is overdue, as nobody was in reach at its time."""
        if self.send_due:
            self._send(contact.peer)

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        theirs, age = payload[:-1], float(payload[-1])
        share = age / (age + self.age) if age + self.age else 0.5
        self.weights, self.age = (1 - share) * self.weights + share * theirs, max(age, self.age)
        self._schedule_training(now, not self.trainings_due)
        self.trainings_due = min(self.trainings_due + 1, 2)  # One under way, and one waiting.

    def estimate(self, now: float) -> Array:
        return self.weights

    def _send(self, receiver: int) -> None:
        self.send_due = False
        self.node.send(
            receiver, "model", np.append(self.weights, self.weights.dtype.type(self.age))
        )

    def _schedule_training(self, now: float, wanted: bool) -> None:
        if wanted:
            self.node.set_timer(now + self.node.compute_time(self.model.local_steps), "trained")
