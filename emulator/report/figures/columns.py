"""Selecting, averaging and labelling a sweep's columns for its figures."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.report.figures.style import SMALL, use_log
from emulator.report.sweep import quantities_of
from emulator.results.wording import rate, size
from emulator.scenario.axes import Axis
from emulator.scenario.figures import Scale
from emulator.sweeps.result import Estimate, PointRecord, SweepRecord

_SUFFIXES = {"_s": "s", "_bps": "bit/s", "_j": "J"}
_NOTE: dict[str, Any] = {"fontsize": SMALL, "bbox": {"color": "white", "alpha": 0.7, "pad": 0.5}}


def chosen(result: SweepRecord, where: Mapping[str, Any]) -> list[PointRecord]:
    """The points that have results, and whose axis values match `where`."""
    outcomes = [outcome for outcome in result.outcomes if outcome.rows]
    for name, value in where.items():
        if isinstance(value, Mapping):  # Its label depends on the axis's other values.
            outcomes = [each for each in outcomes if {name: value} in _overrides(each)]
            continue
        [step] = Axis.of(name, [value]).steps
        outcomes = [each for each in outcomes if each.rows[0][name] in (step.cell, step.label)]
    return outcomes


def _overrides(outcome: PointRecord) -> list[Mapping[str, Any]]:
    return [step.overrides for step in outcome.point.steps]


def series_name(result: SweepRecord, outcome: PointRecord, names: Sequence[str]) -> str:
    """A point's values on these axes, for a legend."""
    steps = zip(result.axes, outcome.point.steps, strict=True)
    parts = {axis.name: axis.prefix + step.label for axis, step in steps}
    return ", ".join(parts[name] for name in names)


def resolve(result: SweepRecord, names: Sequence[str]) -> list[str]:
    """Find the full names of these columns. It is an error only if none of them exists."""
    found = [
        column
        for name in names
        for column in result.columns
        if name in (column, column.partition(".")[2])
    ]
    if not found:
        close = get_close_matches(names[0], result.columns, cutoff=0.5)
        raise InputError(
            f"no run has a value for {', '.join(names)}; "
            + (f"did you mean {' or '.join(close)}?" if close else "see the table's header")
        )
    return found


def resolve_numbers(result: SweepRecord, names: Sequence[str]) -> list[str]:
    found = resolve(result, names) if names else []
    if texts := [column for column in found if categories(result.outcomes, column)]:
        raise InputError(f"{texts[0]} holds text, not numbers; show it as the value of a map")
    return found


def estimates(outcomes: Sequence[PointRecord], column: str) -> Floats:
    """Three rows: each point's mean and the ends of its interval, NaN where missing."""
    values = (outcome.values.get(column) for outcome in outcomes)
    known = [value[:3] if isinstance(value, Estimate) else (None,) * 3 for value in values]
    return np.array(known, dtype=float).reshape(-1, 3).T


def means(outcomes: Sequence[PointRecord], column: str) -> Floats:
    return estimates(outcomes, column)[0]


def note_gaps(
    axes: Axes, outcomes: Sequence[PointRecord], column: str, x: Floats, y: Floats
) -> None:
    """Write beside each mean that only some of its point's runs are in how many those are."""
    for outcome, across, up in zip(outcomes, x, y, strict=True):
        value = outcome.values.get(column)
        if isinstance(value, Estimate) and value.runs < len(outcome.sound):
            text = f"{value.runs}/{len(outcome.sound)}"
            axes.annotate(text, (across, up), (5, 3), textcoords="offset points", **_NOTE)


def categories(outcomes: Sequence[PointRecord], column: str) -> list[str]:
    """The column's texts in their order, if it holds text."""
    values = (outcome.values.get(column) for outcome in outcomes)
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def positions(outcomes: Sequence[PointRecord], column: str) -> Floats:
    """Each point's coordinate: its mean, or for text its index among the `categories`."""
    if not (texts := categories(outcomes, column)):
        return means(outcomes, column)
    places: dict[object, float] = {text: place for place, text in enumerate(texts)}
    return np.array([places.get(outcome.values.get(column), np.nan) for outcome in outcomes], float)


def label(result: SweepRecord, column: str) -> str:
    """A column's axis label: the key of a sweep axis, or else its quantity's name, with unit."""
    for axis in result.axes:
        if axis.name == column:
            unit = "1" * axis.unit.startswith("/") + axis.unit
            return f"{column} ({unit})" if unit and not _tick_writer(column) else column
    key = _parts(column)[1] or column
    suffix = next((suffix for suffix in _SUFFIXES if key.endswith(suffix)), "")
    name = next((each.label for each in quantities_of(result.summary) if each.key == key), " ")
    if name.startswith(" "):  # Such a name continues the row above it in a table.
        name = key.removesuffix(suffix).replace("_", " ")
    return f"{name} ({_SUFFIXES[suffix]})" if suffix else name


def full_name(result: SweepRecord, column: str) -> str:
    return f"{_parts(column)[0]} {label(result, column)}"


def legend_names(result: SweepRecord, columns: Sequence[str]) -> list[str]:
    """Legend labels for columns. If all show one quantity, only their sources are named."""
    sources, keys = zip(*map(_parts, columns), strict=True)
    return list(sources) if len(set(keys)) == 1 else [full_name(result, each) for each in columns]


def _parts(column: str) -> tuple[str, str]:
    """Split a column's name into its source (a section or a baseline) and its key."""
    source, _, key = column.removeprefix("baselines.").partition(".")
    return source.replace("_", " "), key


def set_scale(axes: Axes, which: Literal["x", "y"], column: str, log: bool) -> None:
    """Make a column's axis logarithmic or leave it linear."""
    write = _tick_writer(column)
    if log:
        use_log(axes, which, write)
    elif write:
        axes.locator_params(which, nbins=4)
        getattr(axes, f"{which}axis").set_major_formatter(lambda value, _: write(value))


def _tick_writer(column: str) -> Callable[[float], str] | None:
    """Bytes and bandwidths carry their units on the ticks, such as MB and Mbps."""
    if column.endswith((".bandwidth", ".uplink", ".downlink")):
        return rate
    return size if "bytes" in column else None


def is_log(scale: Scale, values: Floats) -> bool:
    """Whether to use a log scale. `auto` does if positive values span a factor above 25."""
    values = values[np.isfinite(values)]
    if scale == "auto":
        return bool(len(values) and values.min() > 0 and values.max() > 25 * values.min())
    return scale == "log" and bool((values > 0).any())
