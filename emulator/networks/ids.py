"""Users' ids for nodes and communities, and the order that they take."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from emulator.arrays import Array, Ints
from emulator.errors import InputError
from emulator.files.cells import simplify
from emulator.files.table import Table

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


def as_ids(keys: Iterable[object]) -> Array:
    """Any keys as ids: int64 if all are written as integers, otherwise their texts."""
    texts = [str(key) for key in keys]
    if all(map(_INTEGER.fullmatch, texts)):
        return np.array([int(text) for text in texts], dtype=np.int64)
    return np.array(texts, dtype=object)


def number_ids(ids: Array) -> tuple[list[int | str], Ints]:
    """The distinct ids in order, and each given id's place among them.

    Integers ascend. Names keep the order in which they first appear.
    """
    if ids.dtype != object:
        distinct, places = np.unique(ids, return_inverse=True)
        return distinct.tolist(), places.reshape(ids.shape)
    seen: dict[int | str, int] = {}
    numbers = [seen.setdefault(name, len(seen)) for name in ids.flat]
    return list(seen), np.reshape(numbers, ids.shape)


def number_ends(ids: Array, bipartite: bool) -> tuple[list[int | str], Ints]:
    """Like `number_ids`, for pairs. The two sides of a bipartite file become L1... and R1..."""
    if not bipartite:
        return number_ids(ids)
    (left, first), (right, second) = map(number_ids, ids.T)
    names: list[int | str] = [*(f"L{name}" for name in left), *(f"R{name}" for name in right)]
    return names, np.column_stack((first, second + len(left)))


def places_of(wanted: Iterable[object], among: Iterable[object]) -> Ints:
    """The index of each wanted id among the others, or -1. The id 7 equals the id "7"."""
    place = {str(name): index for index, name in enumerate(among)}
    return np.array([place.get(str(name), -1) for name in wanted], dtype=np.int64)


def node_ids(table: Table, *columns: int) -> Array:
    """Read columns of node ids. Among numbers, `NA` is a missing id and not a name."""
    values = table.values[:, columns]
    if np.isnan(values).any() and not np.isinf(values).any():
        row, place = np.argwhere(np.isnan(values))[0]
        raise table.cell_error(row, columns[place], "an id")
    return table.ids(*columns)


def could_be_ids(table: Table, column: int) -> bool:
    """Whether a column holds names or whole numbers, each of them once."""
    values = table.values[:, column]
    if table.fractional(column).any() or np.isnan(values).any():
        return False
    cells = values if np.isfinite(values).all() else table.text(column)[:, 0]
    return len({*cells.tolist()}) == table.rows


def distinct_ids(table: Table, column: int) -> Array:
    """Read a column of node ids, and refuse one that occurs twice."""
    ids = node_ids(table, column)[:, 0]
    first_row: dict[int | str, int] = {}
    for row, name in enumerate(ids.tolist()):
        if (earlier := first_row.setdefault(name, row)) != row:
            raise table.error(
                row, f"node {name} is already on line {table.lines[earlier]}; keep one row a node"
            )
    return ids


def rows_of_nodes(table: Table, column: int, names: Sequence[int | str]) -> Ints:
    """The row of each named node, in a table whose `column` holds ids."""
    rows = places_of(names, distinct_ids(table, column).tolist())
    if len(absent := np.flatnonzero(rows < 0)):
        raise InputError(
            f"{table.path}: has no row for node {names[absent.item(0)]}"
            f" ({len(absent):,} of the network's {len(names):,} nodes have none);"
            f" {table.describe(column)} must hold the network's ids"
        )
    return rows


def lookalike_notes(names: list[int | str]) -> list[str]:
    """A note on names that differ only in letter case or punctuation."""
    spelling: dict[str, str] = {}
    for name in names:
        if isinstance(name, str) and (other := spelling.setdefault(simplify(name), name)) != name:
            return [f"{other!r} and {name!r} are read as two nodes."]
    return []
