"""A sweep's summary in words: a sentence, and each point's means, measured beside predicted."""

import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from emulator.methods.base import presentation_of
from emulator.report.target import soonest
from emulator.results.quantities import TIME, Quantity
from emulator.results.summary import Values, task_of
from emulator.results.wording import bits, counted, duration, number, rate, rounded, share

_SECTIONS = ("measured", "predicted")
_WRITERS = {"s": duration, "bit": bits, "bps": rate}


class Column(NamedTuple):
    section: str
    quantity: Quantity

    @property
    def heading(self) -> str:
        return f"{self.section} {self.quantity.label}"

    def means(self, points: Sequence[Values]) -> list[float]:
        """At the points that have a value."""
        return [each["mean"] for point in points if (each := self._estimate(point))]

    def cell(self, point: Values) -> str:
        """A measured mean comes with its confidence interval, and any with its `coverage`."""
        coverage = self.coverage(point)
        if not (estimate := self._estimate(point)):
            return coverage if self.section == "measured" else ""
        write, mean = self.quantity.unit, estimate["mean"]
        text = write(mean)
        if self.section == "measured" and estimate["high"] is not None:
            text += f" ± {write(rounded(estimate['high'] - mean, 2))}"
        return f"{text} ({coverage})" if coverage else text

    def coverage(self, point: Values) -> str:
        """How many of the point's runs have a value, such as "2 of 5 runs", unless all do."""
        runs = {
            name: each.get("runs", 0)
            for name, each in point.items()
            if name.startswith(f"{self.section}.") and isinstance(each, dict)
        }
        some = runs.get(f"{self.section}.{self.quantity.key}", 0)
        return some_runs(some, max(runs.values(), default=0))

    def _estimate(self, point: Values) -> Values | None:
        return point.get(f"{self.section}.{self.quantity.key}")


def some_runs(some: int, runs: int) -> str:
    """The warning that goes with a mean that only some runs are in. Empty if all are."""
    return f"{some:,} of {counted(runs, 'run')}" if some < runs else ""


def quantities_of(summary: Values) -> Sequence[Quantity]:
    """All that the sweep's methods and tasks declare."""
    sections = (
        dict.fromkeys(name.partition(".")[0] for name in point) for point in summary["points"]
    )
    tasks = dict.fromkeys(map(task_of, sections))
    return presentation_of(summary.get("methods", ()), tasks).quantities


def headline_quantities(summary: Values) -> list[Quantity]:
    """Those that runs are ranked by. The ones that vary come first."""
    points = summary["points"]
    ranking = [each for each in quantities_of(summary) if each.best]
    if any("network.contacts" in point for point in points):
        ranking = [each for each in ranking if each.key != "rounds"]  # There they only count time.
    values = {
        each: [set(Column(name, each).means(points)) for name in _SECTIONS] for each in ranking
    }
    untimed = {TIME: {0}}  # As simulated runs are without link or compute times.
    present = [each for each in ranking if set().union(*values[each]) - untimed.get(each, set())]
    return sorted(present, key=lambda each: max(map(len, values[each])) == 1)


def headline_columns(summary: Values) -> list[Column]:
    columns = (Column(name, each) for each in headline_quantities(summary) for name in _SECTIONS)
    return [column for column in columns if column.means(summary["points"])]


def table_of(summary: Values, most: int) -> tuple[list[str], list[list[str]]]:
    """The headings, and the cells of the first points. A last column counts runs left out."""
    columns, points = headline_columns(summary), summary["points"][:most]
    headings = [column.heading for column in columns]
    rows = [[column.cell(point) for column in columns] for point in points]
    if not any(point.get("left_out") for point in points):
        return headings, rows
    return [*headings, "not converged"], [
        [*row, counted(point["left_out"], "run") if point["left_out"] else ""]
        for row, point in zip(rows, points, strict=True)
    ]


def has_intervals(rows: Sequence[Sequence[str]]) -> bool:
    return any("±" in cell for row in rows for cell in row)


def setting(value: Any, unit: str) -> str:
    """A point's value on an axis, in words."""
    if unit in _WRITERS:
        return _WRITERS[unit](value)
    space = " " * (not unit.startswith("/"))
    return f"{number(value)}{space}{unit}".strip() if isinstance(value, float) else str(value)


def sweep_answer(summary: Values) -> str:
    """Which point reached the target soonest, if there is one, and what the runs came to."""
    return f"{_soonest_point(summary)} {_range_and_theory(summary)}".lstrip()


def _soonest_point(summary: Values) -> str:
    """A point needs all its runs to reach the target: a mean of the lucky ones would flatter it."""
    measured: dict[str, Values] = {}
    most = 1
    for point in summary["points"]:
        if not (runs := point.get("measured.target_accuracy", {}).get("runs")):
            continue
        name = ", ".join(
            f"{axis} " * (not isinstance(point[axis], str)) + setting(point[axis], facts["unit"])
            for axis, facts in summary["axes"].items()
        )
        measured[f"({name})" if len(summary["axes"]) > 1 else name] = {
            key.removeprefix("measured."): each["mean"]
            for key, each in point.items()
            if key.startswith("measured.") and isinstance(each, dict) and each["runs"] == runs
        }
        most = max(most, runs)
    return soonest(measured, "point", " in every run" * (most > 1))


def _range_and_theory(summary: Values) -> str:
    """The range of the first quantity, and how near theory came."""
    runs, points = summary["runs"], summary["points"]
    done = counted(runs["planned"], "run")
    if runs["done"] < runs["planned"]:
        done = f"{runs['done']:,} of {done}"
    over = f" over {' and '.join(summary['axes'])}" if summary["axes"] else ""
    bad = f" {len(summary['problems']):,} failed or did not converge." * bool(summary["problems"])
    if not (columns := headline_columns(summary)):
        return f"The sweep has ended {done}{over}.{bad}"
    first = columns[0]
    low, high = (first.quantity.unit(end(first.means(points))) for end in (min, max))
    extent = f"came to {low}" if low == high else f"ranged from {low} to {high}"
    if first.section == "measured" and any(map(first.coverage, points)):
        extent += " among the runs that have a value"
    theory = _against_theory(points, first.quantity.key)
    return f"In {done}{over}, the {first.heading} {extent}{theory}.{bad}"


def _against_theory(points: Sequence[Values], key: str) -> str:
    pairs = ([point.get(f"{section}.{key}") for section in _SECTIONS] for point in points)
    misses = [
        round(abs(measured["mean"] / predicted["mean"] - 1), 3)
        for measured, predicted in pairs
        if measured and predicted and predicted["mean"]
    ]
    if not misses:
        return ""
    everywhere = len(misses) == len(points)
    where = f"at the {counted(len(misses), 'point')} with both figures"
    if not any(misses):
        return f"; theory agrees {'at every point' if everywhere else where}"
    typical, worst = share(statistics.median(misses)), share(max(misses))
    opening = "; " if everywhere else f"; {where}, "
    return f"{opening}theory is typically {typical} off, and {worst} at worst"
