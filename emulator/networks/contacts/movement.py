"""Movement files: samples such as SUMO's and GPS logs, and BonnMotion's, ns-2's and the ONE's."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import is_number, to_number
from emulator.files.formats import identify
from emulator.files.parsers import collector_paused
from emulator.files.reading import line_error
from emulator.files.table import Table
from emulator.files.table_files import read_table, table_text
from emulator.networks.columns import LARGEST_NUMBER, headings_for
from emulator.networks.contacts.intervals import Complexes
from emulator.networks.contacts.motion import Motion, Track
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.proximity import contacts_of
from emulator.networks.contacts.samples import ROLES, Samples, read_logs, read_samples
from emulator.networks.contacts.sumo import is_sumo, read_sumo
from emulator.networks.contacts.visits import Visits
from emulator.networks.ids import lookalike_notes
from emulator.networks.places import Projection
from emulator.scenario.contacts import MOST_MOVING_NODES, MovementNetwork

_TOP_LINES = 200
_IF_SAMPLES = "If each row is one position, name its columns in network.columns"
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"
_NS2_COMMAND = re.compile(
    rf"""(?:\$ns_?\s+at\s+(?P<time>{_NUMBER})\s+["{{]\s*)?
    \\?\$node_\((?P<node>\d{{1,18}})\)\s+
    (?: set\s+(?P<axis>[XYZ])_\s+(?P<value>[-+]?{_NUMBER})
      | setdest\s+(?P<x>[-+]?{_NUMBER})\s+(?P<y>[-+]?{_NUMBER})\s+(?P<speed>{_NUMBER}) )
    (?(time)\s*["}}])\s*(?:;\s*(?:\#.*)?)?""",
    re.VERBOSE | re.IGNORECASE,
)


class _Recording(NamedTuple):
    """The waypoints of all nodes, sorted by node and then by time."""

    names: Sequence[int | str]
    node: Ints
    time: Floats
    point: Complexes
    steps_a_gap: float | None = None
    """As in `Samples`. None if the format has no absences."""
    bounds: Track | None = None
    """The file's own first and last time, with two corners of its area."""
    projection: Projection | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of_tracks(cls, tracks: Mapping[int, Track]) -> "_Recording":
        times, points = zip(*tracks.values(), strict=True) if tracks else ([[]], [[]])
        node = np.repeat(np.arange(len(times)), [*map(len, times)])
        return cls(list(tracks), node, np.concatenate(times), np.concatenate(points))

    @classmethod
    def of_samples(cls, samples: Samples) -> "_Recording":
        places, projection = samples.places.flattened(samples.error)
        order = np.lexsort((samples.time, samples.node))
        point = np.ascontiguousarray(places[order]).view(complex)[:, 0]
        rows = samples.node[order], samples.time[order], point
        notes = (*samples.notes, *lookalike_notes(list(samples.names)))
        return cls(samples.names, *rows, samples.steps_a_gap, None, projection, notes)


def read_movement(spec: MovementNetwork, until: float | None) -> ContactPlan:
    """The contacts of the recorded motion, with times counted from the file's first."""
    path = spec.path
    names, node, time, point, steps_a_gap, bounds, projection, notes = _read(spec)
    if not 2 <= len(names) <= MOST_MOVING_NODES:
        raise InputError(
            f"{path}: needs between 2 and {MOST_MOVING_NODES:,} nodes, but has {len(names):,}"
        )
    ranges = [[each.min(), each.max()] for each in (time, point.real, point.imag)]
    stated = [[bounds.times, bounds.points.real, bounds.points.imag]] if bounds else []
    extremes = np.hstack([ranges, *stated])
    if not (largest := np.abs(extremes).max()) < LARGEST_NUMBER:
        raise InputError(f"{path}: {largest:g} is too large for a time in s or a place in m")
    (began, *low), (ended, *high) = extremes.min(axis=1).tolist(), extremes.max(axis=1).tolist()
    if began == ended:
        raise InputError(f"{path}: covers no time; give at least one node a later position")
    time -= began
    area, firsts = (complex(*low), complex(*high)), np.flatnonzero(np.diff(node)) + 1
    if steps_a_gap is None:
        if spec.gap:
            raise InputError(
                f"network.gap: in the format of {path.name} nodes stay throughout; remove the key,"
                " or set network.format: samples for a table of positions"
            )
        tracks = [*map(Track, np.split(time, firsts), np.split(point, firsts))]
        motion, presence = Motion.from_tracks(tracks, ended - began, area), None
    else:
        onward = _onward(np.split(time, firsts), spec.gap, steps_a_gap)
        motion = Motion.from_waypoints(node, time, point, onward, area)
        presence = Visits(node[~onward].astype(int), time[~np.roll(onward, 1)], time[~onward])
        notes += _presence_notes(presence, len(names))
    motion = replace(motion.until(until or math.inf), projection=projection)
    plan = replace(contacts_of(motion, spec.range, names), began=began, notes=notes)
    return plan.attended(presence) if presence else plan


def _onward(times: Sequence[Floats], gap: float | None, steps_a_gap: float) -> Bools:
    """Per sample, node after node: whether the node is present until its next sample."""
    if gap:
        gaps = np.full(len(times), gap)
    else:
        steps = (np.diff(np.unique(own)) for own in times)
        usual = np.array([np.quantile(s, 0.5, method="lower") if len(s) else 0 for s in steps])
        # A node with few samples says little about its own step.
        gaps = steps_a_gap * np.maximum(usual, np.median(usual[usual > 0]) if usual.any() else 0)
    pairs = zip(times, gaps, strict=True)
    return np.concatenate([np.diff(own, append=np.inf) <= most for own, most in pairs])


def _presence_notes(presence: Visits, nodes: int) -> tuple[str, ...]:
    counts = {
        "Gaps in a node's samples that are absences (see network.gap)": len(presence) - nodes,
        "Nodes that are there for no time, as it takes two samples to stay": (
            nodes - len(np.unique(presence.node[presence.enter < presence.leave]))
        ),
    }
    return tuple(f"{what}: {count:,}." for what, count in counts.items() if count)


def _read(spec: MovementNetwork) -> _Recording:
    path, form = spec.path, spec.format
    if path.is_dir():
        if form not in (None, "samples"):
            raise InputError(f"network.format: a folder holds tables of samples, not {form}")
        return _Recording.of_samples(read_logs(spec))
    if form in (None, "sumo") and is_sumo(path):
        return _Recording.of_samples(read_sumo(spec))
    if identify(path) == "XML or HTML":
        raise InputError(f"{path}: holds no positions; of SUMO's files, use that of --fcd-output")
    text = table_text(path)
    tabular = form in ("one", "samples", "sumo") or spec.columns or not text
    if form == "ns2" or (form is None and not tabular and "$node_" in text.lower()):
        return _Recording.of_tracks(_read_ns2(path, text))
    if text.lstrip()[:3].upper() == "#3D":
        raise InputError(f"{path}: holds motion in three dimensions; give it in two")
    headings = headings_for(ROLES, spec.columns)
    if form is None and not tabular:
        top = "\n".join(text.split("\n", _TOP_LINES)[:_TOP_LINES])
        tabular = not _is_bonnmotion(read_table(path, headings=headings, ragged=True, text=top))
    if form == "bonnmotion" or not tabular:
        return _Recording.of_tracks(_read_bonnmotion(read_table(path, ragged=True, text=text)))
    table = read_table(path, headings=headings, leading_numbers=True, text=text)
    bounds = _bounds(table)
    samples = _Recording.of_samples(read_samples(table, spec, ordered=bool(bounds or form)))
    of_the_one = form == "one" if form else bounds or not (table.header or spec.columns)
    return samples._replace(steps_a_gap=None, bounds=bounds) if of_the_one else samples


def _is_bonnmotion(top: Table) -> bool:
    """Tell BonnMotion, whose rows are triples of numbers, from a table of position samples."""
    triples = np.mean(_lengths(top) % 3 == 0) > 0.5 and top.numeric[:3].all()
    headed = top.header is not None and all(top.header[1:])
    return bool(triples and not headed)


def _lengths(table: Table) -> Ints:
    """How many cells each row of a ragged table has."""
    return table.width - np.argmax(~np.isnan(table.values[:, ::-1]), axis=1)


def _read_bonnmotion(table: Table) -> dict[int, Track]:
    """Read BonnMotion's format: a row for each node, with `time x y` for each waypoint."""
    tracks = []
    for row, length in enumerate(_lengths(table)):
        numbers = table.values[row, :length]
        if length % 3 or not np.isfinite(numbers).all():
            raise table.error(
                row, f"expected BonnMotion's `time x y` for each waypoint. {_IF_SAMPLES}"
            )
        times, x, y = numbers.reshape(-1, 3).T
        if len(back := np.flatnonzero(np.diff(times) < 0)):
            raise table.error(row, f"time runs backwards after {times[back[0]]:g}. {_IF_SAMPLES}")
        tracks.append(Track(times, x + 1j * y))
    return dict(enumerate(tracks))


def _bounds(table: Table) -> Track | None:
    for cells in table.titles:
        if (numbers := sum(map(is_number, cells))) < 3:
            continue
        if numbers != len(cells) or numbers not in (6, 8):
            raise table.error(0, "the bounds above this row must read `t0 t1 x0 x1 y0 y1`")
        times, x, y = np.reshape([*map(to_number, cells[:6])], (3, 2))
        return Track(times, x + 1j * y)
    return None


class _Command(NamedTuple):
    time: float
    line: int
    parts: re.Match[str]


@collector_paused()
def _read_ns2(path: Path, text: str) -> dict[int, Track]:
    """Each node's track, by ascending id. The commands are Tcl, which is matched and never run."""
    commands = defaultdict(list)
    for line, row in enumerate(map(str.strip, text.split("\n")), start=1):
        if not row or row.startswith("#") or "god_" in row:
            continue
        if not (parts := _NS2_COMMAND.fullmatch(row)):
            raise line_error(
                path,
                line,
                'expected `$node_(0) set X_ 1.5` or `$ns_ at 2.0 "$node_(0) setdest X Y SPEED"`,'
                " with plain numbers; put # before any other line",
            )
        commands[int(parts["node"])].append(_Command(float(parts["time"] or -1), line, parts))
    return {node: _follow_ns2(path, sorted(commands[node])) for node in sorted(commands)}


def _follow_ns2(path: Path, commands: list[_Command]) -> Track:
    """Turn one node's commands into its track. Each command interrupts the move before it."""
    start = {
        parts["axis"].upper(): float(parts["value"])
        for time, _, parts in commands
        if time <= 0 and parts["axis"]
    }
    if not {"X", "Y"} <= start.keys():
        _, line, parts = commands[0]
        raise line_error(path, line, f"node {parts['node']} has no start; set its X_ and Y_")
    times, points = [0.0], [complex(start["X"], start["Y"])]
    for time, _, parts in commands:
        axis = (parts["axis"] or "").upper()
        if axis == "Z" or (axis and time <= 0):
            continue
        time, here = max(time, 0), points[-1]
        if time < times[-1]:
            arrival, target = times.pop(), points.pop()
            here = points[-1] + (target - points[-1]) * (time - times[-1]) / (arrival - times[-1])
        times.append(time)
        points.append(here)
        if axis:
            value = float(parts["value"])
            times.append(time)
            points.append(complex(value, here.imag) if axis == "X" else complex(here.real, value))
        elif speed := float(parts["speed"]):
            points.append(complex(float(parts["x"]), float(parts["y"])))
            times.append(time + abs(points[-1] - here) / speed)
    return Track(np.array(times), np.array(points))
