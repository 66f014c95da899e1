"""Latencies from a file with a value for each pair of nodes: a matrix, or a row a pair."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.files.formats import identify
from emulator.files.parsers import load_numbers
from emulator.files.table import Table
from emulator.files.table_files import read_table
from emulator.networks.columns import Stated, find_columns, has_headings, headings_for
from emulator.networks.graph import Graph
from emulator.networks.headings import LATENCIES, PLAIN_ENDS
from emulator.networks.ids import node_ids, number_ids, places_of
from emulator.networks.matrices import NodeMatrix, as_matrix, not_square

_KEY = "links.latency_matrix"
_ROLES = ("source", "target", "latency")


class LinkValues(NamedTuple):
    values: Floats
    """One value for each link, or NaN where neither direction is known."""
    heading: str = ""
    unit: str | None = None
    """The unit that the heading states."""


def read_link_values(
    path: Path, graph: Graph, stated: Stated | None = None, crop: bool = False
) -> LinkValues:
    """Each link's value from sender to receiver, or the other way if that is 0 or missing."""
    if identify(path) == "NumPy" and not stated:
        found = LinkValues(_from_matrix(path, NodeMatrix(load_numbers(path)), graph, crop))
    else:
        table = read_table(path, headings=[*headings_for(_ROLES, stated), *np.ravel(PLAIN_ENDS)])
        if not stated and not _lists_pairs(table, graph):
            found = LinkValues(_from_matrix(path, as_matrix(table), graph, crop))
        elif crop:
            raise InputError(f"{_KEY}.crop: {path.name} names the nodes of each pair; remove it")
        else:
            found = _from_pairs(table, graph, stated)
    values = found.values
    if len(wrong := np.flatnonzero((values < 0) | np.isinf(values))):
        link = wrong[0]
        raise InputError(
            f"{path}: the entry from node {graph.names[graph.senders[link]]} to node"
            f" {graph.names[graph.receivers[link]]} is {values[link]:g}; write 0 for an unknown one"
        )
    values[values == 0] = np.nan
    return found._replace(values=np.where(np.isnan(values), values[graph.reverse], values))


def _lists_pairs(table: Table, graph: Graph) -> bool:
    """Whether each row is a pair of nodes and a value, and not a row of a matrix."""
    if any(has_headings(table, pair) for pair in PLAIN_ENDS):
        return True
    if table.width < 3 or np.isinf(table.values[:, 1]).all():
        return table.width >= 3
    if table.width > 3 or table.has_row_names or as_matrix(table).hollow:
        return False
    return table.rows > 4 or bool((places_of(table.text(0, 1).flat, graph.names) >= 0).all())


def _from_pairs(table: Table, graph: Graph, stated: Stated | None) -> LinkValues:
    columns = find_columns(table, _ROLES, stated, f"{_KEY}.columns")
    if columns.positional and table.width == len(_ROLES):
        columns = columns.in_order(*_ROLES)
    elif "latency" not in columns and len(columns.unused) == 1:
        sole = {**(stated or {}), "latency": columns.unused[0] + 1}
        columns = find_columns(table, _ROLES, sole, columns.key)
    columns.choose(_ROLES)

    names, ends = number_ids(node_ids(table, columns["source"], columns["target"]))
    senders, receivers = places_of(names, graph.names)[ends].T
    keys = np.where(np.minimum(senders, receivers) < 0, -1, receivers * graph.nodes + senders)
    given = table.numbers(columns["latency"], missing=True)
    rows = np.flatnonzero(np.isin(keys, graph.link_keys) & ~np.isnan(given))
    links, given = np.searchsorted(graph.link_keys, keys[rows]), given[rows]
    if not len(rows):
        raise InputError(f"{table.path}: has a value for none of the network's edges; use its ids")
    values = np.full(len(graph.senders), np.nan)
    values[links] = given
    if len(clashes := rows[values[links] != given]):
        raise table.error(
            clashes[0],
            f"a later row gives this pair another value ({len(clashes):,} such rows);"
            " keep one row for each direction",
        )
    heading = table.header[columns["latency"]] if table.header else ""
    unit = columns.units.get("latency")
    return LinkValues(values, heading, unit if unit in LATENCIES else None)


def _from_matrix(path: Path, matrix: NodeMatrix, graph: Graph, crop: bool) -> Floats:
    """Each link's entry: by name where matrix and network share names, otherwise in order."""
    if matrix.row_ids is None or matrix.column_ids is None:
        if not matrix.square:
            hint = f"; for a row a pair, set {_KEY}.columns: {{source: ?, target: ?, latency: ?}}"
            raise not_square(path, matrix.values.shape, hint)
        rows = columns = _rows_in_order(path, len(matrix.values), graph, crop)
    else:
        names = np.array(graph.names, dtype=object)
        absent = places_of(names, [*matrix.row_ids, *matrix.column_ids]) < 0
        if not absent.any():
            if crop:
                raise InputError(f"{_KEY}.crop: {path.name} names its nodes; remove it")
        elif list(graph.names) == list(range(graph.nodes)):  # As in a drawn network.
            names = matrix.row_ids[_rows_in_order(path, len(matrix.values), graph, crop)]
        else:
            raise InputError(
                f"{path}: has no row for node {names[absent.argmax()]} ({absent.sum():,} nodes have"
                " none); name rows and columns as the network names its nodes, or not at all"
            )
        rows, columns = places_of(names, matrix.row_ids), places_of(names, matrix.column_ids)
    rows, columns = rows[graph.senders], columns[graph.receivers]
    return np.where(np.minimum(rows, columns) < 0, np.nan, matrix.values[rows, columns])


def _rows_in_order(path: Path, size: int, graph: Graph, crop: bool) -> Ints:
    """Each node's row in a matrix for the graph's nodes, or for all nodes of its source."""
    whole = graph.source_nodes or graph.nodes
    if size == whole or (size > whole and crop):
        return np.arange(whole) if graph.source_rows is None else graph.source_rows
    if size == graph.nodes:
        return np.arange(size)
    fix = f"; or set {_KEY}.crop: true to use the first {whole:,}" if size > whole else ""
    raise InputError(
        f"{path}: has {size:,} rows, but the network has {whole:,} nodes;"
        f" give a row and a column for each{fix}"
    )
