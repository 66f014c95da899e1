"""Asynchronous pairwise gossip (Boyd, Ghosh, Prabhakar and Shah, 2006), on links that take time.

    asker                      neighbour
      | --- offer(x) --------->  |   free: answers, and is busy until the answer lands
      | <-- answer(y) ---------  |   busy: refuses
    both now hold (x + y) / 2

A node takes part in one exchange at a time. Were exchanges to overlap, nodes would average values
that no longer exist, and on slow links the sum would drift or the values diverge.
"""

import math
from typing import Any

import numpy as np

from emulator.arrays import Floats
from emulator.protocols.events import EventProtocol, Node

_HALF = np.array(0.5)
"""NumPy would convert a plain float on every use."""


class Pairwise(EventProtocol):
    def __init__(self, node: Node, period: float) -> None:
        super().__init__(node)
        self.period = period
        self.random = node.random.random
        self.value: Floats = node.data["initial"]
        self.value_before = self.value
        self.busy_until = 0.0
        if node.neighbours:
            self._schedule_attempt(0)

    def on_timer(self, now: float, tag: Any) -> None:
        node = self.node
        if now >= self.busy_until:
            chosen = node.neighbours[int(self.random() * len(node.neighbours))]
            if node.send(chosen, "offer", self.value) < math.inf:
                # Waits are memoryless, so the next one may as well begin when this is over.
                self.value_before, self.busy_until = self.value, math.inf
                return
        self._schedule_attempt(now)

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        if kind != "offer":
            if kind == "answer":
                self._average(payload)
            self.busy_until = now
            self._schedule_attempt(now)
        elif now < self.busy_until:
            self.node.send(sender, "refusal")
        elif (arrival := self.node.send(sender, "answer", self.value)) < math.inf:
            self._average(payload)
            self.busy_until = arrival

    def on_missing(self, now: float, sender: int, kind: str) -> None:
        if kind != "offer":
            self.on_message(now, sender, "refusal", b"")

    def estimate(self, now: float) -> Floats:
        # An exchange counts at both ends from the same instant, so the sum holds at any time.
        return self.value if now > self.busy_until else self.value_before

    def _average(self, other: Floats) -> None:
        mean = self.value + other
        mean *= _HALF
        mean.setflags(write=False)  # Read-only, so that it can be sent without a copy.
        self.value_before, self.value = self.value, mean

    def _schedule_attempt(self, now: float) -> None:
        self.node.set_timer(now - self.period * math.log(1 - self.random()))
