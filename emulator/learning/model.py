"""The scenario's model in any framework, and its training on the rows of some nodes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import InputError, describe_error
from emulator.learning.scores import Scores, join_scores, score_predictions
from emulator.learning.shard import Matrix, Rows, Shard

SizeCheck: TypeAlias = Callable[[str, float], None]
"""Is told what is about to take so many bytes, and may refuse it."""


class Descent(Protocol):
    """The training of some nodes."""

    @property
    def progress(self) -> list[Any]:
        """What each node keeps beside its weights, as an object that can be checkpointed."""

    def __call__(self, weights: Array, places: Ints) -> None:
        """Take the local steps of the nodes at some places, on their rows of a stack of weights."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """The scenario's `model` section with the data's shape and the seed, all as JSON values."""

    name: str
    parameters: Mapping[str, Any]
    shape: Sequence[int]
    """Of one example."""
    classes: int
    seed: int
    batch: int = 1
    local_steps: int = 1
    optimizer: Mapping[str, Any] | None = None
    device: str | None = None
    threads: int | None = None
    """None leaves their number to the framework."""

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def for_hosts(self) -> dict[str, Any]:
        """With one thread, so that results depend on no machine's cores."""
        return asdict(self) | {"threads": 1}


class Model(ABC):
    """An architecture. Its weights are kept outside it, as one flat vector for each node."""

    initial_weights: Array
    """Where every node starts. Its type is that of all the model's weights."""
    operations: int
    """Roughly how many multiplications it takes to classify a row."""
    copies: int
    """How many times its weights a node keeps beside them, as an optimizer's state or the like."""
    library_bytes = 0
    """What its framework adds to each host's memory, if that is much."""
    libraries: Sequence[str] = ()
    """The modules of that framework, which forked hosts import once for all."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @abstractmethod
    def descent(self, shard: Shard) -> Descent:
        """The training of these nodes. Its randomness is keyed by the seed and the node."""

    @abstractmethod
    def answer(self, weights: Array, features: Matrix) -> tuple[Ints, Floats | None]:
        """Each row's class index, and its log-probability of each class if the model has one."""

    def predict(self, weights: Array, features: Matrix) -> Ints:
        return self.answer(weights, features)[0]

    def score(self, weights: Array, rows: Rows, class_sizes: Ints | None = None) -> Scores:
        """Scores one weight vector, or each row of a stack of them."""
        scores = []
        for vector in np.atleast_2d(weights):
            classes, chances = self.answer(vector, rows.features)
            true = np.nan if chances is None else chances[np.arange(len(rows)), rows.labels]
            scores.append(score_predictions(classes, rows.labels, -np.mean(true), class_sizes))
        return join_scores(scores)

    def seconds(self, rows: int, training: bool = False) -> float:
        """A rough time for a pass over so many rows. Being no measurement, it always repeats."""
        per_row = 4e-7 + (self.operations + 20 * self.recipe.width) / 1e10
        return (1e-4 + len(self.initial_weights) / 1e9 + rows * per_row) * (3 if training else 1)

    def rows_within(self, seconds: float, training: bool = False) -> int:
        """How many rows a pass covers in this rough time."""
        none, one = (self.seconds(rows, training) for rows in (0, 1))
        return max(int((seconds - none) / (one - none)), 0)

    def try_out(self, rows: Rows) -> None:
        """Train and classify once, so that no mistake shows only after a run."""
        name, trainer = self.recipe.name, Trainer(self, Shard.of_one(rows))
        try:
            answers = np.asarray(self.predict(trainer.train(self.initial_weights), rows.features))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"model: {name} failed:\n{describe_error(error)}") from None
        if answers.shape != rows.labels.shape:
            raise InputError(
                f"model.name: {name}.predict must return one class index a row, but gave"
                f" the shape {answers.shape} for {len(rows)} rows"
            )


class Trainer:
    """The scenario's model, as a protocol sees it: it trains each node on that node's own rows."""

    checkpointed = ("steps", "_taken", "_progress")

    def __init__(self, model: Model, shard: Shard) -> None:
        self.architecture, self.local_steps = model, model.recipe.local_steps
        self.sizes = shard.sizes
        """How many rows each node holds."""
        self.steps: Any = 0
        """How many steps each node has trained: one number, or one for each."""
        self.present: Bools | None = None
        """Which nodes are there to train, if some are not."""
        self._taken = self.steps
        self._descend, self._all = model.descent(shard), np.arange(len(shard.nodes))
        self._progress = self._descend.progress

    def train(self, weights: Array) -> Array:
        """The weights after `local_steps` steps: a row for each node, or one node's vector."""
        trained = np.array(weights, self.architecture.initial_weights.dtype, order="C")
        self.descend(trained)
        return trained

    def descend(self, weights: Array, chosen: Bools | None = None) -> None:
        """The same in place, which spares a copy; and if some are `chosen`, only for those."""
        if self.present is not None:
            chosen = self.present if chosen is None else self.present & chosen
        self.steps = self.steps + self.local_steps * (1 if chosen is None else chosen)
        self._descend(weights, self._all if chosen is None else self._all[chosen])

    def take_steps(self) -> Any:
        """How many steps each node has trained since the last call."""
        steps, self._taken = self.steps - self._taken, self.steps
        return steps
