"""Which links are up in each round, on networks whose links change or run one way only.

Hosts work this out for themselves, so a schedule is a few arrays or numbers. A link is known by its
*key*, receiver * nodes + sender.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from emulator.arrays import Ints
from emulator.randomness import generator


@dataclass(frozen=True, eq=False)
class Timetable:
    """Link `keys[k]` is up from round `first[k]` to round `last[k]`."""

    keys: Ints
    first: Ints
    last: Ints
    cycle: int = 0
    """The number of rounds after which the table repeats, or 0 if it never does."""

    def active(self, step: int) -> Ints:
        """The keys of this round's links, ascending."""
        step = (step - 1) % self.cycle + 1 if self.cycle else step
        keys, first, last, longest = self._pieces
        near = slice(*first.searchsorted([step - longest, step], "right"))
        return np.unique(keys[near][last[near] >= step])

    @cached_property
    def _pieces(self) -> tuple[Ints, Ints, Ints, int]:
        """The table with its long entries cut up, so that a round looks at recent ones alone."""
        spans = self.last - self.first
        longest = int(spans.sum()) // max(len(spans), 1) + 1
        counts = spans // longest + 1
        entries = np.arange(len(spans)).repeat(counts)
        earlier = np.arange(len(entries)) - (counts.cumsum() - counts)[entries]
        first = self.first[entries] + longest * earlier
        entries = entries[np.argsort(first)]
        return self.keys[entries], np.sort(first), self.last[entries], longest


@dataclass(frozen=True)
class RandomRegular:
    """A new random graph in each round, in which every node has `degree` neighbours."""

    nodes: int
    degree: int
    seed: int
    graphs: int = 0
    """After so many rounds the graphs repeat, unless it is 0."""
    cycle: ClassVar[int] = 0

    @classmethod
    def of(cls, nodes: int, degree: int, seed: int, graphs: int = 0) -> Self:
        """Derive the schedule from a scenario's seed, which may be too long for the wire."""
        return cls(nodes, degree, int(generator(seed, "network").integers(2**63)), graphs)

    def active(self, step: int) -> Ints:
        """The keys of this round's links, ascending."""
        step = (step - 1) % self.graphs + 1 if self.graphs else step
        nodes, sparser = self.nodes, min(self.degree, self.nodes - 1 - self.degree)
        edges = _regular_edges(nodes, sparser, generator(self.seed, "redrawn", step).bit_generator)
        keys = np.concatenate([edges, edges % nodes * nodes + edges // nodes])
        if sparser == self.degree:
            return np.sort(keys)
        return self.keys[~np.isin(self.keys, keys, assume_unique=True)]

    @property
    def keys(self) -> Ints:
        """The keys of all links that may ever be up."""
        if self.graphs:
            return np.concatenate([self.active(step + 1) for step in range(self.graphs)])
        return np.flatnonzero(~np.eye(self.nodes, dtype=bool))


def _regular_edges(nodes: int, degree: int, random: np.random.BitGenerator) -> Ints:
    """Draw a random regular graph as edge keys, pairing stubs until no loop or repeat is left.

    It uses raw bits, which unlike NumPy's shuffles are promised to be alike in all its versions.
    """
    edges, stubs = np.zeros(0, np.int64), np.arange(nodes, dtype=np.int64).repeat(degree)
    while len(stubs):
        first, second = stubs[np.argsort(random.random_raw(len(stubs)))].reshape(2, -1)
        paired = np.minimum(first, second) * nodes + np.maximum(first, second)
        edges = np.sort(np.concatenate([edges, paired]))
        undone = edges % (nodes + 1) == 0  # The keys of loops.
        undone[1:] |= edges[1:] == edges[:-1]
        # Those stubs may fit no other way, so a few sound edges are undone with them.
        undone[random.random_raw((undone.sum() + 3) // 4) % len(edges)] = True
        edges, stubs = edges[~undone], np.concatenate(np.divmod(edges[undone], nodes))
    return edges


Schedule: TypeAlias = Timetable | RandomRegular


def schedule_of(**fields: Any) -> Schedule:
    """The schedule that has these fields."""
    return Timetable(**fields) if "keys" in fields else RandomRegular(**fields)
