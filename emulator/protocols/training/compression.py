"""Compressors shrink a change of a node's weights. Links charge for the arrays that they give."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from emulator.arrays import Array, Ints
from emulator.errors import RunError
from emulator.protocols.rounds import Nodes
from emulator.protocols.training.base import build
from emulator.randomness import generator

_BUCKET = 256
"""How many quantized values share a scale."""


class Compressor:
    """The base class of compressors, which sends the whole change."""

    step = 1.0
    """The largest step of compressed gossip that is stable with it."""
    looks_ahead = False
    """Whether a client of FedAvg trains with what it has yet to send already added. That keeps
    changes that wait for long from being made many times over."""
    checkpointed = ()

    def encode(self, change: Array, random: np.random.Generator) -> Mapping[str, Array]:
        """Compress a change into named vectors, whose lengths and types are always the same."""
        return {"values": change}

    def decode(self, sent: Mapping[str, Array], size: int) -> Array:
        """The change, of so many weights, as the receiver sees it."""
        return sent["values"]


class TopK(Compressor):
    checkpointed = ()

    def __init__(self, share: float) -> None:
        self.share, self.step = share, 0.5 * math.sqrt(share)

    def encode(self, change: Array, random: np.random.Generator) -> Mapping[str, Array]:
        count = math.ceil(self.share * len(change))
        largest = np.argpartition(-np.abs(change), count - 1)[:count]
        index_type = np.min_scalar_type(len(change) - 1)
        return {"values": change[largest], "indices": largest.astype(index_type)}

    def decode(self, sent: Mapping[str, Array], size: int) -> Array:
        return _scattered(sent["values"], sent["indices"], size)


class RandomK(Compressor):
    looks_ahead = True
    checkpointed = ()

    def __init__(self, share: float) -> None:
        self.share, self.step = share, share

    def encode(self, change: Array, random: np.random.Generator) -> Mapping[str, Array]:
        seed = random.integers(2**32, size=1, dtype=np.uint32)
        return {"values": change[self._drawn(seed, len(change))], "seed": seed}

    def decode(self, sent: Mapping[str, Array], size: int) -> Array:
        return _scattered(sent["values"], self._drawn(sent["seed"], size), size)

    def _drawn(self, seed: Array, size: int) -> Ints:
        count = math.ceil(self.share * size)
        return np.random.default_rng(seed).choice(size, count, replace=False, shuffle=False)


class Quantize(Compressor):
    """Rounds to evenly spaced levels within each bucket's magnitude. One bit is the scaled sign."""

    checkpointed = ()

    def __init__(self, bits: int) -> None:
        self.bits, self.step = bits, 0.5 if bits < 3 else 1.0
        self._half = (2**bits - 1) / 2
        self._places = np.arange(bits, dtype=np.uint16)[:, None]

    def encode(self, change: Array, random: np.random.Generator) -> Mapping[str, Array]:
        starts, sizes = np.arange(0, len(change), _BUCKET), np.abs(change)
        lengths = np.diff(starts, append=len(change))
        scales = np.maximum.reduceat(sizes, starts)
        if self.bits < 3:  # With so few levels, the largest value would make the rest too large.
            scales = np.minimum(scales, np.add.reduceat(sizes, starts) / lengths * self.bits)
        scales = scales.astype(np.float32)
        units = np.nan_to_num(change / np.where(scales, scales, 1).repeat(lengths)).clip(-1, 1)
        levels = np.rint((units + 1) * self._half).astype(np.uint16)
        return {"scales": scales, "levels": np.packbits((levels >> self._places & 1).astype(bool))}

    def decode(self, sent: Mapping[str, Array], size: int) -> Array:
        planes = np.unpackbits(sent["levels"], count=self.bits * size).reshape(self.bits, size)
        levels = (planes << self._places).sum(axis=0, dtype=np.float32)
        return (levels / self._half - 1) * sent["scales"].repeat(_BUCKET)[:size]


class Codec:
    """Applies a compressor to the rows of a host's nodes."""

    checkpointed = ("_compressor", "_randoms")

    def __init__(self, part: Mapping[str, Any], nodes: Nodes) -> None:
        self._compressor: Compressor = build(part)
        self.step = part["step"] or self._compressor.step
        self.looks_ahead = self._compressor.looks_ahead
        self._size = nodes.data["initial"].shape[1]
        self._randoms = [generator(nodes.seed, "compression", node) for node in nodes.ids.tolist()]

    def encode(self, changes: Array) -> dict[str, Array]:
        # A user's compressor gets copies, which it may change.
        sent = list(map(self._compressor.encode, map(np.copy, changes), self._randoms))
        if len({tuple(map(np.shape, each.values())) for each in sent}) > 1:
            raise RunError(
                "protocol.compression: encode must give arrays of fixed lengths; pad them"
            )
        return {name: np.stack([each[name] for each in sent]) for name in sent[0]}

    def decode(self, arrays: Mapping[str, Array], row: int) -> Array:
        sent = {name: rows[row].copy() for name, rows in arrays.items()}
        return self._compressor.decode(sent, self._size)


def _scattered(values: Array, indices: Ints, size: int) -> Array:
    change = np.zeros(size, values.dtype)
    change[indices] = values
    return change
