"""Training a PyTorch module for the nodes of one host, many of them in one call if it is small."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emulator.arrays import Array, Ints
from emulator.errors import InputError
from emulator.learning.model import Recipe
from emulator.learning.shard import Shard
from emulator.learning.torch_model import FEWEST_TOGETHER, VALUES_AT_ONCE, TorchModel, logits_of
from emulator.randomness import generator

_LEAST_PADDED = 32
"""Smaller batches are filled up to this size, so that nodes with few rows share one call."""
_PADDING = -100
"""The label that PyTorch's cross-entropy ignores."""


class _Progress:
    """What a node keeps to itself: its batches, whole-number buffers and optimizer's state."""

    checkpointed = ("saved",)

    def __init__(self, model: TorchModel, batches: Iterator[tuple[Ints, int]]) -> None:
        self._parameters, self._batches, self._drawn = [*model.parameters.values()], batches, 0
        self.counters = [each.clone() for each in model.counters]
        self.optimizer: Any = defaultdict(dict)

    def next_batch(self) -> tuple[Ints, int]:
        self._drawn += 1
        return next(self._batches)

    @property
    def saved(self) -> tuple[int, Any]:
        states = [self.optimizer[each] for each in self._parameters]
        return self._drawn, _map(_from_tensor, [self.counters, states])

    @saved.setter
    def saved(self, saved: tuple[int, Any]) -> None:
        while self._drawn < saved[0]:
            self.next_batch()
        self.counters, states = _map(_to_tensor, saved[1])
        self.optimizer.update(zip(self._parameters, states, strict=True))


def _map(change: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map(change, each) for key, each in tree.items()}
    return [_map(change, each) for each in tree] if isinstance(tree, list) else change(tree)


def _from_tensor(leaf: Any) -> Any:
    return (leaf.numpy(force=True), str(leaf.device)) if isinstance(leaf, Tensor) else leaf


def _to_tensor(leaf: Any) -> Any:
    return torch.tensor(leaf[0], device=leaf[1]) if isinstance(leaf, tuple) else leaf


class TorchDescent:
    """The steps of a host's nodes."""

    def __init__(self, model: TorchModel, shard: Shard) -> None:
        self._model, self._rows, recipe = model, shard.rows, model.recipe
        self._sizes = np.minimum(shard.sizes.clip(_LEAST_PADDED), recipe.batch).tolist()
        nodes = zip(shard.nodes.tolist(), itertools.pairwise(shard.offsets), strict=True)
        self.progress = [_Progress(model, _batches(recipe, node, *rows)) for node, rows in nodes]
        self._optimizer = None if model.rate else _optimizer(model)
        per_node = len(model.initial_weights) + max(self._sizes) * model.activations
        self._together = VALUES_AT_ONCE // per_node
        at_worst = len(model.initial_weights) + min(recipe.batch, 128) * model.activations
        self._batched = at_worst * FEWEST_TOGETHER < VALUES_AT_ONCE and model.batches

    def __call__(self, weights: Array, places: Ints) -> None:
        model, stack = self._model, np.atleast_2d(weights)
        batched = self._batched and weights.ndim == 2
        model.module.train()
        with model.isolated():
            for piece in self._pieces(places.tolist(), max(self._together, 1) if batched else 1):
                adjacent = piece[-1] - piece[0] == len(piece) - 1
                index = slice(piece[0], piece[-1] + 1) if adjacent else piece
                block = torch.from_numpy(stack[index]).to(model.device)
                for _ in range(model.recipe.local_steps):
                    (self._step_together if batched else self._step_alone)(block, piece)
                stack[index] = block.cpu().numpy()  # NumPy skips this if it is the same memory.

    def _pieces(self, places: list[int], most: int) -> Iterator[list[int]]:
        """Nodes whose batches have one size, in even groups."""
        by_size = self._sizes.__getitem__
        for _, group in itertools.groupby(sorted(places, key=by_size), by_size):
            alike = list(group)
            yield from (each.tolist() for each in np.array_split(alike, -(-len(alike) // most)))

    def _fetch(self, indices: Ints) -> tuple[Tensor, Tensor]:
        """The examples and labels of these rows. The index -1 is padding."""
        rows = self._rows.take(np.where(indices < 0, indices[:, :1], indices).ravel())
        labels = torch.from_numpy(np.where(indices.ravel() < 0, _PADDING, rows.labels))
        return self._model.examples(rows.features), labels.to(self._model.device, torch.int64)

    def _step_alone(self, block: Tensor, piece: list[int]) -> None:
        model, [place] = self._model, piece
        batch, seed = self.progress[place].next_batch()
        examples, labels = self._fetch(batch[None])
        model.bind(block[0])
        for counter, own in zip(model.counters, self.progress[place].counters, strict=True):
            counter.data = own
        parameters = list(model.parameters.values())

        def closure() -> Tensor:
            for parameter in parameters:
                parameter.grad = None
            model.seed(seed)
            loss = functional.cross_entropy(logits_of(model.module(examples)), labels)
            loss.backward()
            return loss

        if self._optimizer:
            self._optimizer.state = self.progress[place].optimizer
            self._optimizer.step(closure)
        else:
            closure()
            self._descend(parameters, [parameter.grad for parameter in parameters])
        self._keep_replaced_buffers()
        model.store(block[0])

    def _step_together(self, block: Tensor, piece: list[int]) -> None:
        model, indices = self._model, np.full((len(piece), max(self._sizes[piece[0]], 2)), -1)
        for own, place in zip(indices, piece, strict=True):
            batch, _ = self.progress[place].next_batch()
            own[: len(batch)] = batch
        examples, labels = self._fetch(indices)
        stacks = [each.requires_grad_() for each in model.split(block)]
        logits = model.forward_together(stacks, examples.unflatten(0, indices.shape))
        losses = functional.cross_entropy(logits.flatten(0, 1), labels, reduction="none")
        counts = (labels != _PADDING).view(indices.shape).sum(1, keepdim=True)
        gradients = torch.autograd.grad((losses.view(indices.shape) / counts).sum(), stacks)
        if not self._optimizer:
            self._descend(stacks, gradients)
            return
        for row, place in enumerate(piece):
            model.bind(block[row])
            for parameter, gradient in zip(model.parameters.values(), gradients, strict=True):
                parameter.grad = gradient[row].contiguous()
            self._optimizer.state = self.progress[place].optimizer
            self._optimizer.step()
            model.store(block[row])

    def _descend(self, tensors: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
        for tensor, gradient in zip(tensors, gradients, strict=True):
            if gradient is not None:
                tensor.data.sub_(gradient, alpha=self._model.rate)

    def _keep_replaced_buffers(self) -> None:
        """A module may assign a new tensor to a buffer, where BatchNorm changes the old one."""
        module = self._model.module
        for name, buffer in self._model.buffers.items():
            if (current := module.get_buffer(name)) is not buffer:
                owner, _, attribute = name.rpartition(".")
                setattr(module.get_submodule(owner), attribute, buffer.copy_(current.detach()))


def _batches(recipe: Recipe, node: int, start: int, end: int) -> Iterator[tuple[Ints, int]]:
    """A node's rows, shuffled anew for each epoch, with a seed for each batch's dropout."""
    random, size = generator(recipe.seed, "batches", node), min(recipe.batch, end - start)
    while True:
        order = start + random.permutation(end - start)
        batches = order[: len(order) - len(order) % size].reshape(-1, size)
        if size == 1:  # BatchNorm refuses a single row. Twice the row has the same gradient.
            batches = batches.repeat(2, axis=1)
        yield from zip(batches, random.integers(2**32, size=len(batches)).tolist(), strict=True)


def _optimizer(model: TorchModel) -> Any:
    settings = dict(model.settings)
    kinds = {
        name.lower(): kind
        for name, kind in vars(torch.optim).items()
        if isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)
        if kind is not torch.optim.Optimizer
    }
    if not (kind := kinds.get((name := settings.pop("name")).lower())):
        known = ", ".join(each.__name__ for each in kinds.values())
        raise InputError(f"model.optimizer.name: torch.optim has no {name}; use one of {known}")
    try:
        return kind(model.parameters.values(), **settings)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"model.optimizer: {error}") from None
