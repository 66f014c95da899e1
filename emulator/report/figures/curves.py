"""Curve panels of a sweep: measured means as markers, and predictions as lines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.report.figures import columns
from emulator.report.figures.style import (
    DASHES,
    GREY,
    MARKERS,
    Keys,
    distinct_colours,
    series_keys,
    slant,
)
from emulator.results.wording import printable
from emulator.scenario.figures import Curves, Learning
from emulator.sweeps.result import PointRecord, SweepRecord

_MEASURED = ("measured.", "traffic.", "runtime.")


def draw_curves(axes: Axes, panel: Curves, result: SweepRecord) -> Keys:
    outcomes = columns.chosen(result, panel.where)
    x = columns.resolve(result, [panel.x or (result.axes[0].name if result.axes else "status")])[0]
    shown = columns.resolve_numbers(result, panel.y)
    series, texts = _series(result, outcomes, panel, x), columns.categories(outcomes, x)
    places = columns.positions(outcomes, x)
    looks = _looks(shown, as_lines=not texts and len(outcomes) > len(series))
    several = len(series) > 1  # They then take the colours from the columns.
    colours = distinct_colours(len(series) if several else len(shown))
    for number, members in enumerate(series.values()):
        order = sorted(members, key=places.__getitem__)
        aside = 0.5 * ((number + 0.5) / len(series) - 0.5) if texts else 0
        for place, column in enumerate(shown):
            colour = colours[number if several else place]
            points = [outcomes[index] for index in order]
            values = columns.estimates(points, column)
            draw_estimates(axes, places[order] + aside, values, color=colour, **looks[column])
            if column.startswith(_MEASURED):
                columns.note_gaps(axes, points, column, places[order] + aside, values[0])

    keys: list[tuple[Artist, str]] = [
        (Line2D([], [], color=GREY if several else colours[place], **looks[shown[place]]), name)
        for place, name in enumerate(columns.legend_names(result, shown))
    ]
    if several:
        keys += series_keys(axes, list(series), lw=4)
    for column in columns.resolve_numbers(result, panel.marks):
        mark = float(np.nanmean(columns.means(outcomes, column)))
        keys.append((axes.axvline(mark, color=GREY, linestyle=":"), columns.label(result, column)))
    _scale_x(axes, panel, x, places, texts)
    scale_y(axes, panel, shown[0], np.concatenate([columns.means(outcomes, y) for y in shown]))
    axes.set_xlabel(panel.x_label or columns.label(result, x))
    axes.set_ylabel(panel.y_label or columns.label(result, shown[0]))
    return keys


def _scale_x(axes: Axes, panel: Curves, x: str, places: Floats, texts: Sequence[str]) -> None:
    if texts:
        axes.set_xticks(range(len(texts)), map(printable, texts), **slant(texts))
        axes.set_xlim(-0.5, len(texts) - 0.5)
    else:
        columns.set_scale(axes, "x", x, columns.is_log(panel.x_scale, places))


def scale_y(axes: Axes, panel: Curves | Learning, column: str, values: Floats) -> None:
    reaches_zero = any(end is not None and end <= 0 for end in panel.y_range)
    if reaches_zero and panel.y_scale == "log":
        raise InputError("y_range must lie above 0 on a log scale; write null to leave an end open")
    columns.set_scale(axes, "y", column, not reaches_zero and columns.is_log(panel.y_scale, values))
    axes.set_ylim(*panel.y_range)


def draw_estimates(axes: Axes, x: Floats, values: Floats, **look: Any) -> None:
    """Plot means from `columns.estimates`. Filled markers get error bars."""
    mean, low, high = values
    [line] = axes.plot(x, mean, **look)
    if "marker" not in look and np.isfinite(mean).sum() == 1:  # As a line, it would not show.
        line.set(marker="_", markersize=12)
    if "marker" in look and "markerfacecolor" not in look:
        axes.vlines(x, low, high, color=look["color"], linewidth=0.8)


def _series(
    result: SweepRecord, outcomes: Sequence[PointRecord], panel: Curves, x: str
) -> dict[str, list[int]]:
    """Each series' name, and its places in `outcomes`."""
    names = [axis.name for axis in result.axes]
    along = x if x in names else next(iter(names), None)
    apart = [name for name in names if name != along and name not in panel.where]
    series: dict[str, list[int]] = {}
    for index, outcome in enumerate(outcomes):
        name = columns.series_name(result, outcome, apart if panel.series is None else panel.series)
        series.setdefault(name, []).append(index)
    return series


def _looks(shown: Sequence[str], as_lines: bool) -> dict[str, dict[str, Any]]:
    measured = [column for column in shown if column.startswith(_MEASURED)]
    looks: dict[str, dict[str, Any]] = {
        column: {"marker": MARKERS[place % len(MARKERS)], "linestyle": "", "zorder": 3}
        for place, column in enumerate(measured)
    }
    for place, column in enumerate(column for column in shown if column not in measured):
        hollow = {"marker": MARKERS[place % len(MARKERS)], "markerfacecolor": "none"}
        apart = hollow | {"markersize": 8, "linestyle": ""}
        looks[column] = {"linestyle": DASHES[place % len(DASHES)]} if as_lines else apart
    return looks
