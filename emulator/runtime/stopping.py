"""When a run stops: how hosts measure disagreement, and how it becomes one error for each step."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from emulator.arrays import Bools, Floats

_RESOLUTION = 1e-12
"""Rounding keeps nodes from agreeing on more digits of a value than this."""
_FAR = 1e3
# Quicker than an array's own methods, which counts in rounds of some microseconds.
_highest, _lowest = (
    partial(each.reduce, axis=None, initial=0) for each in (np.maximum, np.minimum)
)


@dataclass(frozen=True)
class StopRule:
    """The last step of a run, and the agreement that ends it sooner."""

    last_step: int
    epsilon: float | None = None
    """The error at which nodes have agreed. None runs to the last step."""
    metric: Literal["distance", "range", "diagonal"] = "distance"
    """What the error is: the largest distance from zero, as a share of the first; the widest range
    of a column, as a share of its first; or the diagonal of the box that holds all estimates."""
    watch_from: int = 0
    """Earlier steps cannot decide the run, and their error is not measured."""
    confirm: int = 0
    """For how many further steps agreement must hold."""
    must_differ: bool = False
    """Whether estimates that have always been equal are yet to start, and not agreed."""

    def extremes(self, estimates: Floats) -> Floats:
        """What a host reports of one step. Several hosts' reports merge by taking maxima."""
        if self.metric == "distance":
            return np.array([max(_highest(estimates), -_lowest(estimates))])
        highest, lowest = estimates.max(0, initial=-np.inf), estimates.min(0, initial=np.inf)
        return np.concatenate([highest, -lowest])


def diagonal(estimates: Floats, counted: Bools) -> float:
    """The diagonal of the bounding box of the counted rows."""
    rows = counted[:, None]
    with np.errstate(invalid="ignore", over="ignore"):
        sides = estimates.max(0, where=rows, initial=-np.inf)
        sides -= estimates.min(0, where=rows, initial=np.inf)
        return float(np.linalg.norm(sides.astype(float)))


class ErrorMeter:
    """Turns the merged extremes of one watched step after another into errors."""

    checkpointed = ("_first", "_widest", "undecided")

    def __init__(self, rule: StopRule) -> None:
        self._rule = rule
        self._first: Floats | None = None
        self._widest: Floats | float = 0.0
        self.undecided = 0
        """How many of the first watched steps say nothing about agreement."""

    def errors(self, extremes: Floats) -> Floats:
        """The error of each step, from `extremes` with a row for each."""
        if self._first is None:
            self._first = extremes[0]
        if self._rule.metric == "distance":
            return extremes[:, 0] / (self._first[0] or 1)
        highest, negated_lowest = np.hsplit(extremes, 2)
        if self._rule.metric == "diagonal":
            return np.linalg.norm(highest + negated_lowest, axis=1)
        return self._shares_of_first_range(highest, -negated_lowest, *np.split(self._first, 2))

    def _shares_of_first_range(
        self, highest: Floats, lowest: Floats, top: Floats, negated_bottom: Floats
    ) -> Floats:
        """The largest range of a column in each step, as a share of that column's first range.

        A first range is no yardstick if it is zero, or tiny beside how far the values have moved
        since. Such a column is held to its widest range, or else to what rounding allows.
        """
        ranges, first = highest - lowest, top + negated_bottom
        moved = np.maximum(lowest - top, -negated_bottom - highest).clip(0)
        rounding = _RESOLUTION * np.maximum(highest, -lowest) * (moved >= _FAR * first)
        widest = np.maximum(np.maximum.accumulate(ranges * (ranges > rounding)), self._widest)
        self._widest = widest[-1]
        always_equal = int(np.count_nonzero(~widest.any(axis=1)))
        # The first step is measured without the nodes that will crash, so it cannot decide alone.
        self.undecided = self.undecided + always_equal if self._rule.must_differ else 1
        scale = np.maximum(np.where(first, first, widest), rounding / (self._rule.epsilon or 1e-10))
        return (ranges / np.where(scale, scale, 1)).max(axis=1, initial=0)
