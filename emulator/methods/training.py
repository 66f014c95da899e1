"""What the synchronous methods that train the scenario's model have in common."""

from typing import Any, ClassVar

import numpy as np

from emulator.errors import InputError, describe_error
from emulator.methods.base import Method
from emulator.protocols.training.base import build
from emulator.protocols.training.compression import Compressor
from emulator.results.summary import Sections, Values
from emulator.runtime.user_code import installed
from emulator.scenario.parts import Part
from emulator.tasks.base import Setup
from emulator.tasks.model_training import ModelTraining, train_for
from emulator.theory.seconds import Steps


class TrainingMethod(Method):
    """A synchronous training method. Its `Spec` may have `compression` and `aggregate`."""

    task: ModelTraining
    copies: ClassVar[int] = 0
    """How many further vectors of a model's size a node keeps."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.compression: Part | None = getattr(self.spec, "compression", None)
        self.shows_models &= not self.compression
        copies = self.copies + 3 * bool(self.compression or getattr(self.spec, "aggregate", None))
        self.task = train_for(setup, self.spec.rounds, copies)
        self.steps = Steps(self.task.recipe.local_steps)
        self.bits = self.task.bits
        """The size of one model as it is sent."""
        self.gossip_step = 1.0
        keys = ("compression", "aggregate")
        self.parts = {key: self._part(key) for key in keys if hasattr(self.spec, key)}
        """The compressor and the aggregator, as parameters for the node code."""

    def describe(self) -> Sections:
        protocol: Values = {
            key: getattr(self.spec, key).kind for key in self.parts if self.parts[key]
        }
        sizes = {"compressed_to": self.bits / self.task.bits} if self.compression else {}
        return {"protocol": protocol | sizes}

    def _part(self, key: str) -> Values | None:
        """Try a compressor or an aggregator, to find mistakes and sizes before the run starts."""
        if not (stated := getattr(self.spec, key)):
            return None
        part, weights = stated.for_hosts(), self.task.model.initial_weights
        self.setup.include(stated.kind)
        try:
            with installed(self.setup.modules):
                made = build(part)
                if key == "compression":
                    if not isinstance(made, Compressor):
                        raise InputError(f"derive it from {Compressor.__module__}.Compressor")
                    sent = made.encode(weights.copy(), np.random.default_rng(0))
                    self.gossip_step = getattr(stated, "step", None) or made.step
                    result = made.decode(sent, len(weights))
                    self.bits = 8 * sum(_vector(each).nbytes for each in sent.values())
                else:
                    result = made(np.array([weights, weights]), weights.copy())
        except Exception as error:
            raise InputError(
                f"protocol.{key}: {stated.kind} failed:\n{describe_error(error)}"
            ) from None
        if np.shape(result) != weights.shape:
            raise InputError(
                f"protocol.{key}: {stated.kind} must give a vector of {len(weights):,} weights, not"
                f" the shape {np.shape(result)}"
            )
        return part | {"step": getattr(stated, "step", None)}


def _vector(sent: Any) -> Any:
    if not isinstance(sent, np.ndarray) or not sent.ndim:
        raise InputError(f"encode must return arrays by name, and one is {sent!r:.40}")
    return sent
