"""Learning curves of a sweep: a line for each point, in a band over its seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from emulator.errors import InputError
from emulator.report.figures import columns
from emulator.report.figures.curves import scale_y
from emulator.report.figures.style import (
    DASHES,
    GREY,
    MOST_NAMED_SERIES,
    TARGET,
    Keys,
    distinct_colours,
    series_keys,
)
from emulator.report.sweep import some_runs
from emulator.results.wording import share
from emulator.scenario.figures import Learning
from emulator.sweeps.result import Band, PointRecord, SweepRecord

_X_LABELS = {"time_s": "emulated time (s)", "bytes": "traffic", "round": "round"}
_SHADE = 0.18
_Bands: TypeAlias = dict[PointRecord, Band]
_Names: TypeAlias = dict[PointRecord, tuple[str, str]]


def default_panels(result: SweepRecord) -> list[Learning]:
    """Accuracy against each of time, traffic and rounds that grows, unless lines would crowd."""
    if len(result.outcomes) > MOST_NAMED_SERIES:
        return []
    panels = (Learning.model_validate({"x": x}) for x in _X_LABELS)
    return [panel for panel in panels if _grows(_bands(result.outcomes, panel))]


def draw_learning(axes: Axes, panel: Learning, result: SweepRecord) -> Keys:
    for name in panel.x, panel.y:
        if name not in result.curve_columns:
            known = ", ".join(result.curve_columns)
            fix = f"use one of {known}" if known else "only measured runs that train have one"
            raise InputError(f"no run has a learning curve with {name}; {fix}")
    outcomes = columns.chosen(result, panel.where)
    if not (bands := _bands(outcomes, panel)):
        axes.text(0.5, 0.5, f"no run here ended well with a curve of {panel.y}", ha="center")
        axes.set_axis_off()
        return []
    if panel.x == "time_s" and not _grows(bands):
        raise InputError("these runs take no time; set links or compute, or use x: round")

    names = _names(result, outcomes, panel)
    hues, styles = (list(dict.fromkeys(each)) for each in zip(*names.values(), strict=True))
    if len(styles) > len(DASHES):
        raise InputError("too many lines share a colour; name more axes under series or where")
    colours = dict(zip(hues, distinct_colours(len(hues)), strict=True))
    dashes = dict(zip(styles, DASHES, strict=False))
    log_x = columns.is_log(panel.x_scale, np.array([band.x[-1] for band in bands.values()]))
    is_share = panel.y.endswith("accuracy")
    for outcome, band in bands.items():
        hue, style = names[outcome]
        x, mean, *ends = np.array(band[:4])[:, band.x > 0 if log_x else slice(None)]
        low, high = np.clip(ends, 0 if all(mean >= 0) else -np.inf, 1 if is_share else np.inf)
        axes.plot(x, mean, color=colours[hue], linestyle=dashes[style], marker="o" * (len(x) == 1))
        axes.fill_between(x, low, high, color=colours[hue], alpha=_SHADE, linewidth=0)
    targets = _draw_targets(axes, outcomes) if panel.y == "accuracy" else []

    columns.set_scale(axes, "x", panel.x, log_x)
    if not log_x:
        axes.locator_params("x", nbins=5, integer=panel.x != "time_s")
        axes.set_xlim(left=0)
    if is_share and panel.y_scale == "auto":
        panel = panel.model_copy(update={"y_scale": "linear"})
    scale_y(axes, panel, panel.y, np.concatenate([band.mean for band in bands.values()]))
    axes.set_xlabel(panel.x_label or _X_LABELS[panel.x])
    axes.set_ylabel(panel.y_label or columns.label(result, panel.y))
    return [*_legend(axes, names, bands, hues, dashes), *targets]


def _draw_targets(axes: Axes, outcomes: Sequence[PointRecord]) -> Keys:
    targets = np.unique(columns.means(outcomes, "measured.target_accuracy"))
    return [(axes.axhline(y, **TARGET), f"target {share(y)}") for y in targets[targets > 0]]


def _legend(
    axes: Axes, names: _Names, bands: _Bands, hues: Sequence[str], dashes: Mapping[str, Any]
) -> Keys:
    def entry(part: int, name: str) -> str:
        """The name, and how many runs are in its lines if some are not."""
        members = [outcome for outcome in names if names[outcome][part] == name]
        drawn = sum(bands[outcome].runs for outcome in members if outcome in bands)
        some = some_runs(drawn, sum(len(outcome.rows) for outcome in members))
        return f"{name} ({some})".strip() if some else name

    keys = [*series_keys(axes, [entry(0, hue) for hue in hues])]
    if len(dashes) > 1:
        keys += [(Line2D([], [], color=GREY, ls=dashes[each]), entry(1, each)) for each in dashes]
    if any(band.runs > 1 for band in bands.values()):
        keys.append((Patch(color=GREY, alpha=_SHADE, linewidth=0), "95% interval"))
    return [(artist, name) for artist, name in keys if name]


def _bands(outcomes: Sequence[PointRecord], panel: Learning) -> _Bands:
    return {each: band for each in outcomes if (band := each.band(panel.x, panel.y))}


def _grows(bands: _Bands) -> bool:
    return any(band.x[-1] > 0 for band in bands.values())


def _names(result: SweepRecord, outcomes: Sequence[PointRecord], panel: Learning) -> _Names:
    """Name each point by the axes that colours tell apart, and by the rest, which get dashes."""
    counts = {
        axis.name: len({each.rows[0][axis.name] for each in outcomes}) for axis in result.axes
    }
    varied = sorted((name for name in counts if counts[name] > 1), key=lambda name: -counts[name])
    few = math.prod(counts[name] for name in varied[1:]) <= len(DASHES)
    series = (varied[:1] if few else varied) if panel.series is None else panel.series
    rest = [name for name in varied if name not in series]
    return {
        each: (columns.series_name(result, each, series), columns.series_name(result, each, rest))
        for each in outcomes
    }
