"""The largest network that is drawn, generated or read."""

import numpy as np

from emulator.errors import InputError

MOST_NODES = 2_000_000
MOST_EDGES = 50_000_000


def check_size(place: object, nodes: float, edges: float = 0) -> None:
    for amount, limit, things in (nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges"):
        if amount > limit:
            raise InputError(
                f"{place}: {amount:,.0f} {things} are more than the limit of {limit:,};"
                " use a smaller network"
            )


def draws_allowed(work: float) -> int:
    """How often to draw a graph of this many nodes and edges: seconds in all, at any size."""
    return int(np.clip(20_000_000 // work, 5, 1000))


def is_hopeless(chance: float, draws: int) -> bool:
    """Whether drawing is not worth the wait, if one draw is connected with this chance."""
    return chance * draws < 0.01
