"""Stochastic block models, drawn in time linear in their edges."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.networks.components import is_connected
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.limits import check_size, draws_allowed, is_hopeless

_WORK_PER_BLOCK = 1000
"""Starting on a block takes about as long as drawing this many edges."""


def draw_block_model(
    sizes: Sequence[int] | Ints, probabilities: Floats, rng: np.random.Generator
) -> Graph:
    """Draw a stochastic block model until it is connected. Nodes are numbered by block."""
    check_size("network.sizes", sum(sizes))
    counts = np.asarray(sizes, dtype=np.int64)
    nodes = int(counts.sum())
    degrees = probabilities @ counts - probabilities.diagonal()
    edges = float(counts @ degrees) / 2
    check_size("network", nodes, edges)
    _check_blocks_can_meet(probabilities)

    allowed = draws_allowed(nodes + edges + _WORK_PER_BLOCK * len(counts))
    if not is_hopeless(_chance_of_connection(counts, probabilities), allowed):
        for draw in range(1, allowed + 1):
            adjacency = _draw(counts, probabilities, rng)
            if is_connected(adjacency):
                blocks = np.arange(len(counts))
                names = tuple(str(block) for block in blocks)
                return Graph(adjacency, range(nodes), np.repeat(blocks, counts), names, draws=draw)
    raise InputError(
        "network: this block model is too sparse to come out connected. "
        + _advice(counts, probabilities, degrees)
    )


def _draw(sizes: Ints, probabilities: Floats, rng: np.random.Generator) -> sparse.csr_array:
    first, second = zip(*_draw_edges(sizes, probabilities, rng), strict=True)
    return adjacency_from_edges(int(sizes.sum()), np.concatenate(first), np.concatenate(second))


def _draw_edges(
    sizes: Ints, probabilities: Floats, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """Yield each block's edges within itself, and then its edges to later blocks."""
    starts = [0, *np.cumsum(sizes).tolist()]
    for block, size in enumerate(sizes.tolist()):
        start, row = starts[block], probabilities[block]
        pairs = _successes(size * (size - 1) // 2, row[block], rng)
        # Pair number k joins i and j < i, where k = i (i - 1) / 2 + j.
        larger = ((1 + np.sqrt(1 + 8 * pairs)) // 2).astype(np.int64)
        yield start + larger, start + pairs - larger * (larger - 1) // 2

        # Neighbouring blocks of equal probability are drawn as one.
        changes = block + 1 + np.flatnonzero(np.diff(row[block + 1 :], prepend=-1))
        for begin, end in pairwise([*changes, len(sizes)]):
            width = starts[end] - starts[begin]
            here, there = np.divmod(_successes(size * width, row[begin], rng), width)
            yield start + here, starts[begin] + there


def _successes(trials: int, probability: float, rng: np.random.Generator) -> Ints:
    """Draw the indices of the successes among independent trials, from their geometric gaps."""
    found, last = [np.empty(0, dtype=np.int64)], -1
    while probability > 0 and last < trials - 1:
        expected = (trials - 1 - last) * probability
        gaps = rng.geometric(probability, int(expected + 4 * math.sqrt(expected)) + 1)
        places = last + np.cumsum(np.minimum(gaps, trials + 1))
        found.append(places[places < trials])
        last = int(places[-1])
    return np.concatenate(found)


def _check_blocks_can_meet(probabilities: Floats) -> None:
    if (probabilities[0, 1:] > 0).all():
        return
    _, group = csgraph.connected_components(sparse.csr_array(probabilities), directed=False)
    if group.any():
        raise InputError(
            f"network: no path can ever join communities 0 and {np.flatnonzero(group)[0]}, so their"
            " nodes cannot agree. Raise p_out, or the matrix's entries between them, above 0"
        )


def _chance_of_connection(sizes: Ints, probabilities: Floats) -> float:
    """Estimate the chance of a connected draw, counting only isolated nodes and blocks."""
    if sizes.sum() == 1:
        return 1.0
    log_absent = np.log1p(-np.minimum(probabilities, 1 - 1e-16))
    within = log_absent.diagonal()
    outward = log_absent @ sizes - within * sizes
    lone_nodes = sizes @ np.exp(outward + within * (sizes - 1))
    lone_block = np.exp(outward * sizes).max() if len(sizes) > 1 else 0.0
    return float(min(np.exp(-lone_nodes), 1 - lone_block))


def _advice(sizes: Ints, probabilities: Floats, degrees: Floats) -> str:
    needed = math.log(sizes.sum())
    if len(sizes) == 1 or degrees.min() < needed:
        return (
            f"Nodes of community {degrees.argmin()} expect {degrees.min():.3g} neighbours, and"
            f" {sizes.sum():,} nodes need about {needed:.3g} each. Raise p_in or p_out"
        )
    leaving = sizes * (degrees - probabilities.diagonal() * (sizes - 1))
    return (
        f"Community {leaving.argmin()} expects {leaving.min():.3g} edges to all others."
        " Raise p_out, or the matrix's entries between communities"
    )
