"""Decentralized training over contacts: train at regular times, and average with whoever is met."""

from collections.abc import Mapping
from typing import Any

from emulator.learning.model import Learner, Recipe
from emulator.learning.shard import Shard
from emulator.protocols.contact_pairwise import ContactPairwise
from emulator.protocols.events import Node


class ContactAveraging(ContactPairwise):
    def __init__(self, node: Node, recipe: Mapping[str, Any], every: float) -> None:
        model = Recipe(**recipe)
        super().__init__(node, model.initial_weights)
        self.learner = Learner(model, Shard.from_arrays(node.data).rows, node.id)
        self.every = every
        node.set_timer(0, 0)

    def on_timer(self, now: float, tag: Any) -> None:
        if isinstance(tag, int):  # How often the node has trained before.
            self.value = self.learner.train(self.value)
            self.node.set_timer((tag + 1) * self.every, tag + 1)
        else:
            super().on_timer(now, tag)
