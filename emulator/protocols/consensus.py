"""Neighbour averaging, plain and accelerated."""

from typing import Literal

import numpy as np

from emulator.arrays import Floats
from emulator.protocols.rounds import Inbox, Mixing, Nodes, RoundProtocol

Weights = Literal["neighbour", "metropolis"]


def link_weights(nodes: Nodes, weights: Weights) -> Floats:
    """How much of its next value a node takes from each link. It keeps the rest of its own."""
    degrees = nodes.degrees[nodes.receivers]
    if weights == "neighbour":
        return 1 / degrees
    return 1 / (1 + np.maximum(degrees, nodes.sender_degrees))


def averaging(nodes: Nodes, weights: Weights = "metropolis", lazy: bool = False) -> Mixing:
    """The weighted mean over a node and its neighbours. A lazy one moves only half way."""
    taken = link_weights(nodes, weights) / (2 if lazy else 1)
    return Mixing(nodes, taken, own=1 - nodes.total(taken))


class Consensus(RoundProtocol):
    """x <- W x, or x <- (x + W x) / 2 if lazy."""

    checkpointed: tuple[str, ...] | None = ("values",)

    def __init__(self, nodes: Nodes, weights: Weights, lazy: bool) -> None:
        super().__init__(nodes)
        self.values: Floats = nodes.data["initial"]
        self.weights, self.lazy = weights, lazy

    def rewire(self, nodes: Nodes) -> None:
        self.mix = averaging(nodes, self.weights, self.lazy)

    def send(self, step: int) -> Floats:
        return self.values

    def receive(self, step: int, inbox: Inbox) -> None:
        self.values = self.mix(inbox)

    def estimates(self) -> Floats:
        self.values.flags.writeable = False  # So the runtime may keep it without a copy.
        return self.values


class Chebyshev(Consensus):
    """Applies the polynomial in W that is smallest on `interval`, where W's other eigenvalues lie.

    Its three-term recurrence needs one earlier value and no further message.
    """

    checkpointed = ("values", "earlier", "momentum")

    def __init__(
        self, nodes: Nodes, weights: Weights, lazy: bool, interval: tuple[float, float]
    ) -> None:
        super().__init__(nodes, weights, lazy)
        low, high = interval
        self.centre = (low + high) / 2
        self.radius = (high - low) / 2 / (1 - self.centre)
        self.momentum = 2.0
        self.earlier = self.values

    def receive(self, step: int, inbox: Inbox) -> None:
        current = self.values
        super().receive(step, inbox)
        self.values = (self.values - self.centre * current) / (1 - self.centre)
        if step > 1:
            self.momentum = 1 / (1 - self.radius**2 * self.momentum / 4)
            self.values = self.earlier + self.momentum * (self.values - self.earlier)
        self.earlier = current
