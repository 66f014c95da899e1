"""Files of values that belong to a graph: one row a node, or one entry a link."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import COMMA_NUMBER
from emulator.files.numpy_files import load_numpy
from emulator.files.reading import content_suffix
from emulator.files.table import Table, read_table
from emulator.networks.graph import Graph
from emulator.networks.ids import ID_HEADINGS, as_ids, distinct_ids, places_of, rows_of_nodes


def read_node_values(path: Path, graph: Graph) -> Floats:
    """An array of shape (nodes, dimension), from a table or a .npy file."""
    if content_suffix(path) == ".npy":
        values = _read_npy(path)
        if not np.isfinite(values).all():
            raise InputError(f"{path}: holds NaN or infinity; every value must be a finite number")
        return row_a_node(values, graph, path)
    table = read_table(path, headings=(*ID_HEADINGS, "value"))
    id_column = table.find(*ID_HEADINGS)
    if id_column is None and table.header and not table.header[0]:
        id_column = 0
    if id_column is not None:
        others = [column for column in range(table.width) if column != id_column]
        if not others:
            raise table.error(0, "has a node's id, but no value")
        return table.numbers(others)[rows_of_nodes(table, id_column, graph.names)]
    _check_commas(table)
    return row_a_node(table.numbers(), graph, path)


def row_a_node(values: Floats, graph: Graph, place: object) -> Floats:
    """One row a node, from rows for the graph's nodes or for all nodes of its source."""
    if values.ndim == 1 or (len(values) == 1 and graph.nodes > 1):
        rows = values.reshape(-1, 1)
    else:
        rows = values
    if len(rows) == graph.nodes:
        return rows
    if graph.source_rows is not None and len(rows) == graph.source_nodes:
        return rows[graph.source_rows]
    whole = f" (of {graph.source_nodes:,} in its source)" if graph.source_nodes else ""
    raise InputError(
        f"{place}: has {len(values):,} rows, but the network has {graph.nodes:,} nodes{whole};"
        " give one row a node"
    )


def read_link_values(path: Path, graph: Graph) -> Floats:
    """Each link's entry [sender, receiver] of a square matrix.

    An entry that is 0 or missing is unknown: the link takes the reverse entry, or else NaN.
    """
    matrix, names = (
        (_read_npy(path), None) if content_suffix(path) == ".npy" else _read_matrix(path)
    )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        shape = " by ".join(map(str, matrix.shape))
        raise InputError(f"{path}: is {shape}; it must be square, with a row and a column a node")
    rows = _matrix_rows(path, len(matrix), names, graph)
    values = matrix[rows[graph.senders], rows[graph.receivers]]
    if len(wrong := np.flatnonzero((values < 0) | np.isinf(values))):
        link = wrong[0]
        raise InputError(
            f"{path}: the entry from node {graph.names[graph.senders[link]]} to node"
            f" {graph.names[graph.receivers[link]]} is {values[link]:g}; write 0 for an unknown one"
        )
    values[values == 0] = np.nan
    return np.where(np.isnan(values), values[graph.reverse], values)


def _read_npy(path: Path) -> Floats:
    array = load_numpy(path)
    if not isinstance(array, np.ndarray):
        raise InputError(f"{path}: is an archive; save one plain array with np.save")
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{path}: holds {array.dtype} of shape {array.shape}; save real numbers, a row a node"
        )
    return array.astype(np.float64)


def _check_commas(table: Table) -> None:
    if table.separator != "," or table.width != 2 or table.header:
        return
    if all(COMMA_NUMBER.fullmatch(",".join(table.cells(row))) for row in range(table.rows)):
        raise table.error(
            0,
            f"{','.join(table.cells(0))} could be one number or two; write decimal points, or put"
            " a header such as `x,y` above two columns",
        )


def _read_matrix(path: Path) -> tuple[Floats, Array | None]:
    """The matrix with its columns in the order of its rows, and their names if it has any."""
    table = read_table(path)
    if _has_numbered_frame(table):
        return table.numbers(range(1, table.width), missing=True)[1:], as_ids(table.cells(0)[1:])
    if table.width != table.rows + 1 or (table.header is None and table.numeric[0]):
        return table.numbers(missing=True), as_ids(table.header) if table.header else None
    names = distinct_ids(table, 0)
    columns = np.arange(table.rows)
    if table.header:
        columns = places_of(names, table.header[1:])
        if (columns < 0).any():
            row = int(columns.argmin())
            raise table.error(row, f"no column is headed {names[row]}; name rows and columns alike")
    return table.numbers(columns + 1, missing=True), names


def _has_numbered_frame(table: Table) -> bool:
    """Whether the first row and column are ids, under a corner unlike the diagonal's cells."""
    values = table.values
    if table.header or table.rows != table.width or table.rows < 2 or np.isfinite(values[0, 0]):
        return False
    corner_differs = table.cells(0)[0] != table.cells(1)[1]
    return corner_differs and np.array_equal(values[0, 1:], values[1:, 0])


def _matrix_rows(path: Path, size: int, names: Array | None, graph: Graph) -> Ints:
    """Each node's row: by name where matrix and network share names, otherwise in order."""
    if names is not None:
        rows = places_of(graph.names, names)
        if (rows >= 0).all():
            return rows
        if not _are_mere_numbers(graph.names):
            raise InputError(
                f"{path}: has no row for node {graph.names[int(rows.argmin())]}; name rows and"
                " columns as the network names its nodes, or leave the names out"
            )
    if graph.source_rows is not None and size >= (graph.source_nodes or 0):
        return graph.source_rows
    if size == graph.nodes or (size > graph.nodes and graph.source_rows is None):
        return np.arange(graph.nodes)
    raise InputError(
        f"{path}: has {size:,} rows, but the network has {graph.source_nodes or graph.nodes:,}"
        " nodes; give a row and a column for each"
    )


def _are_mere_numbers(names: Sequence[int | str]) -> bool:
    """Whether nodes are numbered from 0, as those of a drawn network are."""
    return all(name == index for index, name in enumerate(names))
