"""Merges the hosts' reports into one history, and finds the step that decides the run."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.coordinator.checkpoints import Checkpoint
from emulator.coordinator.interrupts import finishing
from emulator.results.measurement import Verdict
from emulator.runtime.job import Job
from emulator.runtime.journal import SCORING_TIME, TRAFFIC, Progress
from emulator.runtime.stopping import ErrorMeter
from emulator.snapshots import capture, restore


@dataclass
class _Backlog:
    """The steps that one host has reported, and that wait for slower hosts."""

    clocks: list[float] = field(default_factory=list)
    reals: list[float] = field(default_factory=list)
    extremes: list[Floats] = field(default_factory=list)
    samples: dict[int, dict[str, Array]] = field(default_factory=dict)


class Watch:
    """The history of the steps that all hosts have finished, and the run's verdict."""

    def __init__(self, job: Job, placement: Sequence[Ints], start: Checkpoint | None) -> None:
        self.clocks = array("d")
        """When each step was due, in emulated time."""
        self.reals = array("d")
        """When the last host had really done it."""
        self.errors = array("d")
        """The error after each step, or NaN where it is not measured."""
        self.samples: dict[int, dict[str, Array]] = {}
        self.scoring_times: dict[int, float] = {}
        """For each sampled step, the real seconds for which scoring held up the next."""
        self.verdict: Verdict | None = None
        self._stop = job.settings.stop
        self._meter = ErrorMeter(self._stop)
        self._rows = np.argsort(np.concatenate(placement))
        self._backlogs = [_Backlog() for _ in placement]
        self._agreed_since: int | None = None
        self.first = start.step if start else 0
        """The first step that these hosts report."""
        self.marked: dict[str, Any] | None = None
        """The watch's own state for the checkpoint at the marked step, if it can take one."""
        self._mark = 0
        if start:
            for series in self.clocks, self.reals:
                series.extend(start.history["times"][:-1])
            self.errors.extend(start.history["errors"][:-1])
            self.samples = {
                at: each for at, each in start.history["samples"].items() if at < start.step
            }
            restore(self._meter, start.history["meter"])

    @property
    def step(self) -> int:
        return len(self.clocks) - 1

    @property
    def kept_step(self) -> int:
        """The latest step whose state all hosts hold, or an earlier one that may yet decide."""
        if self._agreed_since is not None:
            return self._agreed_since
        watched = self.step >= self._stop.watch_from
        return self.step if watched else max([self.first, *self.samples])

    def add(self, host: int, progress: Progress) -> None:
        backlog = self._backlogs[host]
        backlog.clocks += progress.clocks
        backlog.reals += progress.reals
        backlog.extremes.extend(progress.extremes)
        backlog.samples |= progress.samples
        while not self.verdict and (count := min(len(each.clocks) for each in self._backlogs)):
            first = self.step + 1
            # Hosts that start anew would lack the earlier state which may yet decide.
            if first == self._mark and self._agreed_since is None:
                self.marked = {"meter": capture(self._meter)}
            with finishing() as interrupts:  # Half a merge would leave a history of uneven columns.
                self._merge(min(count, self._mark - first) if first < self._mark else count)
                self.verdict = self._judge(first)
            if interrupts:
                raise KeyboardInterrupt

    def mark(self, step: int) -> None:
        self._mark, self.marked = step, None

    def _merge(self, count: int) -> None:
        backlogs, end = self._backlogs, len(self.clocks) + count
        watched = min(count, max(end - self._stop.watch_from, 0))
        self.clocks.extend(np.max([each.clocks[:count] for each in backlogs], axis=0))
        self.reals.extend(np.max([each.reals[:count] for each in backlogs], axis=0))
        self.errors.extend([math.nan] * (count - watched))
        if watched:
            extremes = np.max([each.extremes[:watched] for each in backlogs], axis=0)
            with np.errstate(invalid="ignore", over="ignore"):
                self.errors.extend(self._meter.errors(extremes))
        for step in sorted(step for step in backlogs[0].samples if step < end):
            parts = [each.samples.pop(step) for each in backlogs]
            self.scoring_times[step] = float(max(part.pop(SCORING_TIME) for part in parts))
            self.samples[step] = {TRAFFIC: np.sum([part.pop(TRAFFIC) for part in parts])} | {
                name: np.concatenate([part[name] for part in parts])[self._rows]
                for name in parts[0]
            }
        for each in backlogs:
            del each.clocks[:count], each.reals[:count], each.extremes[:watched]

    def _judge(self, first: int) -> Verdict | None:
        stop, telling = self._stop, self._stop.watch_from + self._meter.undecided
        for step in range(max(first, stop.watch_from), self.step + 1):
            error = self.errors[step]
            if not math.isfinite(error):
                reason = f"the values diverged: some were infinite or NaN after round {step}"
                return Verdict("not-converged", step, reason)
            if stop.epsilon is not None and error <= stop.epsilon and step >= telling:
                if self._agreed_since is None:
                    self._agreed_since = step
                if step - self._agreed_since >= stop.confirm:
                    return Verdict("converged", self._agreed_since)
                continue
            self._agreed_since = None
            if step + stop.confirm >= stop.last_step:
                if stop.epsilon is None:
                    return Verdict("completed", step)
                left = f"the error is {error:.3g}, not {stop.epsilon:.3g}"
                if step < telling:
                    left = "the estimates have never differed; set protocol.rounds for such a run"
                return Verdict("not-converged", step, f"after {step:,} rounds {left}")
        return None
