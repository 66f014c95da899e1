"""Draws a run's charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emulator.arrays import Array
from emulator.report.figures.style import COLOURS, GREY, drawing, use_log
from emulator.report.views.chart import Chart, Line, Mark
from emulator.report.wording import number, printable

_INCHES = 4.4, 2.9
_MOST_POINTS = 1200
_LONGEST_LABEL = 30
_KEY_ROW = 0.17
"""Inches."""
_OTHERS = (COLOURS[2], (0, (1, 1.2))), (COLOURS[3], (0, (5, 1.5, 1, 1.5)))
_LEVELS = ("black", "--"), (COLOURS[1], "-."), (GREY, ":")


def chart_figure(chart: Chart) -> Figure:
    """Margins are fixed, since finding them would take longer than drawing."""
    with drawing() as (figure, [axes]):
        figure.set_layout_engine(None)
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
        keys = {} if chart.bars else _draw_lines(axes, chart)
        left = _draw_bars(axes, chart) if chart.bars else 0.62
        columns = 3 if max(map(len, keys), default=0) < 18 and len(keys) != 4 else 2
        rows = -(-len(keys) // columns)
        if len(keys) > 1 or any(line.run is not None for line in chart.lines):
            axes.legend(keys.values(), keys, loc=(0, 1.01), ncols=columns, borderpad=0.1)
        width, height = _INCHES[0], _INCHES[1] + _KEY_ROW * max(rows - 2, 0)
        figure.set_size_inches(width, height)
        top = 1 - (0.08 + _KEY_ROW * max(rows, 1)) / height
        figure.subplots_adjust(left / width, 0.45 / height, 0.965, top)
    return figure


def _draw_lines(axes: Axes, chart: Chart) -> dict[str, Artist]:
    """Gives the legend's entries."""
    keys: dict[str, Artist] = {}
    spare = {"other": iter(_OTHERS), "level": iter(_LEVELS)}
    for line in chart.lines:
        artist: Artist
        if line.role == "area":
            artist = axes.fill_between(line.x, line.y, color=COLOURS[5], linewidth=0, alpha=0.8)
        elif line.role == "level":
            colour, dashes = next(spare["level"])
            artist = axes.axhline(line.y[0], color=colour, linestyle=dashes, linewidth=0.9)
        else:
            look = _look(line, coincides=chart.log_y)
            if line.role == "other" and len(line.x) > 1:
                look["color"], look["linestyle"] = next(spare["other"])
            shown = line.x > 0 if chart.log_x else slice(None)
            [artist] = axes.plot(*thinned(line.x[shown], line.y[shown]), **look)
            if line.margin is not None:
                band = line.y - line.margin, line.y + line.margin
                axes.fill_between(line.x, *band, color=look["color"], alpha=0.18, linewidth=0)
        keys.setdefault(_short(line.label), artist)
    _scale(axes, chart)
    _draw_marks(axes, chart.marks)
    return keys


def _look(line: Line, coincides: bool) -> dict[str, Any]:
    """A prediction that `coincides` with the measured line is a broad stroke beneath it."""
    predicted = line.role != "measured"
    look: dict[str, Any] = {"color": COLOURS[predicted if line.run is None else line.run]}
    if len(line.x) == 1:
        face = "none" if predicted else look["color"]
        return look | {"marker": "o", "ms": 6, "mfc": face, "ls": "", "clip_on": False, "zorder": 4}
    if line.role == "other":
        return look
    if predicted and coincides and line.run is None:
        return {"color": COLOURS[4], "alpha": 0.5, "linewidth": 5, "zorder": 1.5}
    if predicted:
        return look | {"linestyle": (0, (4, 2.5)), "zorder": 3}
    if line.run is not None:  # Colour alone would not do in print.
        return look | {"marker": "os^DvPX"[line.run], "markevery": (0.03 * line.run, 0.2)}
    return look | {"linewidth": 1.5}


def _scale(axes: Axes, chart: Chart) -> None:
    if chart.log_x:
        use_log(axes, "x")
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda value, _: number(value))
        axes.set_xlim(left=0)
    if chart.log_y:
        use_log(axes, "y")
        low, high = axes.get_ylim()
        if high > 100 * low:
            axes.yaxis.set_minor_locator(ticker.NullLocator())
    elif chart.from_zero:
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color="#e8e8e8", linewidth=0.5)
    axes.set_axisbelow(True)


def _draw_marks(axes: Axes, marks: Sequence[Mark]) -> None:
    left, right = axes.get_xlim()
    for row, (label, start, end) in enumerate(marks):
        start = max(start, left)
        if end is None:
            axes.axvline(start, color=GREY, linewidth=0.7, linestyle=":")
        else:
            axes.axvspan(start, end, color=GREY, alpha=0.11, linewidth=0)
        side = -1 if end is None else 1  # Moments are named at the top, and stretches below.
        late = axes.transLimits.transform(axes.transScale.transform((start, 1)))[0] > 0.8
        axes.annotate(
            label,
            (start, float(end is None)),
            (-3 if late else 3, side * (3 + 9 * (row % 6))),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha="right" if late else "left",
            va="top" if end is None else "bottom",
            color="#444444",
            fontsize=7,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            annotation_clip=False,
        )
    axes.set_xlim(left, right)


def _draw_bars(axes: Axes, chart: Chart) -> float:
    """Gives the inches that their names need."""
    names, values = list(map(_short, chart.bars)), list(chart.bars.values())
    bars = axes.barh(range(len(values)), values, 0.55, tick_label=names)
    axes.bar_label(bars, [number(value, 3) for value in values], padding=3)
    axes.margins(x=0.18)
    axes.invert_yaxis()
    axes.tick_params(left=False)
    return 0.15 + 0.075 * max(map(len, names))


def _short(label: str) -> str:
    label, half = printable(label), _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Few enough points to draw, with both ends and every stretch's highest and lowest."""
    if len(x) <= _MOST_POINTS:
        return x, y
    length = -(-2 * len(x) // _MOST_POINTS)
    stretches = np.pad(y, (0, -len(y) % length), "edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    kept = np.unique(np.concatenate([[0, len(x) - 1], *extremes]))
    return x[kept], y[kept]
