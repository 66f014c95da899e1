"""Samples of nodes' positions, from one table or from a file for each node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.files.reading import files_in, line_error, read_opening, unpacked
from emulator.files.table import Table, counts_up
from emulator.files.table_files import read_table
from emulator.networks.columns import ColumnRoles, find_columns, headings_for
from emulator.networks.ids import as_ids, node_ids, number_ids
from emulator.networks.places import (
    GLOBE,
    PLACE_ROLES,
    PLANE,
    Places,
    RowError,
    ask_about_degrees,
    places_in,
)
from emulator.scenario.contacts import MovementNetwork

_SAMPLE = ("time", "id")
ROLES = (*_SAMPLE, *PLACE_ROLES)
_STEPS_A_GAP, STEPS_A_GAP_IN_SUMO = 5, 1.5
"""Defaults of `Samples.steps_a_gap`. SUMO misses no step, so one skipped is an absence."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Sampled positions, one a row, in any order."""

    names: Sequence[int | str]
    node: Ints
    time: Floats
    places: Places
    error: RowError
    notes: tuple[str, ...] = ()
    steps_a_gap: float = _STEPS_A_GAP
    """A node counts as absent during a gap of more than this many of its usual steps."""


def read_samples(table: Table, spec: MovementNetwork, ordered: bool) -> Samples:
    """Read one table. If it is known to be `ordered`, its columns are `time id x y`."""
    columns = find_columns(table, ROLES, spec.columns, "network.columns")
    if columns.positional and table.width == 4:
        columns = columns.in_order(*_SAMPLE, *PLANE)
        if columns.places and not ordered:
            _check_order(columns)
    columns = _without_empty_steps(columns)
    places, times = _places_and_times(columns, *_SAMPLE)
    ask_about_degrees(columns, places, spec.range, *_SAMPLE)
    names, nodes = number_ids(node_ids(columns.table, columns["id"])[:, 0])
    of_sumo = spec.format == "sumo" or table.find("timestep_time") is not None  # Saved again.
    steps = STEPS_A_GAP_IN_SUMO if of_sumo else _STEPS_A_GAP
    return Samples(names, nodes, times, places, columns.table.error, (*columns.notes,), steps)


def read_logs(spec: MovementNetwork) -> Samples:
    """Read a folder of tables. In one without a column of ids, the file's name is the id."""
    files, headings = files_in(spec.path), headings_for(ROLES, spec.columns)
    logs = [path for path in files if read_opening(path, 4096).strip()]
    if not logs:
        raise InputError(f"{spec.path}: all its files are empty")
    numbers: dict[str, int] = {}
    parts: list[tuple[Ints, Floats, Floats, Ints]] = []
    in_degrees = None
    for path in logs:
        table = read_table(path, headings=headings)
        columns = find_columns(table, ROLES, spec.columns, "network.columns")
        own, time = _places_and_times(columns, "time")
        if in_degrees not in (None, in_degrees := own.in_degrees):
            raise InputError(f"{path} and {logs[0].name}: give both in degrees, or both in metres")
        ids = np.full(table.rows, unpacked(path).stem, object)
        names, node = number_ids(node_ids(table, columns["id"])[:, 0] if "id" in columns else ids)
        node = np.array([numbers.setdefault(str(name), len(numbers)) for name in names])[node]
        parts.append((node, time, own.coordinates, table.lines))
    nodes, times, coordinates, lines = map(np.concatenate, zip(*parts, strict=True))
    places, ends = Places(coordinates, own.in_degrees), np.cumsum([len(each[0]) for each in parts])
    ask_about_degrees(columns, places, spec.range, "time")

    def error(row: int, cause: str) -> InputError:
        return line_error(logs[ends.searchsorted(row, "right")], lines[row], cause)

    empty = [f"Empty files, which are left out: {len(files) - len(logs):,}."] * (files != logs)
    return Samples(as_ids(numbers).tolist(), nodes, times, places, error, (*columns.notes, *empty))


def _places_and_times(columns: ColumnRoles, *roles: str) -> tuple[Places, Floats]:
    table, places = columns.table, places_in(columns, *roles)
    if "z" in columns and len(np.unique(table.values[:, columns["z"]])) > 1:
        raise InputError(f"{table.path}: holds motion in three dimensions; remove the column z")
    return places, columns.seconds("time")


def _check_order(columns: ColumnRoles) -> None:
    """Asks about rows without a header that fit `id time x y` better than `time id x y`."""

    def fit(times: Floats, ids: Floats) -> tuple[bool, ...]:
        whole = bool((ids == np.round(ids)).all())
        named = bool(np.isinf(ids).all())
        return whole, named or counts_up(np.unique(ids)), bool((times[1:] >= times[:-1]).all())

    first, second = columns.table.values[:, :2].T
    if np.isfinite(first).all() and fit(second, first) > fit(first, second):
        readings = (*_SAMPLE, *PLANE), (*_SAMPLE, *GLOBE)
        doubt = "may begin with a time or with an id"
        raise columns.only().question(doubt, *readings)


def _without_empty_steps(columns: ColumnRoles) -> ColumnRoles:
    """Leaves out the rows that have nothing but a time: SUMO writes one for a step without cars."""
    filled = (~np.isnan(columns.table.values)).sum(axis=1) > 1
    return replace(columns, table=columns.table.select(filled)) if filled.any() else columns
