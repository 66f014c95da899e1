"""The undirected graph that every static network becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from emulator.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes 0 to n - 1 and their edges, without weights or self-loops.

    Each edge is two directed *links*. Link k is the k-th stored entry of `adjacency`: its row is
    the receiver, its column the sender. Every per-link array in the package has this order.
    """

    adjacency: sparse.csr_array
    """The symmetric adjacency matrix, with sorted indices and 1.0 for every link."""
    names: Sequence[int | str]
    """The user's id of each node."""
    communities: Ints | None = None
    """Each node's index into `community_names`."""
    community_names: Sequence[str] = ()
    positions: Floats | None = None
    """One row of coordinates a node, in metres."""
    link_attributes: Mapping[str, Array] = field(default_factory=dict)
    """Per-link object arrays of what the source gave for its edges, None where it gave nothing."""
    source_rows: Ints | None = None
    """Each node's place among `source_nodes`, if only a part of the source was kept."""
    source_nodes: int | None = None
    draws: int = 1
    """How many random graphs were drawn until one was connected."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the source was read."""
    has_server: bool = False
    """Whether the last node is a server, which holds no data."""

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    @property
    def nodes(self) -> int:
        return int(self.adjacency.shape[0])

    @property
    def clients(self) -> int:
        """How many nodes there are without the server."""
        return self.nodes - self.has_server

    @property
    def edges(self) -> int:
        return int(self.adjacency.nnz) // 2

    @cached_property
    def degrees(self) -> Ints:
        return np.diff(self.adjacency.indptr)

    @property
    def senders(self) -> Ints:
        return self.adjacency.indices

    @cached_property
    def receivers(self) -> Ints:
        return np.repeat(np.arange(self.nodes, dtype=self.senders.dtype), self.degrees)

    @property
    def link_keys(self) -> Ints:
        """For each link, receiver * nodes + sender. They ascend."""
        return self.receivers.astype(np.int64) * self.nodes + self.senders

    def links_between(self, first: Ints, second: Ints) -> Ints:
        """For pairs that share an edge, the link that reaches the first from the second."""
        return np.searchsorted(self.link_keys, first.astype(np.int64) * self.nodes + second)

    @cached_property
    def reverse(self) -> Ints:
        """For each link, the link that runs the other way."""
        links = np.arange(len(self.senders)), self.senders, self.adjacency.indptr
        # Transposing sorts them by sender in linear time.
        return sparse.csr_array(links, self.adjacency.shape).tocsc().data

    @cached_property
    def bipartite(self) -> bool:
        """Whether a connected graph has no odd cycle, so that plain averaging oscillates."""
        from scipy.sparse import csgraph

        hops = csgraph.shortest_path(self.adjacency, unweighted=True, indices=0)
        return self.edges > 0 and bool(np.all(hops[self.senders] != hops[self.receivers]))


def adjacency_from_edges(nodes: int, first: Ints, second: Ints) -> sparse.csr_array:
    """The adjacency of these pairs; direction and repeats do not count, self-loops are dropped."""
    distinct = first != second
    ends = first[distinct].astype(np.int32), second[distinct].astype(np.int32)
    rows, columns = np.concatenate(ends), np.concatenate(ends[::-1])
    adjacency = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(nodes, nodes))
    adjacency.sum_duplicates()
    adjacency.data[:] = 1.0
    return adjacency
