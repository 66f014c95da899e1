"""The measurement that a back end returns, and the observer that follows its progress."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from emulator.arrays import Array, Bools, Floats
from emulator.results.summary import RuntimeFacts, Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    step: int
    """The step that decided the run."""
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Measurement:
    """A run up to its deciding step. Arrays over steps begin at step 0."""

    verdict: Verdict
    times: Floats
    """When each step was done: the real clock's reading in emulated seconds, or virtual time."""
    walls: Floats
    lags: Floats
    """Real seconds from each step's deadline until it was done."""
    errors: Floats
    samples: dict[int, dict[str, Array]]
    runtime: RuntimeFacts
    started: float | None = None
    """When step 0 of the first attempt was due, on the monotonic clock."""
    estimates: Floats | None = None
    """Each node's final values. None, and the fields below empty, if the hosts were lost."""
    figures: dict[str, Array] = field(default_factory=dict)
    traffic: dict[str, int] = field(default_factory=dict)
    radio: Floats | None = None
    """If energy is counted: each node's seconds sending, and in a second row receiving."""

    @property
    def counted(self) -> Bools:
        """Per node: whether it counts in the results, which it does unless it has crashed."""
        assert self.estimates is not None
        return ~self.figures.get("crashed", np.zeros(len(self.estimates), bool))

    def ended(self, status: Status, reason: str | None) -> Self:
        return replace(self, verdict=Verdict(status, self.verdict.step, reason))

    @classmethod
    def of_nothing(cls, status: Status, reason: str | None) -> Self:
        """A run whose nodes have not started."""
        none = np.empty(0)
        return cls(Verdict(status, -1, reason), none, none, none, none, {}, {})


class Observer:
    """Receives a run's progress. This base class ignores it."""

    def stage(self, doing: str) -> None:
        """Work of unknown length has begun."""

    def warn(self, warning: str) -> None:
        """The run is about to start, but may not show what the user hopes."""

    def expect(self, steps: int) -> None:
        """About this many steps are to come."""

    def advance(self, step: int, error: float, speed: float | None) -> None:
        """All hosts have finished this step. After a restart or a recovery, steps repeat."""
