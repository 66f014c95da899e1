"""Heat maps of a sweep: one column as colour over two axes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.report.figures import columns
from emulator.report.figures.style import (
    COLOURS,
    DASHES,
    Keys,
    distinct_colours,
    label_log_ticks,
    slant,
)
from emulator.results.wording import printable
from emulator.scenario.figures import Map, Scale
from emulator.sweeps.result import PointRecord, SweepRecord


def draw_map(axes: Axes, panel: Map, result: SweepRecord) -> Keys:
    outcomes, x = columns.chosen(result, panel.where), panel.x or result.axes[0].name
    xs, x_edges, x_places = _cells(axes, "x", outcomes, x, panel.x_scale)
    ys, y_edges, y_places = _cells(axes, "y", outcomes, panel.y, panel.y_scale)
    if len(outcomes) > len(xs) * len(ys):
        raise InputError("a map has two axes; give one value for each other one under where")

    def grid(column: str) -> Floats:
        values = np.full((len(ys), len(xs)), np.nan)
        values[y_places, x_places] = columns.positions(outcomes, column)
        return values

    value = columns.resolve(result, [panel.value])[0]
    values, texts = grid(value), columns.categories(outcomes, value)
    log = not texts and columns.is_log(panel.value_scale, values)
    mesh = axes.pcolormesh(
        x_edges,
        y_edges,
        values,
        norm=Normalize(-0.5, len(texts) - 0.5) if texts else LogNorm() if log else None,
        cmap=ListedColormap(distinct_colours(len(texts))) if texts else None,
        rasterized=True,
    )
    columns.note_gaps(axes, outcomes, value, xs[x_places], ys[y_places])
    bar = axes.figure.colorbar(mesh, label=panel.value_label or columns.label(result, value))
    if texts:
        bar.set_ticks(list(range(len(texts))), labels=list(map(printable, texts)))
    elif log:
        label_log_ticks(bar.ax.yaxis)
    axes.set_xlabel(panel.x_label or columns.label(result, x))
    axes.set_ylabel(panel.y_label or columns.label(result, panel.y))

    outlined, keys = columns.resolve(result, panel.outline) if panel.outline else [], []
    for place, column in enumerate(outlined):
        dashes: Any = DASHES[place % len(DASHES)]
        heights = grid(column)
        if min(heights.shape) > 1 and np.nanmin(heights) < panel.level < np.nanmax(heights):
            axes.contour(xs, ys, heights, [panel.level], colors=COLOURS[1], linestyles=dashes)
            name = f"{columns.full_name(result, column)} crosses {panel.level:g}"
            keys.append((Line2D([], [], color=COLOURS[1], linestyle=dashes), name))
    return keys


def _cells(
    axes: Axes, which: Literal["x", "y"], outcomes: Sequence[PointRecord], name: str, scale: Scale
) -> tuple[Floats, Floats, Ints]:
    """Set up one axis of a map. Returns its cells' centres and edges, and each point's cell."""
    centres, places = np.unique(columns.positions(outcomes, name), return_inverse=True)
    texts = columns.categories(outcomes, name)
    log = not texts and centres.min() > 0 and columns.is_log(scale, centres)
    if texts:
        (axes.xaxis if which == "x" else axes.yaxis).set_ticks(
            centres, labels=list(map(printable, texts)), **(slant(texts) if which == "x" else {})
        )
    else:
        columns.set_scale(axes, which, name, bool(log))
    even = np.log(centres) if log else centres
    halves = np.diff(even) / 2 if len(even) > 1 else np.array([0.5])
    edges = np.concatenate(
        [[even[0] - halves[0]], even + np.append(halves, halves[-1])[: len(even)]]
    )
    return centres, np.exp(edges) if log else edges, places
