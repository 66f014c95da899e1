"""A sweep's summary in words: a sentence, and each point's means, measured beside predicted."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from emulator.report.facts import QUANTITIES
from emulator.report.topics import Summary, floating
from emulator.report.wording import counted, rounded, share

_SECTIONS = ("measured", "predicted")


class Column(NamedTuple):
    section: str
    key: str

    @property
    def quantity(self) -> str:
        return QUANTITIES[self.key][0]

    def means(self, points: Sequence[Summary]) -> list[float]:
        """At the points that have a value."""
        return [each["mean"] for point in points if (each := self._estimate(point))]

    def cell(self, point: Summary) -> str:
        """A measured mean comes with its confidence interval."""
        if not (estimate := self._estimate(point)):
            return ""
        write, mean = QUANTITIES[self.key][1], estimate["mean"]
        if self.section != "measured" or estimate["high"] is None:
            return write(mean)
        return f"{write(mean)} ± {write(rounded(estimate['high'] - mean, 2))}"

    def _estimate(self, point: Summary) -> Summary | None:
        return point.get(f"{self.section}.{self.key}")


def headline_quantities(points: Sequence[Summary]) -> list[str]:
    """The keys that say most of this kind of study. Those that vary come first."""
    columns = {column for point in points for column in point}
    keys: Sequence[str] = ("accuracy", "rounds", "time_s")
    if "floating.models" in columns:
        keys = floating.HEADLINE
    elif "network.contacts" in columns:  # A round is only how often the nodes are looked at.
        keys = ("accuracy", "time_s")
    values = {key: [set(Column(each, key).means(points)) for each in _SECTIONS] for key in keys}
    present = [key for key in keys if any(map(any, values[key]))]
    return sorted(present, key=lambda key: max(map(len, values[key])) == 1)


def headline_columns(points: Sequence[Summary]) -> list[Column]:
    columns = (Column(each, key) for key in headline_quantities(points) for each in _SECTIONS)
    return [column for column in columns if column.means(points)]


def sweep_answer(summary: Summary) -> str:
    """The range of the first quantity, and how near theory came."""
    runs, points = summary["runs"], summary["points"]
    done = counted(runs["planned"], "run")
    if runs["done"] < runs["planned"]:
        done = f"{runs['done']:,} of {done}"
    over = f" over {' and '.join(summary['axes'])}" if summary["axes"] else ""
    bad = f" {len(summary['problems']):,} failed or did not converge." * bool(summary["problems"])
    if not (columns := headline_columns(points)):
        return f"The sweep has ended {done}{over}.{bad}"
    first = columns[0]
    low, high = (QUANTITIES[first.key][1](end(first.means(points))) for end in (min, max))
    extent = f"came to {low}" if low == high else f"ranged from {low} to {high}"
    theory = _against_theory(points, first.key)
    return f"In {done}{over}, the {first.section} {first.quantity} {extent}{theory}.{bad}"


def _against_theory(points: Sequence[Summary], key: str) -> str:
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
