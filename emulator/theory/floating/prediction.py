"""What every predictor returns, and what instances hold given an observation's spread."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats
from emulator.theory.floating.parameters import Parameters
from emulator.theory.floating.queues import Queues


class Contents(NamedTuple):
    stored: float
    """Live observations at a node, summed over its models."""
    staleness: float
    """The mean age of an instance's newest observation; NaN if instances hold none."""
    ages: Floats
    spread: Floats
    """The share of subscribers that hold an observation of each age. Zero before `ages[0]`."""


NOTHING_HELD = Contents(0.0, math.nan, np.zeros(1), np.zeros(1))
UNKNOWN = Contents(math.nan, math.nan, np.zeros(1), np.full(1, math.nan))
"""Where a queue grows without end, there is no steady state to predict."""


@dataclass(frozen=True, eq=False)
class Prediction:
    availability: float
    """The share of subscriptions for which a node holds an instance."""
    busy: float
    """The share of its time that a node spends in exchanges."""
    queues: Queues
    contents: Contents

    def spread_at(self, ages: Floats | float) -> Floats:
        """x(tau): the share of subscribers that hold an observation of each age."""
        return np.asarray(np.interp(ages, self.contents.ages, self.contents.spread, left=0))

    def summary(self) -> dict[str, float | None]:
        """The metrics by their names in a run's summary; None where one has no finite value."""
        metrics = {
            "availability": self.availability,
            "busy": self.busy,
            "merge_rate": self.queues.merge_rate,
            "merge_delay_s": self.queues.merge_delay,
            "train_delay_s": self.queues.train_delay,
            "stored": self.contents.stored,
            "staleness_s": self.contents.staleness,
        }
        return {key: float(each) if math.isfinite(each) else None for key, each in metrics.items()}


def newer_held(parameters: Parameters, ages: Floats, spread: Floats) -> Floats:
    """How many observations up to each age an instance holds on average, along the last axis."""
    steps = np.diff(ages) * (spread[..., 1:] + spread[..., :-1]) / 2
    return parameters.observation_rate * np.insert(np.cumsum(steps, axis=-1), 0, 0, axis=-1)


def poisson_staleness(ages: Floats, newer: Floats) -> float:
    """The mean age of the newest observation, among the rows of `newer` that hold any."""
    none_yet = np.atleast_2d(np.exp(-newer)).mean(axis=0)
    if none_yet[-1] == 1:
        return math.nan
    return float(ages[0] + np.trapezoid(none_yet - none_yet[-1], ages) / (1 - none_yet[-1]))
