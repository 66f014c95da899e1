"""Communities, from a node attribute or from a file of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.errors import InputError
from emulator.files.cells import respellings
from emulator.files.table_files import read_table
from emulator.networks.columns import Stated, find_columns, headings_for
from emulator.networks.graph import Graph
from emulator.networks.headings import COMMUNITIES
from emulator.networks.ids import as_ids, number_ids, places_of, rows_of_nodes

_ROLES = ("id", "community")
_LABEL_HEADINGS = ("label", "value")
"""Headings that mean a community, but only in a file of labels."""
_USUAL_ATTRIBUTES = (*COMMUNITIES, "gt", "value")


def with_communities(graph: Graph, labels: Array) -> Graph:
    """The graph with one label a node. Labels that differ only in letter case are one."""
    if labels.dtype == object and (usual := respellings(labels)):
        rare, common = next(iter(usual.items()))
        count = sum(label in usual for label in labels)
        graph = graph.with_notes(
            f"Community names like {rare!r} are read as {common!r}, for nodes: {count:,}."
        )
        labels = np.array([usual.get(label, label) for label in labels], dtype=object)
    names, communities = number_ids(labels)
    return replace(graph, communities=communities, community_names=tuple(map(str, names)))


def label_from_file(graph: Graph, path: Path, stated: Stated | None) -> Graph:
    """The graph with communities from a table of `node label` rows."""
    table = read_table(path, headings=[*headings_for(_ROLES, stated), *_LABEL_HEADINGS])
    if table.width < 2:
        raise table.error(0, "needs two columns, a node and its label")
    if table.may_have_header and (places_of(table.cells(0), graph.names) < 0).all():
        table = table.with_header()
    columns = find_columns(table, _ROLES, stated, "network.columns")
    if "community" not in columns and (label := table.find(*_LABEL_HEADINGS)) in columns.unused:
        columns = columns.having(community=label)
    # Of two columns, the ids prove which is which.
    if columns.positional or table.width == 2:
        missing = (role for role in _ROLES if role not in columns)
        columns = columns.having(**dict(zip(missing, columns.unused, strict=False)))
    node, label = (columns[role] for role in columns.choose(_ROLES))
    graph = with_communities(graph, table.ids(label)[rows_of_nodes(table, node, graph.names), 0])
    if table.width > 2:
        graph = graph.with_notes(f"Communities come from {table.describe(label)} of {path.name}.")
    if unused := table.rows - graph.nodes:
        graph = graph.with_notes(f"Rows of {path.name} that name no node of the graph: {unused:,}.")
    return graph


def label_from_attribute(graph: Graph, data: Sequence[Mapping[str, Any]], key: str | None) -> Graph:
    """The graph with communities from each node's attributes, under this key or a usual one."""
    if key is None:
        usual = _find_attribute(data)
        if usual is None:
            return graph
        graph = graph.with_notes(f"Communities come from the node attribute {usual}.")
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
    """Find a node attribute with a usual name for communities, which divides the nodes."""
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
