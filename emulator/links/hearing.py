"""Laying a shared medium over a network: who is in range of whom, and who gets which slot."""

from dataclasses import asdict

import numpy as np
from scipy import sparse

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.medium import Medium
from emulator.networks.graph import Graph
from emulator.networks.limits import check_size
from emulator.scenario.links import Links

_MOST_TWO_HOPS = 2 * 10**9
_BLOCK = 1024
"""Rows of a matrix product that are held at once."""


def build_medium(graph: Graph, links: Links, kind: str) -> Medium:
    if links.range and (graph.positions is None or kind == "access-point"):
        central = kind == "access-point" or graph.has_server
        cause = "all nodes share one cell" if central else "the nodes have no positions"
        raise InputError(f"links.range: has no effect, as {cause}; remove it")
    hearing = None if kind == "access-point" else _hearing(graph, links.range)
    if hearing is None:
        return one_cell(graph.nodes, links, kind)
    slotted, pairs = kind == "slotted", hearing.tocoo()
    return Medium(
        **asdict(links.framing),
        kind=kind,
        nodes=graph.nodes,
        slots=_slots(hearing) if slotted else 1,
        hearers=pairs.row,
        heard=pairs.col,
        hidden=np.zeros(graph.nodes) if slotted else _hidden(hearing),
    )


def one_cell(nodes: int, links: Links, kind: str) -> Medium:
    """A medium on which every node hears every other."""
    none, queues = np.zeros(0, np.int32), nodes if kind == "slotted" else 1
    return Medium(
        **asdict(links.framing),
        kind=kind,
        nodes=nodes,
        slots=queues,
        hearers=none,
        heard=none,
        hidden=np.broadcast_to(0.0, queues),
    )


def link_lengths(graph: Graph) -> Floats:
    assert graph.positions is not None
    apart = graph.positions[graph.senders] - graph.positions[graph.receivers]
    return np.asarray(np.linalg.norm(apart, axis=1))


def _hearing(graph: Graph, reach: float | None) -> sparse.csr_array | None:
    """The matrix of who hears whom, with ones on the diagonal. None if all hear all."""
    from scipy.spatial import KDTree

    from emulator.networks.geometric import in_range

    if graph.positions is None:
        return None
    longest = float(link_lengths(graph).max(initial=0))
    if reach and reach * (1 + 1e-9) < longest:
        raise InputError(f"links.range: is less than the longest link, {longest:.6g}m; raise it")
    tree, reach = KDTree(graph.positions), max(reach or 0, longest)
    heard = tree.query_ball_point(graph.positions, reach * (1 + 1e-9), return_length=True)
    if heard.min() == graph.nodes:
        return None
    check_size("links.range", graph.nodes, heard.sum() / 2)
    if np.square(heard, dtype=float).sum() > _MOST_TWO_HOPS:
        raise InputError(
            f"links.medium: each node hears about {heard.mean():,.0f} others, too many to work out"
            " who is hidden from whom; shorten the range, or use access-point"
        )
    return sparse.csr_array(in_range(tree, reach) + sparse.eye_array(graph.nodes))


def _hidden(hearing: sparse.csr_array) -> Floats:
    blocks = (hearing[first : first + _BLOCK] for first in range(0, hearing.shape[0], _BLOCK))
    audible = np.concatenate([((rows @ hearing) * rows).sum(axis=1) for rows in blocks])
    sizes = hearing.sum(axis=1)
    return np.asarray((sizes**2 - audible) / np.maximum((sizes - 1) * (sizes - 2), 1))


def _slots(hearing: sparse.csr_array) -> int:
    """Count the slots of a greedy schedule in which no two nodes of a neighbourhood share one.

    Each node takes the first that is free, and those that hear the most choose first.
    """
    taken, bounds = [0] * hearing.shape[0], hearing.indptr
    for node in np.argsort(-np.diff(bounds), kind="stable").tolist():
        neighbourhoods, used = hearing.indices[bounds[node] : bounds[node + 1]].tolist(), 0
        for each in neighbourhoods:
            used |= taken[each]
        for each in neighbourhoods:
            taken[each] |= ~used & (used + 1)  # The lowest bit that is not set.
    return max(taken).bit_length()
