"""Columns against an axis: measured means as markers, and predictions as lines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from emulator.arrays import Floats
from emulator.coordinator.sweeps.result import Outcome, SweepResult
from emulator.report.figures import columns
from emulator.report.figures.style import COLOURS, DASHES, GREY, MARKERS, use_log
from emulator.scenario.figures import Curves

_MEASURED = ("measured.", "traffic.", "runtime.")
_MOST_NAMED_SERIES, _MOST_KEYS_INSIDE = 12, 6


def draw_curves(axes: Axes, panel: Curves, result: SweepResult) -> None:
    outcomes = columns.chosen(result, panel.where)
    x = columns.resolve(result, [panel.x or (result.axes[0].name if result.axes else "status")])[0]
    shown = columns.resolve(result, panel.y)
    series, texts = _series(result, outcomes, panel, x), columns.categories(outcomes, x)
    places = columns.positions(outcomes, x)
    looks = _looks(shown, as_lines=not texts and len(outcomes) > len(series))
    several = len(series) > 1
    for number, members in enumerate(series.values()):
        order = sorted(members, key=places.__getitem__)
        aside = 0.5 * ((number + 0.5) / len(series) - 0.5) if texts else 0
        for place, column in enumerate(shown):
            colour = _colour(number, len(series)) if several else _colour(place, len(shown))
            values = columns.estimates([outcomes[index] for index in order], column)
            draw_estimates(axes, places[order] + aside, values, color=colour, **looks[column])

    keys = [
        Line2D([], [], color=GREY if several else _colour(place, len(shown)), **looks[column])
        for place, column in enumerate(shown)
    ]
    names = _names(result, shown)
    if 1 < len(series) <= _MOST_NAMED_SERIES:
        keys += [Line2D([], [], color=_colour(n, len(series)), lw=4) for n in range(len(series))]
        names += series
    for column in columns.resolve(result, panel.marks) if panel.marks else ():
        mark = float(np.nanmean(columns.means(outcomes, column)))
        keys.append(axes.axvline(mark, color=GREY, linestyle=":"))
        names.append(columns.label(result, column))
    if texts:
        axes.set_xticks(range(len(texts)), texts, rotation=20 * (len("".join(texts)) > 40))
        axes.set_xlim(-0.5, len(texts) - 0.5)
    elif columns.is_log(panel.x_scale, places):
        use_log(axes, "x")
    if columns.is_log(panel.y_scale, np.concatenate([columns.means(outcomes, y) for y in shown])):
        use_log(axes, "y")
    axes.set_ylim(*panel.y_range)
    axes.set_xlabel(panel.x_label or columns.label(result, x))
    axes.set_ylabel(panel.y_label or columns.label(result, shown[0]))
    if len(keys) <= _MOST_KEYS_INSIDE:
        axes.legend(keys, names)
    else:
        axes.legend(keys, names, loc="upper center", bbox_to_anchor=(0.5, -0.25), ncols=2)


def draw_estimates(axes: Axes, x: Floats, values: Floats, **look: Any) -> None:
    """Rows of means and interval ends. Filled markers get bars."""
    mean, low, high = values
    axes.plot(x, mean, **look)
    if look.get("marker") and "markerfacecolor" not in look:
        axes.vlines(x, low, high, color=look["color"], linewidth=0.8)


def _series(
    result: SweepResult, outcomes: Sequence[Outcome], panel: Curves, x: str
) -> dict[str, list[int]]:
    """Each series' name, and its places in `outcomes`."""
    names = [axis.name for axis in result.axes]
    along = x if x in names else next(iter(names), None)
    apart = [name for name in names if name != along and name not in panel.where]
    series: dict[str, list[int]] = {}
    for index, outcome in enumerate(outcomes):
        steps = dict(zip(names, outcome.point.steps, strict=True))
        parts = [
            # A case's name speaks for itself.
            f"{name.rpartition('.')[2]} " * (name in steps[name].overrides) + steps[name].label
            for name in (apart if panel.series is None else panel.series)
        ]
        series.setdefault(", ".join(parts), []).append(index)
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


def _names(result: SweepResult, shown: Sequence[str]) -> list[str]:
    one_quantity = len({column.partition(".")[2] for column in shown}) == 1
    sections = [column.partition(".")[0].replace("_", " ") for column in shown]
    if one_quantity:
        return sections
    labels = (columns.label(result, column) for column in shown)
    return [f"{section} {name}" for section, name in zip(sections, labels, strict=True)]


def _colour(place: int, count: int) -> Any:
    return COLOURS[place] if count <= len(COLOURS) else colormaps["viridis"](place / count)
