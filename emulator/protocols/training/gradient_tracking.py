"""Gradient tracking (Pu and Nedić, 2021). Y follows the mean gradient of the whole network:

    X' = W (X - eta Y)        Y' = W Y + G(X') - G(X)        Y starts as G(X)

What a node's training does to its weights stands for -eta G, so any model and optimizer will do.
"""

import numpy as np

from emulator.protocols.consensus import averaging
from emulator.protocols.rounds import Inbox, Message, Nodes
from emulator.protocols.training.base import RoundTraining


class GradientTracking(RoundTraining):
    checkpointed = ("weights", "update", "tracker")

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        self.update, self.tracker = np.zeros_like(self.weights), np.zeros_like(self.weights)

    def rewire(self, nodes: Nodes) -> None:
        self.mix = averaging(nodes)

    def send(self, step: int) -> Message:
        self.tracker -= self.update
        self.update = self.model.train(self.weights)
        self.update -= self.weights
        self.tracker += self.update
        self.weights += (
            self.tracker if self.present is None else self.tracker * self.present[:, None]
        )
        return Message({"weights": self.weights, "tracker": self.tracker})

    def receive(self, step: int, inbox: Inbox) -> None:
        self.mix(inbox, "weights", out=self.weights)
        self.mix(inbox, "tracker", out=self.tracker)
