"""Movement files: BonnMotion's, ns-2's and the ONE's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulator.arrays import Ints
from emulator.errors import InputError
from emulator.files.cells import is_number, to_number
from emulator.files.reading import read_text
from emulator.files.table import Table, read_table
from emulator.networks.contacts.columns import LARGEST_NUMBER, TIME
from emulator.networks.contacts.motion import Motion, Track
from emulator.networks.contacts.ns2 import read_ns2
from emulator.networks.ids import ID_HEADINGS, node_ids, number_ids
from emulator.scenario.contacts import MOST_MOVING_NODES, MovementFormat

_HEADINGS = (*TIME, *ID_HEADINGS, "x", "y")
_TOP_LINES = 200


class _Recording(NamedTuple):
    names: Sequence[int | str]
    tracks: Sequence[Track]
    bounds: Track | None = None
    """The file's own first and last time, with two corners of its area."""


def read_movement(path: Path, form: MovementFormat | None) -> tuple[Sequence[int | str], Motion]:
    """The nodes' ids, and their motion with times counted from the file's first."""
    names, tracks, bounds = _read(path, form)
    if not 2 <= len(names) <= MOST_MOVING_NODES:
        raise InputError(
            f"{path}: needs between 2 and {MOST_MOVING_NODES:,} nodes, but has {len(names):,}"
        )
    everything = [*tracks, bounds] if bounds else tracks
    times, points = map(np.concatenate, zip(*everything, strict=True))
    if not (largest := max(np.abs(times).max(), np.abs(points).max())) < LARGEST_NUMBER:
        raise InputError(f"{path}: {largest:g} is too large for a time in s or a place in m")
    begin, duration = times.min(), float(np.ptp(times))
    if not duration:
        raise InputError(f"{path}: covers no time; give at least one node a later position")
    x, y = points.real, points.imag
    area = complex(x.min(), y.min()), complex(x.max(), y.max())
    from_zero = [Track(track.times - begin, track.points) for track in tracks]
    return names, Motion.from_tracks(from_zero, duration, area)


def _read(path: Path, form: MovementFormat | None) -> _Recording:
    text = read_text(path)
    if form == "ns2" or (form is None and "$node_" in text.lower()):
        tracks = read_ns2(path, text)
        return _Recording(list(tracks), list(tracks.values()))
    if text.lstrip()[:3].upper() == "#3D":
        raise InputError(f"{path}: holds motion in three dimensions; give it in two")
    if form == "one" or (form is None and _holds_samples(path, text)):
        return _read_one(read_table(path, headings=_HEADINGS, leading_numbers=True, text=text))
    return _read_bonnmotion(read_table(path, ragged=True, text=text))


def _holds_samples(path: Path, text: str) -> bool:
    """Whether the file has a row for each position, as the ONE's do, and not for each node."""
    top = "\n".join(text.split("\n", _TOP_LINES)[:_TOP_LINES])
    table = read_table(path, headings=_HEADINGS, ragged=True, text=top)
    return table.find(*ID_HEADINGS) is not None or bool(np.mean(_lengths(table) == 4) > 0.5)


def _lengths(table: Table) -> Ints:
    """How many cells each row of a ragged table has."""
    lengths: Ints = table.width - np.argmax(~np.isnan(table.values[:, ::-1]), axis=1)
    return lengths


def _read_bonnmotion(table: Table) -> _Recording:
    """A row a node, of `time x y` for each of its waypoints."""
    tracks = []
    for row, length in enumerate(_lengths(table)):
        numbers = table.values[row, :length]
        if length % 3 or not np.isfinite(numbers).all():
            raise table.error(
                row,
                "expected BonnMotion's `time x y` for each waypoint, the ONE's `time id x y`,"
                " or ns-2's commands",
            )
        times, x, y = numbers.reshape(-1, 3).T
        if len(back := np.flatnonzero(np.diff(times) < 0)):
            raise table.error(row, f"time runs backwards after {times[back[0]]:g}; sort the row")
        tracks.append(Track(times, x + 1j * y))
    return _Recording(range(table.rows), tracks)


def _read_one(table: Table) -> _Recording:
    """Rows of `time id x y`, perhaps below a row of bounds on time, x and y."""
    columns = _one_columns(table)
    times, x, y = table.numbers([columns[0], *columns[2:]]).T
    names, nodes = number_ids(node_ids(table, columns[1]))
    order = np.lexsort((times, nodes[:, 0]))
    rows = np.split(order, np.cumsum(np.bincount(nodes[:, 0]))[:-1])
    tracks = [Track(times[own], x[own] + 1j * y[own]) for own in rows]
    return _Recording(names, tracks, _bounds(table))


def _one_columns(table: Table) -> list[int]:
    """Where time, id, x and y stand: by the header, and any that it does not name in this order."""
    named = [table.find(*headings) for headings in (TIME, ID_HEADINGS, ["x"], ["y"])]
    if None in named and table.width != 4:
        raise table.error(0, f"has {table.width} cells; expected `time id x y`")
    if (z := table.find("z")) is not None and len(np.unique(table.values[:, z])) > 1:
        raise InputError(f"{table.path}: holds motion in three dimensions; remove the column z")
    others = (column for column in range(table.width) if column not in named)
    return [next(others) if column is None else column for column in named]


def _bounds(table: Table) -> Track | None:
    for cells in table.titles:
        if (numbers := sum(map(is_number, cells))) < 3:
            continue
        if numbers != len(cells) or numbers not in (6, 8):
            raise table.error(0, "the bounds above this row must read `t0 t1 x0 x1 y0 y1`")
        times, x, y = np.reshape([*map(to_number, cells[:6])], (3, 2))
        return Track(times, x + 1j * y)
    return None
