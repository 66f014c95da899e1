"""Communities, from a node attribute or from a file of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from emulator.arrays import Array
from emulator.errors import InputError
from emulator.files.table import read_table
from emulator.networks.assembly import with_notes
from emulator.networks.graph import Graph
from emulator.networks.ids import ID_HEADINGS, as_ids, number_ids, rows_of_nodes

COMMUNITY_HEADINGS = ("community", "block", "club", "group", "cluster", "class", "department")
_LABEL_HEADINGS = (*COMMUNITY_HEADINGS, "label", "value")
_USUAL_ATTRIBUTES = (*COMMUNITY_HEADINGS, "gt", "value")


def with_communities(graph: Graph, labels: Array) -> Graph:
    """The graph with one label a node."""
    names, communities = number_ids(labels)
    return replace(graph, communities=communities, community_names=tuple(map(str, names)))


def label_from_file(graph: Graph, path: Path) -> Graph:
    table = read_table(path, headings=ID_HEADINGS + _LABEL_HEADINGS)
    if table.width < 2:
        raise table.error(0, "needs two columns, a node and its label")
    node, label = table.find(*ID_HEADINGS) or 0, table.find(*_LABEL_HEADINGS)
    if label is None or label == node:
        label = (node + 1) % table.width
    rows = rows_of_nodes(table, node, graph.names)
    graph = with_communities(graph, table.ids(label)[rows, 0])
    if table.width > 2:
        graph = with_notes(graph, f"Communities come from {table.describe(label)} of {path.name}.")
    if unused := table.rows - graph.nodes:
        graph = with_notes(
            graph, f"Rows of {path.name} that name no node of the graph: {unused:,}."
        )
    return graph


def label_from_attribute(graph: Graph, data: Sequence[Mapping[str, Any]], key: str | None) -> Graph:
    """`data` has each node's attributes. Without a key, a usual one is looked for."""
    if key is None:
        usual = _find_attribute(data)
        if usual is None:
            return graph
        graph = with_notes(graph, f"Communities come from the node attribute {usual}.")
        key = usual
    lacking = next((node for node, entry in enumerate(data) if entry.get(key) is None), None)
    if lacking is not None:
        present = ", ".join(map(str, data[lacking])) or "none"
        raise InputError(
            f"network.communities: node {graph.names[lacking]} has no attribute {key!r}"
            f" (it has: {present}); name one that every node has, or give a file as network.labels"
        )
    return with_communities(graph, as_ids(_label(entry[key]) for entry in data))


def _find_attribute(data: Sequence[Mapping[str, Any]]) -> str | None:
    """A usual attribute that all nodes have, and that really groups them."""
    keys = {str(key).lower(): key for key in data[0]}
    for key in (keys[usual] for usual in _USUAL_ATTRIBUTES if usual in keys):
        labels = [_label(entry.get(key)) for entry in data]
        discrete = not any(label is None or isinstance(label, float) for label in labels)
        if discrete and 1 < len(set(map(str, labels))) < len(data):
            return key
    return None


def _label(value: object) -> object:
    if isinstance(value, set | frozenset):  # LFR benchmarks give a community as its members
        return min(value, key=str, default=None)
    return int(value) if isinstance(value, float) and value.is_integer() else value
