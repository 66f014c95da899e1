"""Carries out a job: in this process in virtual time, or on real hosts against the real clock."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from emulator.arrays import Floats
from emulator.coordinator.checkpoints import Checkpoint, Checkpoints
from emulator.coordinator.governor import Governor, Restart
from emulator.coordinator.interrupts import finishing
from emulator.coordinator.saving import Saver
from emulator.coordinator.watch import Watch
from emulator.errors import LostError, RunError, describe_error
from emulator.results.measurement import Measurement, Observer, Verdict
from emulator.results.summary import RuntimeFacts
from emulator.runtime.fleet import Fleet
from emulator.runtime.job import Job
from emulator.runtime.journal import Journal, Outcome, Progress
from emulator.runtime.pace import Silences
from emulator.runtime.placement import place
from emulator.runtime.snapshot import Snapshot
from emulator.runtime.stopping import diagonal

UNFINISHED = "the run is still going on, or its coordinator was killed"
_SAVE_EVERY = 1.0
_HISTORY = "times", "walls", "lags", "errors", "samples"


class Execution(ABC):
    """One run of a job, which starts from the latest of the `checkpoints` and adds to them."""

    def __init__(
        self, job: Job, hosts: int, observer: Observer, checkpoints: Checkpoints | None
    ) -> None:
        self.job, self.observer, self._checkpoints = job, observer, checkpoints
        self.placement = place(job.graph, hosts)
        self.started: float | None = None
        """When the first step of the first attempt was due."""
        self.lost = False
        """Whether it failed because a host or a machine was lost."""
        self._save: Callable[[Measurement], None] | None = None
        self._save_due = 0.0
        self._start: Checkpoint | None = None
        self.watch = Watch(job, self.placement, None)
        self._saver: Saver | None = None

    def measure(self, save: Callable[[Measurement], None] | None = None) -> Measurement:
        """Run to a verdict. After an interruption or a failure, what was measured is kept.

        `save` is handed the run so far now and then, in case this process is killed.
        """
        self._save, self._save_due = save, time.monotonic() + _SAVE_EVERY
        try:
            try:
                verdict = self._run()
            except KeyboardInterrupt:
                if self.watch.step < self.watch.first:
                    raise
                return self._final(Verdict("interrupted", self.watch.kept_step))
            with finishing() as interrupts:
                final = self._final(verdict)
            stopped = Verdict("interrupted", verdict.step)
            return replace(final, verdict=stopped) if interrupts else final
        except RunError as error:
            self.lost = isinstance(error, LostError)
            return self.so_far(Verdict("failed", self.watch.step, str(error)))
        except KeyboardInterrupt:  # Before the first step, or once more while collecting.
            return self.so_far(Verdict("interrupted", self.watch.step))

    def _final(self, verdict: Verdict) -> Measurement:
        outcome, measurement = self._collect(verdict.step), self.so_far(verdict)
        counters = {name: round(outcome.counters[name]) for name in sorted(outcome.counters)}
        final = replace(
            measurement,
            estimates=outcome.estimates,
            figures=outcome.figures,
            radio=outcome.radio,
            traffic=counters | measurement.traffic,
        )
        if self.job.settings.sampled_stride > 1:  # The hosts have looked at some columns only.
            final.errors[-1] = diagonal(outcome.estimates, final.counted)
        return final

    def so_far(self, verdict: Verdict) -> Measurement:
        watch, steps = self.watch, slice(self.watch.first, verdict.step + 1)
        own = self._timed(
            Measurement(
                verdict=verdict,
                times=np.array(watch.clocks[steps]),
                walls=np.array(watch.reals[steps]),
                lags=np.zeros_like(watch.clocks[steps]),
                errors=np.array(watch.errors[: verdict.step + 1]),
                samples={at: each for at, each in watch.samples.items() if at <= verdict.step},
                runtime={},
                started=self.started,
            )
        )
        return _continued(self._start, own) if self._start else own

    def _go_back(self) -> None:
        """Put the hosts and the watch at the latest checkpoint, or else at step 0."""
        store = self._checkpoints
        start = store.latest() if store else None
        try:
            self._start, self.watch = start, Watch(self.job, self.placement, start)
            self._reset(start.snapshots(self.placement) if start else ())
        except Exception as error:
            if not start or isinstance(error, LostError):
                raise
            raise start.failure(error) from error
        if store:
            self._saver = Saver(store, self.job, len(self.placement), self.watch)

    def _history(self, step: int) -> dict[str, Any]:
        run = self.so_far(Verdict("interrupted", step))
        kept = {name: getattr(run, name) for name in _HISTORY}
        return kept | {"clock": self.watch.clocks[step]}

    def _tell_progress(self, speed: float | None) -> None:
        self.observer.advance(self.watch.step, self.watch.errors[-1], speed)
        if self._save and (began := time.monotonic()) > self._save_due:
            self._save(self.so_far(Verdict("interrupted", self.watch.step, UNFINISHED)))
            # However long the run has grown, writing takes a small share of the time.
            took = time.monotonic() - began
            self._save_due = began + max(_SAVE_EVERY, 50 * took)

    @abstractmethod
    def _reset(self, snapshots: Iterable[Snapshot]) -> None:
        """Build the hosts' nodes anew, and restore each host's snapshot if there are any."""

    @abstractmethod
    def _run(self) -> Verdict: ...

    @abstractmethod
    def _collect(self, step: int) -> Outcome: ...

    @abstractmethod
    def _timed(self, raw: Measurement) -> Measurement:
        """Turn deadlines and readings of the monotonic clock into what the results show."""


def _continued(start: Checkpoint, later: Measurement) -> Measurement:
    """Join a checkpoint's history and the run after it. Time lost in between does not count."""
    earlier = start.history
    times = later.times + (0 if earlier["clock"] else earlier["times"][-1])
    times = np.append(earlier["times"][:-1], times)
    return replace(
        later,
        times=np.minimum.accumulate(times[::-1])[::-1],  # The hosts may have been late before.
        walls=np.append(earlier["walls"][:-1], earlier["walls"][-1] + later.walls),
        lags=np.append(earlier["lags"][:-1], later.lags),
    )


class Simulation(Execution):
    """One engine holds all nodes, and steps without waiting."""

    def __init__(
        self, job: Job, observer: Observer, checkpoints: Checkpoints | None = None
    ) -> None:
        super().__init__(job, 1, observer, checkpoints)

    def _reset(self, snapshots: Iterable[Snapshot]) -> None:
        self._journal = Journal(next(self.job.assignments(self.placement)), *snapshots)

    def _run(self) -> Verdict:
        try:
            self._go_back()
            journal = self._journal
            self.started = time.monotonic()
            journal.record(self.started)
            while True:
                self.watch.add(0, journal.report())
                self._tell_progress(None)
                if self.watch.verdict:
                    return self.watch.verdict
                if saver := self._saver:
                    if snapshot := journal.snapshot():
                        saver.take(snapshot)
                    saver.finish(self._history)
                    if step := saver.order():
                        journal.order_snapshot(step)
                journal.release(self.watch.kept_step)
                self._step_a_while(journal)
        except Exception as error:
            raise RunError(describe_error(error)) from error

    def _step_a_while(self, journal: Journal) -> None:
        """Take a batch of steps. Batches are cheaper to judge, but may pass the deciding step."""
        engine, now = journal.engine, time.monotonic()
        until_step, until_real = engine.step * 1.05, now + 0.02
        while not (journal.full or journal.finished):
            while not engine.advance().stepped:
                pass
            journal.record(now := time.monotonic())
            if engine.step > until_step or now > until_real:
                return

    def _collect(self, step: int) -> Outcome:
        return self._journal.outcome(step)

    def _timed(self, raw: Measurement) -> Measurement:
        return replace(raw, walls=raw.walls - (self.started or 0))


class Emulation(Execution):
    """A job on real hosts, whose speed a `Governor` sets."""

    def __init__(
        self,
        job: Job,
        fleet: Fleet,
        speed: float,
        observer: Observer,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        super().__init__(job, fleet.hosts.size, observer, checkpoints)
        self._fleet = fleet
        self._asked_speed = speed
        # Rounds without deadlines have nothing for a speed to scale.
        flat_out = job.settings.in_rounds and not job.settings.shaped
        self._governor = Governor(1 if flat_out else speed)
        self._silences = Silences(job.settings.silences)
        self._notice = 0.02 + 0.002 * len(fleet.addresses)
        """Real seconds for a stretch to reach all hosts before it begins."""

    def _reset(self, snapshots: Iterable[Snapshot]) -> None:
        self._fleet.reset(snapshots)

    def _run(self) -> Verdict:
        self._fleet.assign(self.job.assignments(self.placement))
        while isinstance(ending := self._attempt(), Restart):
            self.observer.stage(f"{ending.reason}: restarting at speed {self._governor.speed:.3g}")
        return ending

    def _attempt(self) -> Verdict | Restart:
        fleet, governor, paced = self._fleet, self._governor, self.job.settings.shaped
        self._go_back()
        watch, saver = self.watch, self._saver
        clock = self._start.history["clock"] if self._start else 0.0
        first = governor.begin(time.monotonic() + self._notice, self._silences.paced(clock))
        fleet.pace(first)
        self.started = self.started or first.real
        while True:
            before = watch.step
            for host, report in fleet.reports(timeout=0.2):
                if isinstance(report, Progress):
                    watch.add(host, report)
                elif saver:
                    saver.take(report)
            if watch.verdict:
                late = paced and governor.conclude(*self._due_and_done(watch.verdict.step))
                return late or watch.verdict
            if saver:
                saver.finish(self._history)
            if watch.step == before:
                continue
            if saver and (step := saver.order()):
                fleet.order_snapshots(step)
            fleet.release(watch.kept_step, watch.step)
            self._tell_progress(governor.speed if paced else None)
            soonest = time.monotonic() + self._notice
            if paced and (change := governor.check(*self._due_and_done(watch.step), soonest)):
                if isinstance(change, Restart):
                    return change
                fleet.pace(change)

    def _due_and_done(self, step: int) -> tuple[float, float]:
        return self._silences.paced(self.watch.clocks[step]), self.watch.reals[step]

    def _collect(self, step: int) -> Outcome:
        return self._fleet.collect(step, self.placement)

    def _timed(self, raw: Measurement) -> Measurement:
        switches = len(set(self._fleet.hosts.switch_of))
        runtime: RuntimeFacts = {"actors": len(self.placement), "switches": switches}
        if not len(raw.times):
            return replace(raw, runtime=runtime)
        pace, clocks, reals = self._governor.pace, raw.times, raw.walls
        began = reals[0] = pace.stretches[0].real  # The state before these hosts took a step.
        skipped = np.array([self._silences.skipped_by(clock) for clock in clocks.tolist()])
        times = np.array([pace.emulated_at(real) for real in reals.tolist()]) + skipped
        lags = raw.lags
        if self.job.settings.shaped:
            lags = reals - [pace.real_at(due) for due in (clocks - skipped).tolist()]
        elif self.job.settings.in_rounds:  # Scoring is the observer's work, and not the nodes'.
            steps = range(self.watch.first, self.watch.first + len(times) - 1)
            scoring = [self.watch.scoring_times.get(step, 0) for step in steps]
            times[1:] -= np.minimum(scoring, np.diff(times)).cumsum()
        runtime |= self._pacing(reals[-1], lags)
        runtime["skipped_s"] = float(skipped[-1])
        return replace(
            raw,
            times=times,
            walls=reals - began,
            lags=lags,
            runtime=runtime,
            traffic={"monitoring_bytes": self._fleet.monitoring_bytes},
        )

    def _pacing(self, ended: float, lags: Floats) -> RuntimeFacts:
        held = [each for each in self._governor.pace.stretches if each.real <= ended]
        ends = [*(each.real for each in held[1:]), ended]
        speed = min(each.speed for each in held)
        shaped = self.job.settings.shaped
        return {
            "speed": speed,
            "slowed_down": shaped and speed < self._asked_speed,
            "lag": {"final_s": lags[-1], "mean_s": lags.mean(), "max_s": lags.max()}
            if shaped
            else None,
            "stretches": [
                {"speed": each.speed, "real_s": end - each.real}
                for each, end in zip(held, ends, strict=True)
            ],
            "restarts": [asdict(restart) for restart in self._governor.restarts],
            "clock_uncertainty_s": self._fleet.clock_uncertainty,
        }
