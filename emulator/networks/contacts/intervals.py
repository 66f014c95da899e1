"""Vectorized operations on time intervals, each with an owner such as a node or a pair."""

import numpy as np
from numpy.typing import NDArray

from emulator.arrays import Floats, Ints

Complexes = NDArray[np.complex128]

# Intervals closer than this many seconds are one interval that rounding has split.
_SEAM = 1e-6


def owned(owner: Ints, time: Floats | float) -> Complexes:
    """Sort keys for (owner, time), as complex numbers, which NumPy orders lexicographically."""
    return np.asarray(owner + 1j * time)


def expand(counts: Ints) -> tuple[Ints, Ints]:
    """Every (item, rank) with 0 <= rank < counts[item], in order."""
    item = np.repeat(np.arange(len(counts)), counts)
    return item, np.arange(len(item)) - (np.cumsum(counts) - counts)[item]


def unite(owner: Ints, start: Floats, end: Floats) -> tuple[Ints, Floats, Floats]:
    """Joins each owner's intervals that overlap or touch. Sorted by owner, then start."""
    order = np.argsort(owned(owner, start), kind="stable")
    owner, start = owner[order], start[order]
    reached = np.maximum.accumulate(owned(owner, end[order])).imag
    opens = np.ones(len(owner), dtype=bool)
    opens[1:] = (owner[1:] != owner[:-1]) | (start[1:] > reached[:-1] + _SEAM)
    return owner[opens], start[opens], reached[np.roll(opens, -1)]
