"""A PyTorch module as a model.

One module serves all nodes of a host: its tensors are pointed at a node's row of weights, which it
then trains in place. Small modules run for many nodes in one batched call.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError, describe_error
from emulator.learning.model import Descent, Model, Recipe, SizeCheck
from emulator.learning.scores import Scores, join_scores, score_predictions
from emulator.learning.shard import Matrix, Rows, Shard
from emulator.randomness import generator

_SGD = {"name": "SGD", "lr": 0.05}
_HINTS = (
    "\nIf the shape is the trouble: nn.Flatten() makes examples vectors, squeeze(1) drops the"
    " channel that square ones gain, and colour images need their channels first."
)
VALUES_AT_ONCE = 2**21
"""Of weights and activations in one call. More would fall out of the processor's cache."""
FEWEST_TOGETHER = 6
"""A batched call has overheads that fewer nodes do not win back."""


class TorchModel(Model):
    """The weights are the trainable parameters, followed by the floating-point buffers."""

    library_bytes = 250 * 2**20
    libraries = ("emulator.learning.torch_training",)

    def __init__(self, recipe: Recipe, build: Callable[..., Any], check: SizeCheck) -> None:
        super().__init__(recipe)
        self.device = torch.device(recipe.device or "cpu")
        self._on_gpu = self.device.type == "cuda"
        if self._on_gpu and not torch.cuda.is_available():
            raise InputError("model.device: PyTorch finds no GPU on this machine; use cpu")
        with self.isolated():
            self.seed(int(generator(recipe.seed, "model", 0).integers(2**31)))
            self.module = module = _build(recipe, build, check).to(self.device, torch.float32)
            self.activations, self.operations = self._trace()
            self._convolves = any(isinstance(each, nn.Conv2d) for each in module.modules())
            self._layout = self._quickest_layout()
        self.parameters = {name: p for name, p in module.named_parameters() if p.requires_grad}
        if not self.parameters:
            raise InputError(f"model.name: {recipe.name} has no parameters to train")
        stored = module.state_dict()
        self.buffers = {name: each for name, each in module.named_buffers() if name in stored}
        self.counters = [each for each in self.buffers.values() if not each.is_floating_point()]
        """Buffers of whole numbers, which cannot be averaged, and so stay with each node."""
        averaged = {name: b for name, b in self.buffers.items() if b.is_floating_point()}
        self._tensors: dict[str, Tensor] = {**self.parameters, **averaged}
        self._sizes = [tensor.numel() for tensor in self._tensors.values()]
        flat = torch.cat([tensor.detach().flatten() for tensor in self._tensors.values()])
        self.initial_weights = flat.cpu().numpy()
        self.operations = max(self.operations, len(flat))
        self.settings: dict[str, Any] = dict(recipe.optimizer or _SGD)
        if self.settings["name"].upper() == "SGD":
            self.settings = _SGD | self.settings | {"name": "SGD"}
        plain = self.settings.keys() == {"name", "lr"} and self.settings["name"] == "SGD"
        self.rate = self.settings["lr"] if plain and _is_positive(self.settings["lr"]) else None
        """Of plain SGD, which is quicker without an optimizer."""
        self.copies = 0 if self.rate else 1 if self.settings["name"] == "SGD" else 2

    def descent(self, shard: Shard) -> Descent:
        from emulator.learning.torch_training import TorchDescent

        return TorchDescent(self, shard)

    def answer(self, weights: Array, features: Matrix) -> tuple[Ints, Floats]:
        self.load(weights)
        size = max(VALUES_AT_ONCE // self.activations, 64)
        with self.isolated(), torch.no_grad():
            self.seed(0)
            pieces = (features[start : start + size] for start in range(0, features.shape[0], size))
            logits = torch.cat([logits_of(self.module(self.examples(each))) for each in pieces])
        chances = self._chances(logits)
        return chances.argmax(axis=1), chances

    def score(self, weights: Array, rows: Rows, class_sizes: Ints | None = None) -> Scores:
        together = VALUES_AT_ONCE // (len(self.initial_weights) + len(rows) * self.activations)
        if together < FEWEST_TOGETHER or not self.batches:
            return super().score(weights, rows, class_sizes)
        examples, scores = self.examples(rows.features), []
        self.module.eval()
        with self.isolated(), torch.no_grad():
            for piece in self._tensor(np.atleast_2d(weights)).split(together):
                copies = examples.expand(len(piece), *examples.shape)
                chances = self._chances(self.forward_together(self.split(piece), copies))
                true = np.take_along_axis(chances, rows.labels[None, :, None], 2).squeeze(2)
                answers, loss = chances.argmax(axis=2), -true.mean(axis=1)
                scores.append(score_predictions(answers, rows.labels, loss, class_sizes))
        return join_scores(scores)

    def load(self, weights: Array) -> nn.Module:
        """The module with these weights, ready to classify."""
        self.bind(self._tensor(weights))
        for name, buffer in self.buffers.items():
            if name.endswith("running_var"):  # Methods that correct their steps can overshoot.
                buffer.data = buffer.clamp(min=0)
        return self.module.eval()

    def split(self, weights: Tensor) -> list[Tensor]:
        """A vector or a stack of them, as views with the shapes of the module's tensors."""
        parts = zip(weights.split(self._sizes, -1), self._tensors.values(), strict=True)
        return [part.view(weights.shape[:-1] + tensor.shape) for part, tensor in parts]

    def bind(self, weights: Tensor) -> None:
        """Give the module these weights. A GPU gets copies, as cuDNN needs aligned memory."""
        for tensor, view in zip(self._tensors.values(), self.split(weights), strict=True):
            tensor.data = view.clone() if self._on_gpu else view

    def store(self, weights: Tensor) -> None:
        """Bring the weights that were bound up to date with the module's."""
        if self._on_gpu:
            torch.cat([tensor.data.flatten() for tensor in self._tensors.values()], out=weights)

    def examples(self, features: Matrix) -> Tensor:
        dense = features if isinstance(features, np.ndarray) else features.toarray()
        return self._tensor(dense).view(-1, *self.recipe.shape).to(memory_format=self._layout)

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self._on_gpu:
            torch.cuda.manual_seed(seed)

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Use the recipe's threads and repeatable kernels, and then restore the user's settings."""
        cudnn = torch.backends.cudnn
        threads, repeatable = torch.get_num_threads(), cudnn.deterministic
        torch.set_num_threads(self.recipe.threads or threads)
        cudnn.deterministic = True
        try:
            with torch.random.fork_rng([self.device] * self._on_gpu):
                yield
        finally:
            torch.set_num_threads(threads)
            cudnn.deterministic = repeatable

    def forward_together(self, parameters: Sequence[Tensor], examples: Tensor) -> Tensor:
        def forward(own: Sequence[Tensor], rows: Tensor) -> Tensor:
            named = dict(zip(self.parameters, own, strict=True))
            return logits_of(torch.func.functional_call(self.module, named, rows))

        logits: Tensor = torch.vmap(forward)(parameters, examples)
        return logits

    @cached_property
    def batches(self) -> bool:
        """Whether nodes can train in one call, which rules out state, randomness and the like.

        Convolutions would gain nothing, and be rounded by the number of nodes.
        """
        layers = [each for _, each in self.module.named_modules(remove_duplicate=False)]
        if len(set(layers)) < len(layers):  # A batched call would leave its tensors in those.
            return False
        if self.buffers or self._convolves or self.settings["name"].upper() == "LBFGS":
            return False
        stack = [torch.stack([each, each]) for each in self.parameters.values()]
        examples = torch.ones(2, 2, *self.recipe.shape, device=self.device)
        examples[1, 1] = 3
        try:
            with self.isolated():
                self.module.eval()
                self.forward_together(stack, examples)
                self.module.train()
                logits = self.forward_together(stack, examples)
                torch.autograd.grad(logits.sum(), stack)
        except Exception:
            return False
        # Batches get padded, so a row's answer must not depend on the other rows.
        return bool(torch.equal(logits[0, 0], logits[1, 0]))

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(self.device)

    def _chances(self, logits: Tensor) -> Floats:
        return logits.log_softmax(-1)[..., : self.recipe.classes].cpu().double().numpy()

    def _quickest_layout(self) -> torch.memory_format:
        """With channels last a CNN takes a third less time, but a `view` in the module may fail."""
        with suppress(Exception), torch.no_grad():
            if self._convolves:
                images = torch.zeros(2, *self.recipe.shape, device=self.device)
                self.module(images.to(memory_format=torch.channels_last))
                return torch.channels_last
        return torch.preserve_format

    def _trace(self) -> tuple[int, int]:
        """Run the module once, to count the values and the multiplications that a row takes."""
        recipe, counts = self.recipe, [(self.recipe.width, 0)]
        called: list[nn.Module] = []

        def count(layer: nn.Module, _: Any, output: Any) -> None:
            if isinstance(output, Tensor) and not any(True for _ in layer.children()):
                weight = getattr(layer, "weight", None)
                inputs = weight[0].numel() if isinstance(weight, Tensor) and weight.ndim else 0
                counts.append((output.numel() // 2, inputs + 10))
                called.append(layer)

        try:
            with nn.modules.module.register_module_forward_hook(count), torch.no_grad():
                output = self.module.eval()(torch.zeros(2, *recipe.shape, device=self.device))
        except Exception as error:
            raise InputError(
                f"model: {recipe.name} failed on a batch of examples of the shape"
                f" {tuple(recipe.shape)}:\n{describe_error(error)}"
                + _HINTS
                * (len(recipe.shape) > 1)
            ) from None
        shape = tuple(output.shape) if isinstance(output, Tensor) else ()
        if shape[:1] != (2,) or len(shape) > 2 or logits_of(output).shape[1] < recipe.classes:
            raise InputError(
                f"model.name: {recipe.name} must give {recipe.classes} scores a row, one for each"
                f" class, but gave {shape or type(output).__name__} for 2 rows"
            )
        shares = shape[1:] > (1,) and output.min() >= 0 and abs(output.sum() - 2) < 1e-5
        if shares or any(isinstance(each, nn.Sigmoid) for each in called[-1:]):
            raise InputError(
                f"model.name: {recipe.name} gives probabilities, but cross-entropy needs raw"
                " scores; remove its last Softmax or Sigmoid"
            )
        return sum(values for values, _ in counts), sum(values * each for values, each in counts)


def logits_of(output: Tensor) -> Tensor:
    """A single score is the log-odds of the second of two classes."""
    scores = output.unsqueeze(1) if output.ndim == 1 else output
    return functional.pad(scores, (1, 0)) if scores.shape[1] == 1 else scores


def _build(recipe: Recipe, build: Callable[..., Any], check: SizeCheck) -> nn.Module:
    def allocated(layer: nn.Module, name: str, parameter: nn.Parameter) -> None:
        """A parameter takes no memory until it is given its first values."""
        if not isinstance(parameter, nn.UninitializedParameter):
            check(f"a {type(layer).__name__}'s {name}", 4 * parameter.nbytes)

    try:
        with nn.modules.module.register_module_parameter_registration_hook(allocated):
            module = build(**recipe.parameters)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"model: {recipe.name}, called with model.parameters alone, failed:\n"
            f"{describe_error(error)}"
        ) from None
    if not isinstance(module, nn.Module):
        raise InputError(
            f"model.name: {recipe.name} must return a torch.nn.Module, not {type(module).__name__}"
        )
    return module


def _is_positive(rate: object) -> bool:
    return isinstance(rate, int | float) and rate > 0
