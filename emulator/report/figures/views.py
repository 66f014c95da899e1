"""Draws a run's views: its charts, and frames of its network side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from emulator.arrays import Array
from emulator.report.figures.style import (
    COLOURS,
    GREY,
    LETTER,
    NARROW,
    ROW,
    SMALL,
    TARGET,
    Keys,
    add_legend,
    distinct_colours,
    drawing,
    labelled,
    shortened,
    use_log,
)
from emulator.report.views.catalogue import View
from emulator.report.views.chart import Chart, Line, Mark
from emulator.report.views.outages import AWAY, CRASHED, HERE
from emulator.report.views.scene import Scene
from emulator.report.views.shades import DARKEST
from emulator.results.wording import number

_WIDTH, _HEIGHT, _LEFT, _RIGHT = 4.4, 2.9, 0.62, 0.15
"""Inches, of the figure and its margins."""
_MOST_POINTS, _MOST_MARK_ROWS = 1200, 3
_BAR_LETTERS = 6
"""Of a bar's name, for each inch of the figure."""
_OTHERS = (COLOURS[2], (0, (1, 1.2))), (COLOURS[3], (0, (5, 1.5, 1, 1.5)))
_PREDICTED = 0, (4, 2.5)
_LEVELS = ("black", "--"), (COLOURS[1], "-."), (GREY, ":")
_MOMENTS = np.array([0, 0.1, 0.4, 1])
"""As shares of the frames. Most happens early."""


def figure_of(view: View) -> Figure:
    return chart_figure(view) if isinstance(view, Chart) else scene_figure(view)


def chart_figure(chart: Chart, narrow: bool = False) -> Figure:
    """Draw a chart. Its margins are fixed, as computing them would take longer than drawing."""
    width, height = (NARROW, 2.45) if narrow else (_WIDTH, _HEIGHT)
    room = width - _LEFT - _RIGHT
    with drawing() as (figure, [axes]):
        figure.set_layout_engine(None)
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
        if chart.bars:
            left, rows = _draw_bars(axes, chart, width), 0
        else:
            keys = _draw_lines(axes, chart)
            left, rows = _LEFT, _draw_marks(axes, chart.marks, room)
            if len(keys) > 1 or any(line.run is not None for line in chart.lines):
                rows += add_legend(axes, keys, room + _RIGHT, rows_below=rows)
        height += ROW * max(rows - 2, 0)
        figure.set_size_inches(width, height)
        top = height - 0.08 - ROW * max(rows, 1)
        figure.subplots_adjust(left / width, 0.45 / height, 1 - _RIGHT / width, top / height)
    return figure


def _draw_lines(axes: Axes, chart: Chart) -> Keys:
    keys: dict[str, Artist] = {}
    spare = {"other": iter(_OTHERS), "level": iter(_LEVELS)}
    foretold = {line.run for line in chart.lines if line.role == "predicted" and len(line.x) > 1}
    for line in chart.lines:
        artist: Artist
        if line.role == "area":
            artist = axes.fill_between(line.x, line.y, color=COLOURS[5], linewidth=0, alpha=0.8)
        elif line.role == "target":
            artist = axes.axhline(line.y[0], **TARGET)
        elif line.role == "level":
            colour, dashes = next(spare["level"])
            artist = axes.axhline(line.y[0], color=colour, linestyle=dashes, linewidth=0.9)
        else:
            look = _look(line, coincides=chart.log_y, paired=line.run in foretold)
            if line.role == "other" and len(line.x) > 1:
                look["color"], look["linestyle"] = next(spare["other"])
            shown = line.x > 0 if chart.log_x else slice(None)
            [artist] = axes.plot(*thinned(line.x[shown], line.y[shown]), **look)
            if line.margin is not None:
                band = line.y - line.margin, line.y + line.margin
                axes.fill_between(line.x, *band, color=look["color"], alpha=0.18, linewidth=0)
        keys.setdefault(line.label, artist)
    _scale(axes, chart)
    return [(artist, label) for label, artist in keys.items()] + _predicted_key(chart)


def _predicted_key(chart: Chart) -> list[tuple[Artist, str]]:
    """One entry for all the dashes and rings of a comparison, whose other entries name runs."""
    lines = [line for line in chart.lines if line.role == "predicted" and line.run is not None]
    dashes: Any = _PREDICTED if any(len(line.x) > 1 for line in lines) else ""
    ring = "o" * any(len(line.x) == 1 for line in lines)
    key = Line2D([], [], color="black", linestyle=dashes, marker=ring, ms=6, mfc="none")
    return [(key, "predicted")] if lines else []


def _look(line: Line, coincides: bool, paired: bool) -> dict[str, Any]:
    """A line's style. A prediction that `coincides` with a measurement is broad, beneath it.

    In a comparison, dark dashes lie on a run's line, which is broad and pale if it is so `paired`.
    """
    predicted = line.role != "measured"
    look: dict[str, Any] = {"color": COLOURS[predicted if line.run is None else line.run]}
    if len(line.x) == 1:
        face = "none" if predicted else look["color"]
        return look | {"marker": "o", "ms": 6, "mfc": face, "ls": "", "clip_on": False, "zorder": 4}
    if line.role == "other":
        return look
    if predicted and coincides and line.run is None:
        return {"color": COLOURS[4], "alpha": 0.5, "linewidth": 5, "zorder": 1.5}
    if predicted and line.run is not None:
        look["color"] = to_hex(tuple(0.6 * np.array(to_rgb(look["color"]))))
    if predicted:
        return look | {"linestyle": _PREDICTED, "zorder": 3}
    if line.run is not None:  # Colour alone would not do in print.
        marks = {"marker": "os^DvPX"[line.run], "markevery": (0.03 * line.run, 0.2)}
        return look | marks | {"linewidth": 3 if paired else 1.5, "alpha": 0.6 if paired else 1}
    return look | {"linewidth": 1.5}


def _scale(axes: Axes, chart: Chart) -> None:
    if chart.log_x:
        use_log(axes, "x")
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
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


def _draw_marks(axes: Axes, marks: Sequence[Mark], room: float) -> int:
    """Draw vertical marks and spans, labelled above the plot. Returns the rows of labels."""
    left, right = axes.get_xlim()
    rows: dict[int, float] = {}  # How far each is filled, in inches.
    for label, start, end in sorted(marks, key=lambda mark: mark.start):
        start = max(start, left)
        if end is None:
            axes.axvline(start, color=GREY, linewidth=0.7, linestyle=":")
        else:
            axes.axvspan(start, end, color=GREY, alpha=0.11, linewidth=0)
        at = room * axes.transLimits.transform(axes.transScale.transform((start, 1)))[0]
        width = LETTER * (len(label) + 1)
        at = min(at, room - width)
        row = next((row for row in range(_MOST_MARK_ROWS) if rows.get(row, at) <= at), None)
        if row is not None:
            rows[row] = at + width
            axes.annotate(
                label,
                (at / room, 1),
                (0, 3 + 72 * ROW * row),
                xycoords="axes fraction",
                textcoords="offset points",
                color=GREY,
                fontsize=SMALL,
            )
    axes.set_xlim(left, right)
    return len(rows)


def _draw_bars(axes: Axes, chart: Chart, width: float) -> float:
    """Draw horizontal bars. Returns the left margin that their names need, in inches."""
    names = [shortened(name, int(_BAR_LETTERS * width)) for name in chart.bars]
    values = list(chart.bars.values())
    bars = axes.barh(range(len(values)), values, 0.55, tick_label=names)
    axes.bar_label(bars, [number(value, 3) for value in values], padding=3)
    axes.margins(x=0.25)
    axes.locator_params("x", nbins=4)
    axes.invert_yaxis()
    axes.tick_params(left=False)
    return 0.15 + 0.075 * max(map(len, names))


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Downsample a line for drawing, keeping both ends and each stretch's extremes."""
    if len(x) <= _MOST_POINTS:
        return x, y
    length = -(-2 * len(x) // _MOST_POINTS)
    stretches = np.pad(y, (0, -len(y) % length), "edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    kept = np.unique(np.concatenate([[0, len(x) - 1], *extremes]))
    return x[kept], y[kept]


def palette() -> list[str]:
    """The colour of each shading level. The scale avoids the grey of edges and absent nodes."""
    scale = colormaps["viridis"](np.linspace(1, 0, DARKEST + 1))
    return [*(to_hex(tuple(colour)) for colour in scale), "#ffffff", "#dcdfe3"]


def scene_figure(scene: Scene) -> Figure:
    frames = np.unique((_MOMENTS * (len(scene.frames) - 1)).round().astype(int))
    with drawing(len(frames), columns=len(frames)) as (figure, panels):
        figure.set_size_inches(7.2, 1 + 6.9 / len(frames) * min(scene.extent[1], 0.4 * len(frames)))
        for axes, frame in zip(panels, frames, strict=True):
            _draw_frame(axes, scene, frame)
        keys = {name: artist for axes in panels for artist, name in labelled(axes)}
        for shading in scene.shadings[:1]:
            colours = palette()
            scale = ScalarMappable(cmap=ListedColormap(colours[: DARKEST + 1]))
            bar = figure.colorbar(scale, ax=panels, location="bottom", shrink=0.3, aspect=25)
            bar.set_ticks([0, 1], labels=[shading.low, shading.high])
            bar.set_label(", ".join(filter(None, [shading.label.lower(), shading.scale])))
            look: dict[str, Any] = {"marker": "o", "linestyle": "", "mec": GREY, "mew": 0.4}
            for level, name in shading.keys.items():
                keys[name] = Line2D([], [], mfc=colours[level], **look)
        figure.legend(keys.values(), keys, loc="lower right")
    return figure


def _draw_frame(axes: Axes, scene: Scene, frame: int) -> None:
    places = scene.places[min(frame, len(scene.places) - 1)]
    (edges, cut), states = scene.links_at(frame), scene.states[frame]
    faint = float(np.clip(3 / np.sqrt(len(edges) + 1), 0.04, 0.7))
    axes.add_collection(LineCollection(list(places[edges]), colors=GREY, lw=0.4, alpha=faint))
    if len(cut):
        look: dict[str, Any] = {"colors": COLOURS[1], "lw": 0.5, "linestyles": "dashed"}
        axes.add_collection(LineCollection(list(places[cut]), label="cut link", **look))
    if scene.shadings:
        colours = np.array(palette())[scene.shadings[0].levels[scene.samples[frame]]]
    else:
        colours = np.take(distinct_colours(len(scene.community_names) or 1), scene.communities)
    size = np.clip(1200 / np.isfinite(scene.places[..., 0]).sum(axis=1).max(), 0.3, 24)
    x, y = places[here := states == HERE].T
    axes.scatter(x, y, size, colours[here], edgecolors=GREY, lw=0.3 * (size > 4), zorder=2)
    for state, name, marker in (AWAY, "away", "s"), (CRASHED, "crashed", "x"):
        if (states == state).any():
            x, y = places[states == state].T
            axes.plot(x, y, marker, ms=size**0.5, mfc="white", mec=GREY, mew=0.7, label=name)
    if scene.zone is not None:
        axes.add_patch(Polygon(scene.zone, fill=False, ec=GREY, ls="--", lw=0.6))
    elif len(scene.places) > 1:
        axes.add_patch(Rectangle((0, 0), *scene.extent, fill=False, ec=GREY, lw=0.4))
    axes.update_datalim([(0, 0), scene.extent])  # One scale, wherever the nodes have gone.
    axes.autoscale_view()
    axes.set_title(scene.frames[frame], loc="center")
    axes.set_aspect("equal")
    axes.set_axis_off()
