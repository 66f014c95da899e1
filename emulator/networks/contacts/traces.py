"""Contact traces: SocioPatterns rows, the ONE's events and tables of intervals."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import is_date, is_number
from emulator.files.formats import konect_kind
from emulator.files.reading import unpacked
from emulator.files.table import Table, listing
from emulator.files.table_files import read_table, table_text
from emulator.files.writing import unguard, write_csv
from emulator.networks.columns import ColumnRoles, find_columns, headings_for
from emulator.networks.communities import label_from_file, with_communities
from emulator.networks.contacts.intervals import unite
from emulator.networks.contacts.plan import MOST_CONTACTS, ContactPlan
from emulator.networks.contacts.visits import Visits
from emulator.networks.graph import Graph
from emulator.networks.headings import ENDS
from emulator.networks.ids import as_ids, lookalike_notes, node_ids, number_ends, number_ids
from emulator.scenario.contacts import TraceFormat, TraceNetwork

_SOCIOPATTERNS_RESOLUTION = 20.0
_CONNECTION_EVENT = re.compile(r"\bCONN\b")
_MESSAGE_EVENT = re.compile(r"^[ \t]*[\d.eE+-]+[ \t]+(?:C|S|DE|A|DR|R)[ \t].*", re.MULTILINE)
_PAIR, _GROUPS = ("first", "second"), ("first_group", "second_group")
_ROLES = (*_PAIR, "start", "time", "end", "duration", "state", "interface", *_GROUPS)
_STATES = ("up", "down")
_NO_ENDS = ("id", "day", "date", "weight", "rssi", "distance")
_SIGHTINGS, _INTERVALS = ("time", *_PAIR), (*_PAIR, "start", "end")
_READINGS: dict[tuple[str, ...], TraceFormat] = {
    (*_SIGHTINGS, "state"): "one",
    _INTERVALS: "intervals",
    (*_PAIR, "start", "duration"): "intervals",
    (*_SIGHTINGS, "end"): "intervals",
    (*_SIGHTINGS, "duration"): "intervals",
    _SIGHTINGS: "sociopatterns",
    (*_PAIR, "start"): "sociopatterns",
}
"""The sets of roles that make a trace, the fullest first."""


class _Intervals(NamedTuple):
    pairs: Ints
    start: Floats
    end: Floats
    notes: list[str]


def read_trace(spec: TraceNetwork) -> ContactPlan:
    """The trace's contacts, with times counted from its first."""
    text = table_text(spec.path)
    table, konect = _read_rows(spec, text), konect_kind(text)
    resolution = spec.resolution or _SOCIOPATTERNS_RESOLUTION
    form, columns = _find_layout(table, spec, resolution, konect is not None)
    if spec.resolution and form != "sociopatterns":
        raise InputError(f"network.resolution: {spec.path} says when contacts end; remove it")
    ids, marks = _without_marks(table, [columns[role] for role in _PAIR])
    names, listed = number_ends(ids, bipartite=konect == "bip")
    names = [unguard(name) if isinstance(name, str) else name for name in names]
    times = columns.seconds("time" if "time" in columns else "start")
    match form:
        case "sociopatterns":
            pairs, start, end, notes = _from_sightings(listed, times, resolution)
        case "one":
            pairs, start, end, notes = _from_events(listed, times, columns)
        case "intervals":
            pairs, start, end, notes = _from_intervals(listed, times, columns)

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
    notes += (*marks, *columns.notes, *lookalike_notes(names))
    plan = replace(plan, began=float(begin), notes=tuple(notes))
    if form == "intervals" and not marks:
        plan = _with_presence(plan, pairs, start - begin, end - begin)
    if spec.labels:
        return _with_communities_of(plan, label_from_file(plan.graph, spec.labels, spec.columns))
    if columns.complete(_GROUPS):
        return _with_communities_of(plan, _label_from_groups(plan.graph, listed, columns))
    return plan


def write_trace(plan: ContactPlan, path: Path) -> None:
    """Writes a CSV table of intervals that `read_trace` turns back into the same contacts.

    It opens with rows that pair each node with itself for as long as it exists. They also keep
    the clock, the order of nodes, and the nodes that meet nobody.
    """
    if unpacked(path) != path:
        raise InputError(f"{path}: a trace is saved as plain text; end its name in .csv")
    visits = plan.presence or Visits.throughout(plan.nodes, plan.duration)
    never = np.setdiff1d(np.arange(plan.nodes), visits.node)
    rows = np.searchsorted(visits.node, never)
    everyone = np.insert(visits.node, rows, never)
    pairs = np.append(everyone, plan.first), np.append(everyone, plan.second)
    names = np.array(plan.names, dtype=object)
    table = {
        "start": np.append(np.insert(visits.enter, rows, 0), plan.start),
        "end": np.append(np.insert(visits.leave, rows, 0), plan.end),
        "first": names[pairs[0]],
        "second": names[pairs[1]],
    }
    if plan.communities is not None:
        groups = np.array(plan.community_names, dtype=object)[plan.communities]
        table |= {"first_group": groups[pairs[0]], "second_group": groups[pairs[1]]}
    write_csv(path, list(table), zip(*(column.tolist() for column in table.values()), strict=True))


def _with_presence(plan: ContactPlan, pairs: Ints, start: Floats, end: Floats) -> ContactPlan:
    """Read presence from the rows that pair nodes with themselves, if these cover all contacts."""
    own = pairs[:, 0] == pairs[:, 1]
    presence = Visits(*unite(pairs[own, 0], start[own], end[own]))
    if len(np.unique(presence.node)) < plan.nodes:
        return plan
    for node in plan.first, plan.second:
        if len(presence.during(node, plan.start, plan.end)[0]) != plan.contacts:
            return plan
    return plan.attended(presence)


def _read_rows(spec: TraceNetwork, text: str) -> Table:
    too_long = InputError(
        f"{spec.path}: has more than the limit of {MOST_CONTACTS:,} rows; use a part"
    )
    if text.count("\n") > MOST_CONTACTS:
        raise too_long
    headings = [*headings_for(_ROLES, spec.columns), *np.ravel(ENDS)]
    # The ONE's event files may also name an interface, and create and move messages.
    if events := bool("CONN" in text and _CONNECTION_EVENT.search(text)):
        text = _MESSAGE_EVENT.sub("", text)
    table = read_table(spec.path, headings=headings, ragged=events, text=text)
    if table.rows > MOST_CONTACTS:
        raise too_long
    if table.width < 3:
        raise table.error(0, f"has {table.width} cells, but a contact needs two nodes and a time")
    return table


def _without_marks(table: Table, pair: list[int]) -> tuple[Array, list[str]]:
    """Read the ids, without the negative ones that mark an empty scan or an unknown device.

    Such a row then pairs its scanner with itself, which keeps the node but is no contact.
    """
    ids, marked = node_ids(table, *pair), table.values[:, pair] < 0
    if marked[:, 0].any() or not marked.any():
        return ids, []
    marks = listing(np.unique(ids[marked]).tolist(), most=3)
    note = f"Rows with a negative second id ({marks}) are no contacts: {marked.sum():,}."
    return np.where(marked, ids[:, :1], ids), [note]


def _from_sightings(pairs: Ints, times: Floats, resolution: float) -> _Intervals:
    notes = [f"Each row is a contact during the {resolution:g} s before its time."]
    if not _on_grid(times, resolution):
        notes.append(f"The rows' times are not {resolution:g} s apart; check network.resolution.")
    return _Intervals(pairs, times - resolution, times, notes)


def _from_intervals(pairs: Ints, start: Floats, columns: ColumnRoles) -> _Intervals:
    role = "end" if "end" in columns else "duration"
    end = columns.seconds(role) + (start if role == "duration" else 0)
    if len(wrong := np.flatnonzero(end < start)):
        raise columns.table.error(
            wrong[0],
            f"the contact ends, by {columns.table.describe(columns[role])}, before it starts; mend"
            " the row, or say in network.columns which columns are start and end, or duration",
        )
    return _Intervals(pairs, start, end, [])


def _from_events(pairs: Ints, times: Floats, columns: ColumnRoles) -> _Intervals:
    """Turn events into contacts, each from an `up` to the next event of its link."""
    roles = [role for role in ("state", "interface") if role in columns]
    words = columns.table.text(*(columns[role] for role in roles))
    states = np.array([state.lower() for state in words[:, 0]], dtype=object)
    if len(wrong := np.flatnonzero(~np.isin(states, _STATES))):
        raise columns.table.error(
            wrong[0], "expected an event such as `12.5 CONN 3 7 up` or `... down`"
        )
    interfaces: Ints = np.zeros(len(pairs), dtype=np.int64)
    if "interface" in columns:
        interfaces = _interfaces(pairs, words[:, 1])
    links = np.column_stack((np.sort(pairs, axis=1), interfaces))
    order = np.lexsort((times, *links.T))
    links, times, up = links[order], times[order], states[order] == "up"
    followed = np.append((links[1:] == links[:-1]).all(axis=1), False)
    end = np.where(followed, np.roll(times, -1), times.max())
    oddities = {
        "Contacts that never go down, and last until the trace ends": up & ~followed,
        "Ignored `down` events, which follow no `up`": ~up & ~np.roll(up & followed, 1),
    }
    notes = [f"{what}: {rows.sum():,}." for what, rows in oddities.items() if rows.any()]
    return _Intervals(links[up, :2], times[up], end[up], notes)


def _interfaces(pairs: Ints, names: Array) -> Ints:
    """Number each event's interface. If a pair has an unnamed one, all its events share it."""
    keys = pairs.min(axis=1) * (pairs.max() + 1) + pairs.max(axis=1)
    return np.where(np.isin(keys, keys[names == ""]), 0, number_ids(names)[1])


def _with_communities_of(plan: ContactPlan, graph: Graph) -> ContactPlan:
    return replace(
        plan,
        communities=graph.communities,
        community_names=graph.community_names,
        notes=graph.notes,
    )


def _label_from_groups(graph: Graph, pairs: Ints, columns: ColumnRoles) -> Graph:
    """Label each node with the first group that the trace lists for it."""
    labels = columns.table.text(*(columns[role] for role in _GROUPS))
    own = labels.ravel()[np.unique(pairs, return_index=True)[1]]
    if len(changes := np.argwhere(labels != own[pairs])):
        row, side = changes[0]
        node, line = graph.names[pairs[row, side]], columns.table.lines[row]
        graph = graph.with_notes(f"Node {node} changes group on line {line}; first groups count.")
    return with_communities(graph, as_ids(map(unguard, own)))


def _find_layout(
    table: Table, spec: TraceNetwork, resolution: float, konect: bool
) -> tuple[TraceFormat, ColumnRoles]:
    """The trace's format, and the columns that it uses."""
    columns = find_columns(table, _ROLES, spec.columns, "network.columns")
    cells = [cell.lower() for cell in table.cells(0)]
    later = columns.unused[3:] if columns.positional else columns.unused
    state = next((column for column in later if cells[column] in _STATES), None)
    if columns.positional:
        columns = _by_position(columns, spec.format, resolution, konect, state)
    if state is not None and "state" not in columns:
        columns = columns.having(state=state)
    if not (reading := columns.complete(*_READINGS)):
        raise columns.question("does not say what its columns are", _SIGHTINGS, _INTERVALS)
    form = _READINGS[reading]
    if spec.format not in (None, form):
        raise table.error(0, f"looks like the format {form}, not {spec.format}; remove format")
    settled = spec.format or spec.resolution or columns.stated or table.header is None
    if form == "sociopatterns" and not settled and _may_hide_an_end(columns):
        doubt = "has a start, but no end, and a column that could be one"
        raise columns.question(doubt, _INTERVALS, _SIGHTINGS)
    return form, columns.only(*reading, *_GROUPS, "interface")


def _on_grid(times: Floats, resolution: float) -> bool:
    """Whether times lie whole steps apart. Sensors that restart each day may shift the grid."""
    steps = np.diff(np.unique(times)) / resolution
    whole = (steps > 0.5) & (np.abs(steps - np.round(steps)) < 1e-3)
    return bool(whole.sum() >= 0.9 * len(steps))


def _may_hide_an_end(columns: ColumnRoles) -> bool:
    """Whether a column of numbers or dates has a heading that is not understood."""
    table = columns.table
    cells, known = table.cells(0), {table.find(heading) for heading in _NO_ENDS}
    unknown = (cells[column] for column in columns.unused if column not in known)
    return any(is_number(cell) or is_date(cell) for cell in unknown)


def _by_position(
    columns: ColumnRoles,
    form: TraceFormat | None,
    resolution: float,
    konect: bool,
    state: int | None,
) -> ColumnRoles:
    """Assign roles by each format's usual column order, or ask if the numbers do not fit it."""
    table = columns.table
    if konect:
        return columns.in_order(*_PAIR, "weight", "time")
    if state is not None:
        interface = {"interface": state + 1} if table.width > state + 1 else {}
        return columns.having(time=0, first=state - 2, second=state - 1, **interface)
    if table.width <= 3 or form == "sociopatterns" or (form is None and _has_groups(table)):
        found = columns.in_order(*_SIGHTINGS, *(_GROUPS if table.width == 5 else ()))
        if form is None and "second" in found and not _on_grid(found.seconds("time"), resolution):
            doubt = (
                f"looks like `time first second`, but times are not {resolution:g} s apart."
                " Set network.resolution if the order is right"
            )
            raise columns.question(doubt, _SIGHTINGS)
        return found
    if form is None and _unlike_intervals(table):
        doubt = "may or may not be `first second start end`. Set format: intervals if it is"
        raise columns.question(doubt, _SIGHTINGS, _INTERVALS)
    return columns.in_order(*_INTERVALS)


def _has_groups(table: Table) -> bool:
    """Whether rows are `time first second group group`, so that each node has one group."""
    if table.width != 5:
        return False
    if np.mean(np.isfinite(table.values[:, 3:])) < 0.9:
        return True
    nodes, groups = table.values[:, 1:3].ravel(), table.values[:, 3:].ravel()
    return len(np.unique(nodes + 1j * np.nan_to_num(groups))) == len(np.unique(nodes)) < len(nodes)


def _unlike_intervals(table: Table) -> bool:
    """Whether the leading columns vary more than ids would, or the starts look like weights."""
    ids, times = table.values[:, :2], table.values[:, 2:4]
    if not table.numeric[[0, 2]].all():
        return False
    return len(np.unique(ids)) > len(np.unique(times)) or bool((times[:, 0] == 1).all())
