"""Graphs from tables: edge lists, and adjacency matrices."""

import ast
import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array, Floats
from emulator.files.cells import simplify
from emulator.files.reading import line_error
from emulator.files.table import Table, read_table
from emulator.networks.assembly import as_attribute, assemble, with_notes
from emulator.networks.graph import Graph
from emulator.networks.ids import lookalike_notes, node_ids, number_ids
from emulator.networks.limits import check_size

_END_HEADINGS = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("from", "to"),
    ("from node id", "to node id"),
    ("sender", "receiver"),
]
_NUMBERED_HEADINGS = [("node 1", "node 2"), ("id 1", "id 2"), ("node a", "node b")]
_ADD_HEADER = "begin the file with the header `source target`"
_DICTIONARY = re.compile(r"[ \t,](\{(?:'.*)?\})[ \t]*$", re.MULTILINE)
"""The attributes that networkx's `write_edgelist` puts after each pair."""


def read_edge_list(path: Path, text: str) -> Graph:
    has_dictionaries = "{" in text and _DICTIONARY.search(text)
    table = _read(path, _DICTIONARY.sub("", text) if has_dictionaries else text)
    if table.width < 2:
        raise table.error(0, "an edge needs two nodes, separated by a space, tab or comma")
    headed = _headed_ends(table)
    if not headed:
        if _is_adjacency_matrix(table.values):
            return _from_matrix(table)
        _refuse_framed_matrix(table)

    columns = headed or _leading_ends(table)
    ids = node_ids(table, *columns)
    if table.numeric[list(columns)].all():
        _check_numbers(table, columns)
    elif not headed:
        _check_names(table, columns, ids)
    names, ends = number_ids(ids)
    if (count := _stated_nodes(table, names)) is not None:
        check_size(path, count)
        start = 1 if names[-1] == count else 0
        names, ends = list(range(start, start + count)), ids - start
    attributes = _dictionaries(table, text) if has_dictionaries else _other_columns(table, columns)
    graph = assemble(path, names, ends[:, 0], ends[:, 1], attributes)
    notes = lookalike_notes(names)
    if table.header and table.width > 2 and not headed:
        notes.append(f"Edges join {' and '.join(map(table.describe, columns))}.")
    return with_notes(graph, *notes)


def _read(path: Path, text: str) -> Table:
    # In a connected graph of nodes called node1, node2 and so on, these words come up again.
    mentions = islice(re.finditer(r"(?i)\b(?:node|id)[ _]?(?:\d+|[ab])\b", text[:100_000]), 3)
    pairs = _END_HEADINGS + (_NUMBERED_HEADINGS if len(list(mentions)) < 3 else [])
    headings = [heading for pair in pairs for heading in pair]
    return read_table(path, headings=headings, leading_numbers=True, text=text)


def _headed_ends(table: Table) -> tuple[int, int] | None:
    for headings in _END_HEADINGS + _NUMBERED_HEADINGS:
        source, target = map(table.find, headings)
        if source is not None and target is not None:
            return source, target
    return None


def _leading_ends(table: Table) -> tuple[int, int]:
    has_row_numbers = table.header and not table.header[0] and table.width > 2
    return (1, 2) if has_row_numbers else (0, 1)


def _check_numbers(table: Table, columns: tuple[int, int]) -> None:
    """Refuses rows that would pass for edges, though they are more likely something else."""
    values = table.values[:, columns]
    if len(fractional := np.argwhere(table.fractional(*columns))):
        row, end = fractional[0]
        raise table.error(row, f"{values[row, end]} is not a node's id; a row begins with two ids")
    nodes, edges = values[0]
    if not table.header and edges == table.rows - 1 > 3 and nodes == len(np.unique(values[1:])):
        raise table.error(
            0,
            "could be an edge, or the numbers of nodes and edges. Put # before it if it is the"
            f" numbers, or {_ADD_HEADER} if it is an edge",
        )


def _check_names(table: Table, columns: tuple[int, int], ids: Array) -> None:
    """Where names and numbers mix, a title such as `Network 1` and an edge look alike."""
    named = np.isinf(table.values[:, columns]).any(axis=1)
    if named.sum() == 1 < table.rows:
        raise table.error(
            int(named.argmax()),
            f"has words where other rows have numbers. Put # before a remark, or {_ADD_HEADER}",
        )
    skipped = [cells for cells in (*table.titles, table.header or ()) if len(cells) == table.width]
    if skipped and {cell for cells in skipped for cell in cells[:2]} & {*ids.flat}:
        raise table.error(0, f"the rows above look like edges too; if they are, {_ADD_HEADER}")
    if table.width > columns[1] + 1:
        _refuse_marks(table, ids)


def _refuse_marks(table: Table, ids: Array) -> None:
    """The word that is in every row of `a -> b`, or of DIMACS's `e 1 2`, is not a star's hub."""
    is_dimacs = any(cells[:1] == ("p",) for cells in (*table.titles, table.header or ()))
    marks = ids[:, 0 if is_dimacs else 1]
    if (marks == marks[0]).all() and (is_dimacs or not simplify(marks[0])):
        raise table.error(
            0,
            f"{marks[0]!r} is in every row. Remove it if it is no node, or else"
            f" {_ADD_HEADER} and a heading for each other column",
        )


def _stated_nodes(table: Table, names: list[int | str]) -> int | None:
    """The count above the edges, if it tells of nodes that no edge mentions."""
    counts = [int(cells[0]) for cells in table.titles if all(map(str.isdecimal, cells))]
    if not counts or counts[0] in (len(names), table.rows):
        return None
    lowest, highest = names[0], names[-1]
    numbered = isinstance(lowest, int) and isinstance(highest, int)
    if numbered and (0 <= int(lowest) <= int(highest) < counts[0] + (lowest != 0)):
        return counts[0]
    raise table.error(
        0,
        f"the count above this row is {counts[0]:,}, but the file has {len(names):,} nodes and"
        f" {table.rows:,} edges; correct the count or remove it",
    )


def _other_columns(table: Table, ends: tuple[int, int]) -> dict[str, Array]:
    wordy = [column for column in np.flatnonzero(~table.numeric).tolist() if column not in ends]
    texts = dict(zip(wordy, table.text(*wordy).T, strict=True))
    attributes = {}
    for column, values in enumerate(table.values.T):
        key = (table.header[column] if table.header else "") or f"column{column + 1}"
        if key in attributes:
            raise table.error(0, f"two columns above this row are headed {key}; rename one")
        if column in texts:
            attributes[key] = as_attribute(np.where(np.isinf(values), texts[column], values))
        elif column not in ends:
            attributes[key] = values
    return attributes


def _dictionaries(table: Table, text: str) -> dict[str, Array]:
    lines = text.split("\n")
    rows = [_dictionary(table.path, line, lines[line - 1]) for line in table.lines.tolist()]
    keys = {key: None for row in rows for key in row}
    return {str(key): as_attribute(row.get(key) for row in rows) for key in keys}


def _dictionary(path: Path, line: int, row: str) -> dict[Any, Any]:
    match = _DICTIONARY.search(row)
    try:
        return {**ast.literal_eval(match[1])} if match else {}
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise line_error(path, line, "write attributes as plain values: {'weight': 2}") from None


def _is_adjacency_matrix(values: Floats) -> bool:
    """A square of zeros and ones, or one with zeros down its diagonal."""
    if not (values.shape[0] == values.shape[1] > 2 and np.isfinite(values).all()):
        return False
    return bool(np.isin(values, (0, 1)).all() or not values.diagonal().any())


def _refuse_framed_matrix(table: Table) -> None:
    """With ids above or beside it, as pandas saves it, a matrix would pass for a list of edges."""
    values = table.values
    framings = (
        (values[0], values[1:]),
        (values[:, 0], values[:, 1:]),
        (values[0, 1:], values[1:, 1:]),
    )
    if any(_is_adjacency_matrix(inner) and _could_be_ids(frame) for frame, inner in framings):
        raise table.error(
            0,
            "looks like an adjacency matrix with ids above or beside it. Remove the ids, or, if"
            f" the rows are edges, {_ADD_HEADER} and a heading for each other column",
        )


def _could_be_ids(cells: Floats) -> bool:
    """Words, or numbers that count up."""
    return bool(np.isinf(cells).all() or (np.isfinite(cells).all() and (np.diff(cells) == 1).all()))


def _from_matrix(table: Table) -> Graph:
    sources, targets = np.nonzero(table.values)
    weights = table.values[sources, targets]
    attributes = {"weight": weights} if (weights != 1).any() else {}
    graph = assemble(table.path, range(table.rows), sources, targets, attributes, directed=True)
    return with_notes(graph, "The file was read as an adjacency matrix, with nodes from 0.")
