"""Building a `Graph` from networkx, or from listed edges, which may be directed or repeated."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from emulator.arrays import Array, Ints
from emulator.errors import InputError
from emulator.networks.communities import label_from_attribute
from emulator.networks.directions import with_directions
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.ids import as_ids
from emulator.networks.limits import check_size


def assemble(
    place: object,
    names: Sequence[int | str],
    sources: Ints,
    targets: Ints,
    attributes: Mapping[str, Array],
    directed: bool | None = None,
    keep_directions: bool = False,
) -> Graph:
    """Build the graph with an edge for each listed pair.

    `attributes` have an entry a pair: floats with NaN for a gap, or objects from `as_attribute`.
    A link takes the attributes of the first pair listed in its direction, or else the other way.
    `directed` is what the source says of itself, if anything.
    """
    if keep_directions and directed is False:
        raise InputError(
            f"network.directed: the graph from {place} is undirected; remove the key, or give a"
            " directed one"
        )
    if not names:
        raise InputError(f"{place}: the network has no nodes")
    check_size(place, len(names), len(sources) / 2)
    graph = Graph(adjacency_from_edges(len(names), sources, targets), names)
    check_size(place, graph.nodes, graph.edges)

    listed, first = np.unique(targets.astype(np.int64) * graph.nodes + sources, return_index=True)
    links = graph.link_keys
    found = np.searchsorted(listed, links).clip(max=len(listed) - 1)
    origins = np.where(listed[found] == links, first[found], -1)

    loops = int((sources == targets).sum())
    given = int((origins >= 0).sum())
    one_way = len(links) - given
    # A list in which no edge has its reverse is most likely that of an undirected graph.
    ignored = one_way if (directed or one_way < graph.edges) and not keep_directions else 0
    notes = _notes(loops, len(sources) - loops - given, ignored, graph.edges)
    if weights := [key for key in attributes if key.lower() in ("weight", "value", "column3")]:
        notes.append(
            f"The edges' {weights[0]} is kept as an attribute; it does not weight the averaging."
        )
    per_link = {key: _per_link(values, origins, graph) for key, values in attributes.items()}
    graph = replace(graph, link_attributes=per_link, notes=tuple(notes))
    return with_directions(graph, origins >= 0) if keep_directions else graph


def as_attribute(values: Iterable[object]) -> Array:
    """Convert values to a link attribute: numbers to floats, gaps to None, the rest to text."""
    return np.array([_plain(value) for value in values], dtype=object)


def as_attributes(
    rows: Sequence[Mapping[Any, Any]], defaults: Mapping[str, Any]
) -> dict[str, Array]:
    """Turn a dictionary for each edge into an array for each attribute."""
    keys = dict.fromkeys(chain(defaults, *rows))
    return {str(k): as_attribute(row.get(k, defaults.get(k)) for row in rows) for k in keys}


def _plain(value: object) -> float | str | None:
    text = "" if value is None else str(value)
    try:
        number = float(text)
    except ValueError:
        return text or None
    return None if math.isnan(number) else number


def _per_link(values: Array, origins: Ints, graph: Graph) -> Array:
    gaps = np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)
    gaps = np.append(gaps, True)  # for the origin -1
    origins = np.where(gaps[origins], origins[graph.reverse], origins)
    return np.where(gaps[origins], np.array(None), values[origins])


def _notes(loops: int, repeats: int, one_way: int, edges: int) -> list[str]:
    notes = []
    if loops:
        notes.append(f"Self-loops were dropped: {loops:,}.")
    if repeats:
        notes.append(f"Repeated edges count once, with the attributes of the first: {repeats:,}.")
    if one_way:
        notes.append(
            f"Edges given in one direction only carry messages both ways: {one_way:,} of {edges:,}."
            " To keep their directions, set network.directed: true."
        )
    return notes


def from_networkx(
    source: Any,
    place: object,
    communities: str | None,
    keep_directions: bool,
    order: Sequence[Any] | None = None,
) -> Graph:
    """Convert a networkx graph. Its nodes keep their order, unless `order` gives another."""
    check_size(place, len(source))
    nodes = list(source if order is None else order)
    names = as_ids(nodes).tolist()
    if len(set(names)) < len(names):
        raise InputError(f"{place}: two nodes are written alike, as 1 and '1' are; rename one")

    index = {node: number for number, node in enumerate(nodes)}
    edges = list(source.edges(data=True))
    ends = np.array([(index[a], index[b]) for a, b, _ in edges], dtype=np.int64).reshape(-1, 2)
    attributes = as_attributes([data for *_, data in edges], _defaults(source, "edge_default"))
    graph = assemble(
        place, names, ends[:, 0], ends[:, 1], attributes, source.is_directed(), keep_directions
    )
    node_defaults = _defaults(source, "node_default")
    node_data = [{**node_defaults, **source.nodes[node]} for node in nodes]
    return label_from_attribute(graph, node_data, communities)


def _defaults(source: Any, key: str) -> Mapping[str, Any]:
    """GraphML's default values, which networkx keeps aside instead of applying them."""
    defaults = source.graph.get(key)
    return defaults if isinstance(defaults, dict) else {}
