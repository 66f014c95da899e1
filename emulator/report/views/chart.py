"""A chart before it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from emulator.arrays import Array


@dataclass(frozen=True, eq=False)
class Line:
    label: str
    x: Array
    y: Array
    role: Literal["measured", "predicted", "other", "level", "target", "area"] = "measured"
    """A comparison keeps the first two, and targets. A `level` or `target` is one y for all x."""
    margin: Array | None = None
    run: int | None = None
    """In a comparison, whose line it is."""


class Mark(NamedTuple):
    """A moment or a stretch of the x axis."""

    label: str
    start: float
    end: float | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    """That of its file."""
    title: str
    caption: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = ()
    marks: Sequence[Mark] = ()
    bars: Mapping[str, float] = field(default_factory=dict)
    log_x: bool = False
    log_y: bool = False
    from_zero: bool = False


def overlay(charts: Mapping[int, Chart], names: Sequence[str]) -> Chart:
    """One chart of several runs, each given by its place in `names`."""
    lines = [
        replace(line, run=run, label=names[run], margin=None)
        for run, chart in charts.items()
        for line in chart.lines
        if line.role in ("measured", "predicted")
    ]
    every = (line for chart in charts.values() for line in chart.lines)
    lines += {line.label: line for line in every if line.role == "target"}.values()
    bars = {names[run]: next(iter(each.bars.values())) for run, each in charts.items() if each.bars}
    first = next(iter(charts.values()))
    predicted = any(line.role == "predicted" for line in lines)
    caption = "Solid lines are measured; dashes and rings are predicted." * predicted
    return replace(first, lines=lines, bars=bars, marks=(), caption=caption)
