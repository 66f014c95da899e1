"""What a sweep leaves behind: a row and a learning curve for each run, and each point's mean."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from emulator.arrays import Floats
from emulator.results.summary import FORMAT, versions
from emulator.scenario.axes import Axis
from emulator.sweeps.points import Point, point_name
from emulator.sweeps.rows import CURVE, Curve, Row, as_json
from emulator.theory.confidence import student_factor

_SOUND = ("converged", "completed", "predicted")
_MOST_PLACES = 200
"""The most points along a mean curve."""


class Estimate(NamedTuple):
    """A mean over repeats, and its 95% confidence interval by Student's t if there are several."""

    mean: float
    low: float | None
    high: float | None
    runs: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        count = len(values)
        if count == 1:
            return cls(float(values[0]), None, None, 1)
        mean = float(values[0]) if len(set(values)) == 1 else statistics.fmean(values)
        deviation = math.sqrt(sum((value - mean) ** 2 for value in values) / (count - 1))
        deviation *= deviation > 1e-12 * abs(mean)  # Less is rounding.
        margin = student_factor(count) * deviation / math.sqrt(count)
        return cls(mean, mean - margin, mean + margin, count)


class Band(NamedTuple):
    """A learning curve's mean over repeats, and its confidence interval: NaN for a single run."""

    x: Floats
    mean: Floats
    low: Floats
    high: Floats
    runs: int

    @classmethod
    def of(cls, curves: Sequence[tuple[Floats, Floats]]) -> "Band | None":
        """Interpolate each run linearly, over the range of x that all of them cover, if any."""
        first, last = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
        if first > last:
            return None
        places = np.unique(np.concatenate([x[(first <= x) & (x <= last)] for x, _ in curves]))
        places = places[np.unique(np.linspace(0, len(places) - 1, _MOST_PLACES).astype(int))]
        heights = np.transpose([np.interp(places, x, y) for x, y in curves])
        mean, low, high = np.array([Estimate.of(list(each))[:3] for each in heights], float).T
        return cls(places, mean, low, high, len(curves))


@dataclass(frozen=True, eq=False)
class PointRecord:
    """The finished runs of one point."""

    point: Point
    rows: Sequence[Row]
    curves: Sequence[Curve]
    """The learning curve of each row, which is empty if that run left none."""

    @cached_property
    def sound(self) -> list[Row]:
        return [row for row in self.rows if row["status"] in _SOUND]

    @cached_property
    def values(self) -> dict[str, Estimate | str]:
        """For each column the mean, or else the commonest text.

        A run that did not converge says nothing of how long that takes. It is left out of all
        columns, so that each covers the same seeds, unless no run is left to measure.
        """
        columns: dict[str, list[Any]] = {}
        for row in self.sound or self.rows:
            for name, value in row.items():
                counts = self.sound or not name.startswith(("measured.", "traffic."))
                if counts and value is not None and name not in ("repeat", "reason"):
                    columns.setdefault(name, []).append(value)
        return {
            name: str(statistics.mode(values))
            if any(isinstance(value, str) for value in values)
            else Estimate.of(values)
            for name, values in columns.items()
        }

    def band(self, x: str, y: str) -> Band | None:
        """One column of the learning curves against another, over the sound runs that have both."""
        curves = []
        for row, curve in zip(self.rows, self.curves, strict=True):
            if row["status"] in _SOUND:
                pairs = zip(curve.get(x, ()), curve.get(y, ()), strict=False)
                # Where x stands still, the latest value counts.
                if known := dict(pair for pair in pairs if None not in pair):
                    places, heights = np.array(sorted(known.items()), float).T
                    curves.append((places, heights))
        return Band.of(curves) if curves else None


@dataclass(frozen=True, eq=False)
class SweepRecord:
    axes: Sequence[Axis] = field(repr=False)
    outcomes: Sequence[PointRecord] = field(repr=False)
    resumed: int
    """How many runs the folder held already."""
    folder: Path | None = None

    @classmethod
    def gather(
        cls,
        axes: Sequence[Axis],
        points: Sequence[Point],
        rows: Mapping[str, Row],
        resumed: int,
        folder: Path | None,
    ) -> Self:
        outcomes = []
        for point in points:
            cells = {axis.name: step.cell for axis, step in zip(axes, point.steps, strict=True)}
            finished, curves = [], []
            for repeat, run in enumerate(point.runs):
                if row := dict(rows.get(run.key, {})):
                    curves.append(row.pop(CURVE, {}))
                    # The axes lead, and win over a column of their name.
                    place = cells | {"repeat": repeat, "seed": run.scenario.seed}
                    finished.append(place | row | cells)
            outcomes.append(PointRecord(point, finished, curves))
        return cls(axes, outcomes, resumed, folder)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns that some run fills, section by section."""
        rows = [row for outcome in self.outcomes for row in outcome.rows]
        leading = [*(axis.name for axis in self.axes), "repeat", "seed", "status"]
        names = dict.fromkeys(name for row in rows for name in row if row[name] is not None)
        order = ["measured", "predicted", *(name.partition(".")[0] for name in names)]
        dotted = sorted(
            (name for name in names if "." in name), key=lambda n: order.index(n.partition(".")[0])
        )
        return list(dict.fromkeys([*leading, *dotted, "reason"]))

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of `results.csv`, ready for `pandas.DataFrame`."""
        return [
            {name: row.get(name) for name in self.columns}
            for outcome in self.outcomes
            for row in outcome.rows
        ]

    @cached_property
    def curve_columns(self) -> list[str]:
        """The names of the learning curves' columns that some run fills."""
        columns = (each for at in self.outcomes for curve in at.curves for each in curve.items())
        return list(dict.fromkeys(name for name, cells in columns if set(cells) - {None}))

    @cached_property
    def learning(self) -> list[Row]:
        """The runs' learning curves as in `learning.csv`, and ready for `pandas.DataFrame`."""
        leading = [*(axis.name for axis in self.axes), "repeat", "seed"]
        # An axis of cases may well be called `loss`.
        headings = {name: f"{CURVE}." * (name in leading) + name for name in self.curve_columns}
        return [
            {name: row[name] for name in leading}
            | {head: curve[name][at] if name in curve else None for name, head in headings.items()}
            for outcome in self.outcomes
            for row, curve in zip(outcome.rows, outcome.curves, strict=True)
            for at in range(len(curve.get("round", ())))
        ]

    @cached_property
    def problems(self) -> list[str]:
        """A line for each run that failed or did not converge."""
        return [
            ", ".join(
                filter(None, [point_name(self.axes, each.point.steps), f"seed {row['seed']}"])
            )
            + f": {row['reason']}"
            for each in self.outcomes
            for row in each.rows
            if row["status"] not in _SOUND
        ]

    @property
    def planned(self) -> int:
        return sum(len(outcome.point.runs) for outcome in self.outcomes)

    @property
    def status(self) -> str:
        if len(self.rows) < self.planned:
            return "interrupted"
        statuses = {row["status"] for row in self.rows}
        return next((bad for bad in ("failed", "not-converged") if bad in statuses), "completed")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "format": FORMAT,
            "status": self.status,
            "runs": {"planned": self.planned, "done": len(self.rows), "resumed": self.resumed},
            "axes": {
                axis.name: {"values": [step.label for step in axis.steps], "unit": axis.unit}
                for axis in self.axes
            },
            "first_scenario": as_json(self.outcomes[0].point.runs[0].scenario),
            "methods": list(
                dict.fromkeys(each.point.runs[0].scenario.protocol.kind for each in self.outcomes)
            ),
            "points": [self._describe(outcome) for outcome in self.outcomes if outcome.rows],
            "problems": self.problems,
            "versions": versions(),
        }

    def _describe(self, outcome: PointRecord) -> dict[str, Any]:
        at = {axis.name: outcome.rows[0][axis.name] for axis in self.axes}
        return (
            at
            | {"left_out": len(outcome.rows) - len(outcome.sound)}
            | {
                name: value if isinstance(value, str) else value._asdict()
                for name, value in outcome.values.items()
                if "." in name and name not in at
            }
        )
