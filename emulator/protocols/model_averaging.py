"""Decentralized training: each node trains its model, and averages it with its neighbours'."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from emulator.arrays import Floats
from emulator.learning.model import Learner, Recipe
from emulator.learning.shard import Shard
from emulator.protocols.consensus import link_weights
from emulator.protocols.rounds import Inbox, Mixing, Nodes, RoundProtocol


class ModelAveraging(RoundProtocol):
    """All nodes start from the same weights, and train in the first of every `mixing` rounds."""

    def __init__(self, nodes: Nodes, recipe: Mapping[str, Any], mixing: int) -> None:
        super().__init__(nodes)
        model, shard = Recipe(**recipe), Shard.from_arrays(nodes.data)
        self.learners = [
            Learner(model, shard.held_by(row), node) for row, node in enumerate(nodes.ids.tolist())
        ]
        self.weights = np.tile(model.initial_weights, (len(nodes.ids), 1))
        self.mixing = mixing
        taken = link_weights(nodes, "metropolis")
        self.mix = Mixing(nodes, taken, 1 - nodes.total(taken))

    def send(self, step: int) -> Floats:
        if (step - 1) % self.mixing == 0:
            for row, learner in enumerate(self.learners):
                self.weights[row] = learner.train(self.weights[row])
        return self.weights

    def receive(self, step: int, inbox: Inbox) -> None:
        self.weights = self.mix(inbox)

    def estimates(self) -> Floats:
        return self.weights
