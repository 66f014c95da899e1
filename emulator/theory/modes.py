"""Errors as sums of an averaging matrix's modes, each of which decays at its own rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.randomness import generator
from emulator.theory.lanczos import Lanczos, RitzModes
from emulator.theory.mixing import AveragingMatrix
from emulator.theory.search import first_round

DENSE_NODES = 400
"""Up to this size every mode is computed. That takes cubic time, so Lanczos takes over."""
MOST_DENSE_NODES = 1500
"""For what cannot do without every mode."""

Response: TypeAlias = Callable[[Floats], Floats]
"""The factor by which a protocol has scaled the mode of each eigenvalue."""

_DENSE_COLUMNS = 256
_SPARSE_COLUMNS = 4
_SHARED_MODES = 48


def after_rounds(rounds: int) -> Response:
    return lambda values: values**rounds


@dataclass(frozen=True, eq=False)
class SharedModes:
    """Columns as sums of the same modes. `amplitudes` has a row a mode."""

    values: Floats
    amplitudes: Floats
    shapes: Floats

    def combine(self, factors: Floats) -> Floats:
        alive = np.abs(factors) > 1e-18 * np.abs(factors).max()
        return self.shapes[:, alive] @ (factors[alive, None] * self.amplitudes[alive])


@dataclass(frozen=True, eq=False)
class Expansion:
    """An error expanded in eigenmodes. Only the columns that may vanish last are kept."""

    parts: Sequence[SharedModes | RitzModes]
    root_mass: Floats

    def at(self, response: Response) -> Floats:
        """What is left of the error, a row a node."""
        columns = [part.combine(response(part.values)) for part in self.parts]
        return np.column_stack(columns) / self.root_mass[:, None]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The modes of an averaging matrix on a connected graph, without that of agreement."""

    averaging: AveragingMatrix
    dense_nodes: int = DENSE_NODES

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest eigenvalue, and the highest after 1."""
        if not self.dense:
            return self._lanczos.extremes
        values = self.eigenpairs[0]
        return float(values[0]), float(values[-1])

    @property
    def rate(self) -> float:
        """The factor by which the slowest mode shrinks in a round."""
        return max(map(abs, self.extremes))

    @property
    def dense(self) -> bool:
        return self.averaging.nodes <= self.dense_nodes

    @cached_property
    def eigenpairs(self) -> tuple[Floats, Floats]:
        """All eigenvalues in ascending order, and their unit vectors. For dense sizes only."""
        if self.averaging.nodes == 1:
            return np.zeros(1), np.zeros((1, 1))
        values, shapes = np.linalg.eigh(self.averaging.symmetric.toarray())
        return np.clip(values[:-1], -1, 1), shapes[:, :-1]

    def second_mode(self) -> tuple[float, Floats]:
        """The highest eigenvalue after 1, and its value on each node."""
        if self.dense:
            values, shapes = self.eigenpairs
            return float(values[-1]), shapes[:, -1] / self.averaging.root_mass
        modes = self._probe
        shape = modes.rotation[:, -1] @ modes.basis
        return float(modes.values[-1]), shape / self.averaging.root_mass

    def census(self) -> tuple[Floats, Floats]:
        """Eigenvalues that stand for the whole spectrum, and for how many modes each does."""
        if self.dense:
            return self.eigenpairs[0], np.ones(self.averaging.nodes - 1)
        return self._probe.values, self._probe.amplitudes**2

    def expand(self, errors: Floats, tolerance: float) -> Expansion:
        """Expand columns of weighted mean 0, to be followed until no entry exceeds `tolerance`."""
        root_mass = self.averaging.root_mass
        columns = errors * root_mass[:, None]
        floor = tolerance * float(root_mass.min())
        if not self.dense:
            return Expansion(self._expand_sparse(columns, floor), root_mass)
        values, shapes = self.eigenpairs
        amplitudes = shapes.T @ columns
        if columns.shape[1] > _DENSE_COLUMNS:
            kept = np.union1d(_lasting(values, amplitudes), np.abs(errors).max(axis=0).argmax())
            amplitudes = amplitudes[:, kept]
        return Expansion([SharedModes(values, amplitudes, shapes)], root_mass)

    @cached_property
    def _lanczos(self) -> Lanczos:
        return Lanczos(self.averaging)

    @cached_property
    def _probe(self) -> RitzModes:
        """The modes of a random vector, which holds every mode about equally."""
        start = generator(0, "probe").standard_normal(self.averaging.nodes)
        return self._lanczos.modes(start, 1e-30)

    def _expand_sparse(self, columns: Floats, floor: float) -> list[RitzModes]:
        """Expand the largest columns, then those that their slow modes show to last longest."""
        by_size = np.argsort(-np.abs(columns).max(axis=0), kind="stable")
        largest, others = by_size[:_SPARSE_COLUMNS], by_size[_SPARSE_COLUMNS:]
        parts = [self._lanczos.modes(columns[:, column], floor) for column in largest]
        if len(others) > _SPARSE_COLUMNS:
            values, shapes = self._slow_modes(parts)
            slow = SharedModes(values, (shapes.T @ columns)[:, others], shapes)
            others = others[np.argsort(-self._final_errors(slow, floor))[:_SPARSE_COLUMNS]]
        return parts + [self._lanczos.modes(columns[:, column], floor) for column in others]

    def _slow_modes(self, parts: Sequence[RitzModes]) -> tuple[Floats, Floats]:
        """The best eigenpairs within the span of the parts' slowest modes (Rayleigh-Ritz)."""
        span = np.vstack(
            [
                part.rotation[:, np.argsort(-np.abs(part.values))[:_SHARED_MODES]].T @ part.basis
                for part in parts
            ]
        )
        overlaps, directions = np.linalg.eigh(span @ span.T)
        independent = overlaps > 1e-8
        basis = span.T @ (directions[:, independent] / np.sqrt(overlaps[independent]))
        values, rotation = np.linalg.eigh(basis.T @ (self.averaging.symmetric @ basis))
        return np.clip(values, -1, 1), basis @ rotation

    def _final_errors(self, modes: SharedModes, floor: float) -> Floats:
        """Each column's largest entry at the time when the last of them nears the floor."""
        root_mass = self.averaging.root_mass
        # The nodes at which some mode peaks are enough to find that time.
        peaks = modes.shapes[np.abs(modes.shapes).argmax(axis=0)]
        sample = SharedModes(modes.values, modes.amplitudes, peaks)
        rounds = first_round(lambda t: float(abs(sample.combine(modes.values**t)).max()) <= floor)
        left = modes.combine(modes.values**rounds) / root_mass[:, None]
        return np.abs(left).max(axis=0)


def _lasting(values: Floats, amplitudes: Floats) -> Ints:
    """The columns that are among the largest in norm at some time, early or late."""
    energies = amplitudes**2
    decay = (values / (np.abs(values).max() or 1.0)) ** 2
    share = _DENSE_COLUMNS // 4
    times = [0, *4 ** np.arange(12)]
    return np.unique([np.argpartition(decay**time @ energies, -share)[-share:] for time in times])
