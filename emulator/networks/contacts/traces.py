"""Contact traces: SocioPatterns rows, the ONE's events and tables of intervals."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.files.reading import read_text, unpacked
from emulator.files.table import Table, read_table
from emulator.files.writing import unguard, write_csv
from emulator.networks.communities import label_from_file
from emulator.networks.contacts import columns
from emulator.networks.contacts.plan import MOST_CONTACTS, ContactPlan
from emulator.networks.contacts.trace_layout import STATES, TraceLayout, find_trace_layout, on_grid
from emulator.networks.ids import as_ids, lookalike_notes, node_ids, number_ids
from emulator.scenario.contacts import TraceNetwork

_SOCIOPATTERNS_RESOLUTION = 20.0
_HEADINGS = (*columns.TIME, *columns.START, *columns.END, *columns.FIRST, *columns.SECOND)
_CONNECTION_EVENT = re.compile(r"\bCONN\b")
_MESSAGE_EVENT = re.compile(r"^[ \t]*[\d.]+[ \t]+(?:C|S|DE|A|DR|R)[ \t].*", re.MULTILINE)


class _Intervals(NamedTuple):
    pairs: Ints
    start: Floats
    end: Floats
    notes: list[str]


def read_trace(spec: TraceNetwork) -> ContactPlan:
    """The trace's contacts, with times counted from its first."""
    table = _read_rows(spec.path)
    resolution = spec.resolution or _SOCIOPATTERNS_RESOLUTION
    layout = find_trace_layout(table, spec.format, resolution)
    if spec.resolution and layout.form != "sociopatterns":
        raise InputError(f"network.resolution: {spec.path} says when contacts end; remove it")
    names, pairs = number_ids(node_ids(table, *layout.pair))
    names = [unguard(name) if isinstance(name, str) else name for name in names]
    times = _times(table, layout.time)
    match layout.form:
        case "sociopatterns":
            pairs, start, end, notes = _from_sightings(pairs, times, resolution)
        case "one":
            pairs, start, end, notes = _from_events(pairs, times, table, layout)
        case "intervals":
            pairs, start, end, notes = _from_intervals(pairs, times, table, layout)

    begin, last = start.min(initial=times.min()), end.max(initial=times.max())
    first, second = pairs.T
    plan = ContactPlan.from_intervals(
        names, start - begin, end - begin, first, second, float(last - begin)
    )
    if not plan.contacts or not plan.duration:
        raise InputError(f"{spec.path}: holds no contact between two nodes, or covers no time")
    if begin:
        notes.append(f"Time 0 is {begin:.12g} s on the trace's own clock.")
    if instants := np.count_nonzero(plan.start == plan.end):
        notes.append(f"Contacts of length zero, with no time for a transfer: {instants:,}.")
    plan = replace(plan, notes=(*notes, *lookalike_notes(names)))
    if spec.labels:
        return _with_labels(plan, spec.labels)
    return _with_groups(plan, pairs, table, layout.groups) if layout.groups else plan


def write_trace(plan: ContactPlan, path: Path) -> None:
    """Writes a CSV table of intervals that `read_trace` turns back into the same contacts.

    It opens with a row that pairs each node with itself for the whole duration. Those rows keep
    the clock, the order of nodes, and the nodes that meet nobody.
    """
    if unpacked(path) != path:
        raise InputError(f"{path}: a trace is saved as plain text; end its name in .csv")
    everyone = np.arange(plan.nodes)
    pairs = np.append(everyone, plan.first), np.append(everyone, plan.second)
    names = np.array(plan.names, dtype=object)
    table = {
        "start": np.append(np.zeros(plan.nodes), plan.start),
        "end": np.append(np.full(plan.nodes, plan.duration), plan.end),
        "first": names[pairs[0]],
        "second": names[pairs[1]],
    }
    if plan.communities is not None:
        groups = np.array(plan.community_names, dtype=object)[plan.communities]
        table |= {"first_group": groups[pairs[0]], "second_group": groups[pairs[1]]}
    write_csv(path, list(table), zip(*(column.tolist() for column in table.values()), strict=True))


def _read_rows(path: Path) -> Table:
    text = read_text(path)
    if text.count("\n") > MOST_CONTACTS:
        raise InputError(f"{path}: has more than the limit of {MOST_CONTACTS:,} rows; use a part")
    if _CONNECTION_EVENT.search(text):
        # The ONE's event files may also name an interface, and create and move messages.
        return read_table(path, ragged=True, text=_MESSAGE_EVENT.sub("", text))
    return read_table(path, headings=_HEADINGS, text=text)


def _times(table: Table, column: int) -> Floats:
    times = table.numbers(column)
    if len(huge := np.flatnonzero(np.abs(times) > columns.LARGEST_NUMBER)):
        raise table.error(huge[0], f"{times[huge[0]]:g} is too large; give times in seconds")
    return times


def _from_sightings(pairs: Ints, times: Floats, resolution: float) -> _Intervals:
    notes = [f"Each row is a contact during the {resolution:g} s before its time."]
    if not on_grid(times, resolution):
        notes.append(f"The rows' times are not {resolution:g} s apart; check network.resolution.")
    return _Intervals(pairs, times - resolution, times, notes)


def _from_intervals(pairs: Ints, start: Floats, table: Table, layout: TraceLayout) -> _Intervals:
    end = _times(table, layout.detail)
    if layout.detail == table.find(*columns.LENGTH):
        end = start + end
    if len(wrong := np.flatnonzero(end < start)):
        raise table.error(
            wrong[0],
            f"the contact ends, by {table.describe(layout.detail)}, before it starts, by"
            f" {table.describe(layout.time)}; mend the row, or name the columns in a header"
            " such as `start,end,first,second`",
        )
    return _Intervals(pairs, start, end, [])


def _from_events(pairs: Ints, times: Floats, table: Table, layout: TraceLayout) -> _Intervals:
    """A contact runs from an `up` to the pair's next event, so that repeated `up`s join."""
    states = np.array([state.lower() for state in table.text(layout.detail).flat], dtype=object)
    if len(wrong := np.flatnonzero(~np.isin(states, STATES))):
        raise table.error(wrong[0], "expected an event such as `12.5 CONN 3 7 up` or `... down`")
    pairs = np.sort(pairs, axis=1)
    order = np.lexsort((times, *pairs.T))
    pairs, times, up = pairs[order], times[order], states[order] == "up"
    followed = np.append((pairs[1:] == pairs[:-1]).all(axis=1), False)
    end = np.where(followed, np.roll(times, -1), times.max())
    oddities = {
        "Contacts that never go down, and last until the trace ends": up & ~followed,
        "Ignored `down` events, which follow no `up`": ~up & ~np.roll(up & followed, 1),
    }
    notes = [f"{what}: {rows.sum():,}." for what, rows in oddities.items() if rows.any()]
    return _Intervals(pairs[up], times[up], end[up], notes)


def _with_labels(plan: ContactPlan, path: Path) -> ContactPlan:
    graph = label_from_file(plan.graph, path)
    return replace(
        plan,
        communities=graph.communities,
        community_names=graph.community_names,
        notes=graph.notes,
    )


def _with_groups(
    plan: ContactPlan, pairs: Ints, table: Table, groups: tuple[int, int]
) -> ContactPlan:
    """Each node's community is the group that stands beside it."""
    labels = table.text(*groups)
    own = labels.ravel()[np.unique(pairs, return_index=True)[1]]
    notes = plan.notes
    if len(changes := np.argwhere(labels != own[pairs])):
        row, side = changes[0]
        node = plan.names[pairs[row, side]]
        notes += (f"Node {node} changes group on line {table.lines[row]}; first groups count.",)
    names, communities = number_ids(as_ids(map(unguard, own)))
    return replace(
        plan, communities=communities, community_names=tuple(map(str, names)), notes=notes
    )
