"""Graphs from edge lists: tables with the two ends of an edge in each row."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.errors import InputError
from emulator.files.cells import is_date, simplify
from emulator.files.formats import konect_kind
from emulator.files.numbers import UnevenRowsError
from emulator.files.reading import line_error
from emulator.files.table import Table
from emulator.files.table_files import read_table, table_text
from emulator.networks.assembly import as_attribute, as_attributes, assemble
from emulator.networks.columns import ColumnRoles, Stated, find_columns, has_headings, headings_for
from emulator.networks.graph import Graph
from emulator.networks.headings import PLAIN_ENDS
from emulator.networks.ids import lookalike_notes, node_ids, number_ends
from emulator.networks.limits import check_size
from emulator.networks.matrices import from_matrix, recognize_matrix

END_ROLES = ("source", "target")
_IF_EDGES = "set network.format: edge-list"
_IF_NEIGHBOURS = "If each row is a node and its neighbours, set network.format: adjacency-list"
_DICTIONARY = re.compile(r"[ \t,;](\{(?:'.*)?\})[ \t]*$", re.MULTILINE)
"""The attributes that networkx's `write_edgelist` puts after each pair."""


def read_edge_list(path: Path, stated: Stated | None, surely: bool, keep_directions: bool) -> Graph:
    """Read an edge list. Unless it `surely` is one, it may turn out to be a matrix."""
    text = table_text(path)
    has_dictionaries = bool("{" in text and _DICTIONARY.search(text))
    table = _read(path, _DICTIONARY.sub("", text) if has_dictionaries else text, stated)
    konect = konect_kind(text)
    plain = any(has_headings(table, pair) for pair in PLAIN_ENDS)
    surely |= bool(plain or konect or has_dictionaries or set(END_ROLES) & set(stated or ()))
    if not surely and (matrix := recognize_matrix(table)):
        return from_matrix(path, matrix, keep_directions)

    columns, ids = _find_ends(table, stated)
    table, places = columns.table, [columns[role] for role in END_ROLES]
    if (fractional := table.fractional(*places) & table.numeric[places]).any():
        row, end = np.argwhere(fractional)[0]
        raise table.cell_error(
            row, places[end], "a node's id; a matrix takes network.format: matrix"
        )
    if ids.dtype == object and not plain:
        _check_titles(table, ids)
    notes = _check_rows(table, ids) if columns.positional and not surely else []
    names, ends = number_ends(ids, bipartite=konect == "bip")
    if (count := _stated_nodes(table, names)) is not None:
        check_size(path, count)
        start = 1 if names[-1] == count else 0
        names, ends = list(range(start, start + count)), ids - start
    attributes = _dictionaries(table, text) if has_dictionaries else _other_columns(columns)
    directed = konect == "asym" if konect else None
    graph = assemble(path, names, ends[:, 0], ends[:, 1], attributes, directed, keep_directions)
    return graph.with_notes(*notes, *lookalike_notes(names))


def _read(path: Path, text: str, stated: Stated | None) -> Table:
    headings = [*headings_for((), stated), *(word for pair in PLAIN_ENDS for word in pair)]
    try:
        table = read_table(path, headings=headings, leading_numbers=True, text=text)
    except UnevenRowsError as error:
        raise InputError(f"{error}. {_IF_NEIGHBOURS}") from None
    if table.width < 2:
        raise table.error(0, f"an edge needs two nodes in a row. {_IF_NEIGHBOURS}")
    return table


def _find_ends(table: Table, stated: Stated | None, ask: bool = False) -> tuple[ColumnRoles, Array]:
    """Find the source and target columns, and their ids. A table of two has no others."""
    columns = find_columns(table, END_ROLES, stated, "network.columns")
    only_two = not columns.places and len(columns.unused) == 2 and not ask
    if only_two or (columns.positional and not is_date(table.cells(0)[0])):
        columns = columns.having(**dict(zip(END_ROLES, columns.unused, strict=False)))
    ids = node_ids(table, *(columns[role] for role in columns.choose(END_ROLES)))
    # A name comes again in later rows, and a heading does not.
    if table.may_have_header and {*ids[0]}.isdisjoint(ids[1:].flat):
        return _find_ends(table.with_header(), stated, ask=True)
    return columns, ids


def _check_rows(table: Table, ids: Array) -> list[str]:
    """Refuses rows without a header that pass for edges, but could well be something else."""
    values = table.values
    if table.width > 5 or (table.width > 2 < table.rows and np.isin(values[:, :2], (0, 1)).all()):
        raise table.error(
            0, f"could begin a matrix. If so, set network.format: matrix; or else {_IF_EDGES}"
        )
    if table.cells(0)[0].endswith(":") or (table.width > 2 and _could_list_neighbours(table)):
        raise table.error(
            0, f"could hold more than one edge. {_IF_NEIGHBOURS}; or else {_IF_EDGES}"
        )
    if not table.numeric[:2].all():
        _check_names(table, ids)
    elif ids[0, 1] == table.rows - 1 > 3 and ids[0, 0] == len(np.unique(ids[1:])):
        raise _edge_or(table, "the numbers of nodes and edges")
    return _check_numbered_header(table) if table.may_number_its_columns else []


def _could_list_neighbours(table: Table) -> bool:
    """Whether each node has one row, and all that follows it in the row are other nodes."""
    if table.numeric.all():
        cells = table.values
    elif np.isinf(table.values).all():
        cells = table.text(*range(table.width))
    else:
        return False
    for rows in (cells[:100], cells):
        if len({*rows[:, 0].tolist()}) < len(rows):
            return False
    nodes = {*cells[:, 0].tolist()}
    return all(len(own := {*row}) == len(row) and own <= nodes for row in cells.tolist())


def _check_numbered_header(table: Table) -> list[str]:
    """Refuse a first row `0,1` that may be pandas' header, unless the rows are sorted."""
    pairs = table.values[:, :2]
    if table.width == 2 and (np.sort(pairs[1:], axis=1) == (0, 1)).all(axis=1).any():
        return []  # The edge is there either way.
    ascending = (pairs[1:] >= pairs[:-1]).all(axis=0) & table.numeric[:2]
    if table.width > 2 or not ascending.any():
        raise _edge_or(table, "the header that pandas gives to unnamed columns")
    return ["Line 1 is read as the edge 0-1; if it is a header, put # before it."]


def _check_titles(table: Table, ids: Array) -> None:
    """Refuses a title or a header that names nodes, as an edge of names above numbers does."""
    skipped = [cells for cells in (*table.titles, table.header or ()) if len(cells) == table.width]
    if skipped and not {cell for cells in skipped for cell in cells[:2]}.isdisjoint(ids.flat):
        raise table.error(
            0, "the rows above look like edges too; begin the file with the header `source target`"
        )


def _check_names(table: Table, ids: Array) -> None:
    """Refuses a lone row of words among numbers, and the mark in rows like `a -> b`."""
    named = np.isinf(table.values[:, :2]).any(axis=1)
    if named.sum() == 1 < table.rows:
        raise table.error(
            int(named.argmax()),
            f"has words where other rows have numbers. Put # before a remark, or {_IF_EDGES}",
        )
    if table.width > 2 and not simplify(str(ids[0, 1])) and (ids[:, 1] == ids[0, 1]).all():
        raise table.error(
            0, f"{ids[0, 1]!r} is in every row; set network.columns: {{source: 1, target: 3}}"
        )


def _edge_or(table: Table, other: str) -> InputError:
    return table.error(
        0, f"could be an edge, or {other}. Put # before it if it is no edge, or else {_IF_EDGES}"
    )


def _stated_nodes(table: Table, names: list[int | str]) -> int | None:
    """The node count in a title row, if it includes nodes that no edge mentions."""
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
        f" {table.rows:,} edges; correct the count or remove it. {_IF_NEIGHBOURS}",
    )


def _other_columns(columns: ColumnRoles) -> dict[str, Array]:
    table, attributes = columns.table, {}
    wordy = [column for column in columns.unused if not table.numeric[column]]
    texts = dict(zip(wordy, table.text(*wordy).T, strict=True))
    for column in columns.unused:
        key = (table.header[column] if table.header else "") or f"column{column + 1}"
        if key in attributes:
            raise table.error(0, f"two columns above this row are headed {key}; rename one")
        values = table.values[:, column]
        if column in texts:
            values = as_attribute(np.where(np.isinf(values), texts[column], values))
        attributes[key] = values
    return attributes


def _dictionaries(table: Table, text: str) -> dict[str, Array]:
    lines = text.split("\n")
    rows = [_dictionary(table.path, line, lines[line - 1]) for line in table.lines.tolist()]
    return as_attributes(rows, {})


def _dictionary(path: Path, line: int, row: str) -> dict[Any, Any]:
    match = _DICTIONARY.search(row)
    try:
        return {**ast.literal_eval(match[1])} if match else {}
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise line_error(path, line, "write attributes as plain values: {'weight': 2}") from None
