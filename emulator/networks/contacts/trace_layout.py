"""Which format a contact trace has, and which of its columns hold what."""

from dataclasses import dataclass

import numpy as np

from emulator.arrays import Floats
from emulator.files.table import Table
from emulator.networks.contacts import columns
from emulator.scenario.contacts import TraceFormat

STATES = ("up", "down")
_NAME_THE_COLUMNS = "add a header such as `time,first,second` or `start,end,first,second`"


@dataclass(frozen=True)
class TraceLayout:
    form: TraceFormat
    pair: tuple[int, int]
    time: int
    detail: int = -1
    """The column of an event's `up` or `down`, or of an interval's end or length."""
    groups: tuple[int, int] | None = None


def find_trace_layout(table: Table, form: TraceFormat | None, resolution: float) -> TraceLayout:
    """Goes by the header if there is one, and otherwise by each format's usual order."""
    if table.width < 3:
        raise table.error(0, f"has {table.width} cells, but a contact needs two nodes and a time")
    cells = [cell.lower() for cell in table.cells(0)]
    pair = _named_pair(table, columns.FIRST, columns.SECOND)
    others = [column for column in range(table.width) if column not in (pair or (0, 1, 2))]
    state = next((column for column in others if cells[column] in STATES), None)
    if state is not None:
        pair = pair or (state - 2, state - 1)
        layout = TraceLayout("one", pair, table.find(*columns.TIME) or 0, state)
    else:
        layout = _by_header(table, pair, form) or _by_position(table, form, resolution)
    if form not in (None, layout.form):
        raise table.error(0, f"looks like the format {layout.form}, not {form}; remove format")
    return layout


def on_grid(times: Floats, resolution: float) -> bool:
    """Whether times lie whole steps apart. Sensors that restart each day may shift the grid."""
    steps = np.diff(np.unique(times)) / resolution
    whole = (steps > 0.5) & (np.abs(steps - np.round(steps)) < 1e-3)
    return bool(whole.sum() >= 0.9 * len(steps))


def _named_pair(
    table: Table, first: tuple[str, ...], second: tuple[str, ...]
) -> tuple[int, int] | None:
    one, other = table.find(*first), table.find(*second)
    return None if one is None or other is None else (one, other)


def _by_header(
    table: Table, pair: tuple[int, int] | None, form: TraceFormat | None
) -> TraceLayout | None:
    time = table.find(*columns.START, *columns.TIME)
    if time is None:
        return None
    end = table.find(*columns.END, *columns.LENGTH)
    if pair is None:
        others = [column for column in range(table.width) if column not in (time, end)]
        if len(others) != 2:
            raise table.error(
                0, "the header does not say which columns are nodes; call them first and second"
            )
        pair = others[0], others[1]
    groups = _named_pair(table, columns.FIRST_GROUP, columns.SECOND_GROUP)
    if end is None:
        starts = form is None and time == table.find(*columns.START)
        if starts and _could_hold_ends(table, time, [*pair, *(groups or ())]):
            raise table.error(
                0, "the header has a start, but no end; call a column end or duration"
            )
        return TraceLayout("sociopatterns", pair, time, groups=groups)
    return TraceLayout("intervals", pair, time, end, groups)


def _by_position(table: Table, form: TraceFormat | None, resolution: float) -> TraceLayout:
    if table.width == 3 or form == "sociopatterns" or (form is None and _has_groups(table)):
        if form is None and not on_grid(table.numbers(0), resolution):
            raise table.error(
                0,
                f"rows look like `time first second`, but their times are not {resolution:g} s"
                f" apart; set resolution, or if the order is another, {_NAME_THE_COLUMNS}",
            )
        return TraceLayout("sociopatterns", (1, 2), 0, groups=(3, 4) if table.width == 5 else None)
    if form is None and _times_may_lead(table):
        raise table.error(
            0,
            f"rows may or may not be `first second start end`; {_NAME_THE_COLUMNS},"
            " or set format: intervals if they are",
        )
    return TraceLayout("intervals", (0, 1), 2, 3)


def _has_groups(table: Table) -> bool:
    """Whether rows are `time first second group group`: each node then has one value beside it."""
    if table.width != 5:
        return False
    if np.mean(np.isfinite(table.values[:, 3:])) < 0.9:
        return True
    nodes, groups = table.values[:, 1:3].ravel(), table.values[:, 3:].ravel()
    return len(np.unique(nodes + 1j * groups)) == len(np.unique(nodes)) < len(nodes)


def _times_may_lead(table: Table) -> bool:
    """Ids repeat more than times do, so leading columns of many values are probably times."""
    leading, following = table.values[:, :2], table.values[:, 2:4]
    return bool(table.numeric[0]) and len(np.unique(leading)) > len(np.unique(following))


def _could_hold_ends(table: Table, start: int, taken: list[int]) -> bool:
    """Whether one of the remaining columns has no number before its row's start."""
    rest = np.delete(table.values, [start, *taken], axis=1)
    return bool((np.isfinite(rest) & (rest >= table.values[:, [start]])).all(axis=0).any())
