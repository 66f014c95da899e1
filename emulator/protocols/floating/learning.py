"""Floating Gossip whose instances carry the weights of a real model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emulator.arrays import Array, Floats
from emulator.learning.model import Trainer
from emulator.learning.shard import Rows, Shard
from emulator.protocols.events import Node
from emulator.protocols.floating.node import FloatingNode, QueuedTask
from emulator.protocols.floating.observations import Instance


class Batches:
    """Sets of a node's rows, each with the labels that were true at its time."""

    def __init__(self, data: Mapping[str, Array], prefix: str) -> None:
        self._rows = Shard.from_arrays(data, prefix).rows
        self._places, self._labels, self._offsets = (
            data[f"{prefix}batch {name}"] for name in ("rows", "labels", "offsets")
        )

    def __getitem__(self, batch: int) -> Rows:
        own = slice(*self._offsets[batch : batch + 2])
        return replace(self._rows.take(self._places[own]), labels=self._labels[own])


class LearningNode(FloatingNode):
    """A node that trains real weights, on a batch of rows for each observation."""

    checkpointed = FloatingNode.checkpointed

    def __init__(self, node: Node, forget: bool, **rules: Any) -> None:
        super().__init__(node, **rules)
        assert node.model
        data = node.data
        self.model, self.untrained, self.forget = node.model, data["initial"], forget
        self.shown = Batches(data, "") if "batch rows" in data else None
        """The rows of each of its observations. None if the node draws from rows of its own."""
        self._observed = {number: k for k, number in enumerate(data["observed"][:, 1].tolist())}
        self._asked = Batches(data, "test ")
        self._tests = {
            now: (k, int(model)) for k, (now, model) in enumerate(data["tests"].tolist())
        }

    def learn(self, task: QueuedTask, own: Instance | None, oldest: int) -> bytes:
        """Train or merge. In a merge, each side is weighted by its number of live observations."""
        held = own.live(oldest).bit_count() if own else 0
        added = task.addition.live(oldest).bit_count()
        present = own if held or self.rules.eager else None
        weights = self._weights(present, oldest) if present else self.untrained
        if task.training:
            return (self._trainer(task.addition).train(weights) if added else weights).tobytes()
        theirs = self._weights(task.addition, oldest)
        if not (present or added):
            return theirs.tobytes()
        share = added / (held + added) if held + added else 0.5
        return ((1 - share) * weights + share * theirs).tobytes()

    def estimate(self, now: float) -> Floats:
        present = self.present(now)
        return self._weights_at(present[0].model, now) if present else self.untrained

    def sample(self, now: float) -> dict[str, Array | float]:
        """Add test accuracy. A subscriber without an instance uses the untrained weights."""
        test, model = self._tests.get(now, (None, -1))
        accuracy, holds = np.nan, any(each.model == model for each in self.present(now))
        if test is not None and len(rows := self._asked[test]):
            weights = self._weights_at(model, now) if holds else self.untrained
            answers = self.model.architecture.predict(weights, rows.features)
            accuracy = float(np.mean(answers == rows.labels))
        scores = {"accuracy": accuracy if holds else np.nan, "mean_accuracy": accuracy}
        return super().sample(now) | scores | {"tested": model}

    def _trainer(self, observation: Instance) -> Trainer:
        if self.shown is None:
            return self.model
        number = observation.oldest + observation.observations.bit_length() - 1
        rows = self.shown[self._observed[number]]
        return Trainer(self.model.architecture, Shard.of_one(rows, number))

    def _weights_at(self, model: int, now: float) -> Array:
        return self._weights(self.instances[model], self.calendar.oldest(model, now))

    def _weights(self, instance: Instance, oldest: int) -> Array:
        """An instance's weights. With `forget`, they fade to the untrained ones as it expires."""
        weights = np.frombuffer(instance.weights, self.untrained.dtype)
        if not (self.forget and instance.observations):
            return weights
        kept = instance.live(oldest).bit_count() / instance.observations.bit_count()
        return self.untrained + kept * (weights - self.untrained)
