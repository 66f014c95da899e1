"""Limits on the size of networks, and on how often a random one is drawn."""

import numpy as np

from emulator.errors import InputError
from emulator.machine import check_memory

MOST_NODES = 2_000_000
MOST_EDGES = 50_000_000
_EDGE_BYTES = 200
"""The memory that an edge takes in the graph, its prediction and a run on it together."""


def check_size(place: object, nodes: float, edges: float = 0) -> None:
    for amount, limit, things in (nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges"):
        if amount > limit:
            raise InputError(
                f"{place}: {amount:,.0f} {things} are more than the limit of {limit:,};"
                " use a smaller network"
            )
    check_memory(place, f"{edges:,.0f} edges", edges * _EDGE_BYTES)


def draws_allowed(work: float) -> int:
    """How many draws of a graph with this many nodes and edges fit into a few seconds."""
    return int(np.clip(20_000_000 // work, 5, 1000))


def is_hopeless(chance: float, draws: int) -> bool:
    """Whether so many draws are unlikely to give a connected graph, at this chance for each."""
    return chance * draws < 0.01
