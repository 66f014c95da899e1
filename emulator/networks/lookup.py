"""Finding the nodes that a scenario names."""

from collections.abc import Iterable

from emulator.errors import InputError
from emulator.networks.graph import Graph


def find_nodes(graph: Graph, names: Iterable[int | str], key: str) -> list[int]:
    """The indices of the nodes with these ids, which the scenario lists under `key`."""
    indices = {str(name): index for index, name in enumerate(graph.names)}
    try:
        return [indices[str(name)] for name in names]
    except KeyError as missing:
        examples = ", ".join(map(str, graph.names[:3]))
        raise InputError(f"{key}: there is no node {missing}; ids are like {examples}") from None
