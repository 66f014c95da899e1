"""A time series for each node of a network, from a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import is_number, simplify, to_number
from emulator.files.table import listing
from emulator.files.table_files import read_table
from emulator.networks.columns import ColumnRoles, find_columns, headings_for
from emulator.networks.headings import HEADINGS
from emulator.networks.ids import node_ids, places_of
from emulator.scenario.signals import SignalFile

_ROLES = ("time", "id", "value")
_KEY = "protocol.signal"
_LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Readings:
    """Sensor readings, one a row, in order of time."""

    round: Ints
    """The first round in which the reading is known."""
    node: Ints
    value: Floats

    @classmethod
    def read(cls, spec: SignalFile, names: Sequence[int | str], notes: list[str]) -> Self:
        headings = [*headings_for(_ROLES, spec.columns), *map(str, names)]
        table = read_table(spec.path, headings=headings)
        if table.header is None and simplify(table.cells(0)[0]) in map(simplify, HEADINGS["time"]):
            table = table.with_header()  # Ids that are numbers make it look like data.
        columns = find_columns(table, _ROLES, spec.columns, f"{_KEY}.columns")
        if spec.every and "time" not in columns:
            raise InputError(f"{_KEY}.every: {spec.path} has no column of times; remove the key")
        time = columns.seconds("time") if "time" in columns else np.arange(table.rows)
        node, value = _by_rows(columns, names) if "id" in columns else _by_columns(columns, names)
        cells: tuple[Array, ...] = np.broadcast_arrays(time[:, None], node, value)
        time, node, value = map(np.ravel, cells)
        if strangers := np.count_nonzero(node < 0):
            notes.append(f"Readings of no node of the network, which are left out: {strangers:,}.")
        kept = np.flatnonzero((node >= 0) & ~np.isnan(value))
        if len(silent := np.setdiff1d(np.arange(len(names)), node[kept])):
            lacking = listing([names[each] for each in silent], 5)
            raise InputError(f"{spec.path}: has no reading of the node {lacking}; each needs one")
        if np.abs(value[kept]).max() > _LARGEST:
            raise InputError(f"{spec.path}: values beyond {_LARGEST:g} overflow; scale them")
        kept = kept[np.argsort(time[kept], kind="stable")]
        rounds = np.unique(time[kept], return_inverse=True)[1]
        if spec.every:
            rounds = np.ceil(((time[kept] - time[kept[0]]) / spec.every).round(6)).astype(np.int64)
        if not rounds[-1]:
            raise InputError(f"{spec.path}: holds readings of one moment only")
        return cls(rounds, node[kept], value[kept])

    def series(self, nodes: int, rounds: int) -> Floats:
        """The readings as a matrix of nodes by rounds. A node's first one also holds before it."""
        early = np.flatnonzero(self.round <= rounds)
        latest = np.zeros((nodes, rounds + 1), np.int64)
        latest[:, 0] = np.unique(self.node, return_index=True)[1]
        np.maximum.at(latest, (self.node[early], self.round[early]), early)
        return self.value[np.maximum.accumulate(latest, axis=1)]


def _by_rows(columns: ColumnRoles, names: Sequence[int | str]) -> tuple[Ints, Floats]:
    if "value" not in columns and len(columns.unused) == 1:
        columns = columns.having(value=columns.unused[0])
    columns.choose(_ROLES)
    node = places_of(node_ids(columns.table, columns["id"])[:, 0].tolist(), names)
    return node[:, None], columns.table.numbers([columns["value"]], missing=True)


def _by_columns(columns: ColumnRoles, names: Sequence[int | str]) -> tuple[Ints, Floats]:
    """Read a table with a column for each node, by its heading or else in the nodes' order."""
    table, unused = columns.table, columns.unused
    headings = [_as_id(table.header[each]) for each in unused] if table.header else None
    node = None if headings is None else places_of(headings, names)
    if node is None and len(unused) == len(names):
        node = np.arange(len(names))
    if node is None or (node < 0).all():
        raise columns.question("has no column for each node, and does not name its columns", _ROLES)
    return node[None], table.numbers(unused, missing=True)


def _as_id(heading: str) -> int | str:
    """The node id in a heading, where a spreadsheet may have written 7 as 7.0."""
    whole = is_number(heading) and not heading.isdecimal() and to_number(heading).is_integer()
    return int(to_number(heading)) if whole else heading
