"""Carries a run through the loss of hosts: all go back to a checkpoint, on new ones."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from emulator.coordinator.backends import Backends
from emulator.coordinator.checkpoints import Checkpoint, Checkpoints
from emulator.errors import InputError, LostError, RunError
from emulator.planning.plan import Plan, plan
from emulator.results.measurement import Measurement, Observer
from emulator.results.summary import Recovery
from emulator.runtime.journal import Journal
from emulator.scenario.faults import Crash, Time
from emulator.tasks.training import Training

_MOST_FUTILE = 3
"""How many recoveries may start from the same step. The run itself may be what kills its hosts."""


class Supervisor:
    def __init__(
        self, planned: Plan, backends: Backends, observer: Observer, checkpoints: Checkpoints
    ) -> None:
        self.planned = planned
        """The plan, which gains a scripted crash when a device is given up."""
        self.recoveries: list[Recovery] = []
        self._backends, self._observer, self._checkpoints = backends, observer, checkpoints
        self._starts: list[int] = []

    def measure(
        self, save: Callable[[Measurement], None] | None, replanned: Callable[[], None]
    ) -> Measurement:
        """Run, and recover from lost hosts. A failed run has its last checkpoint's models."""
        run = Measurement.of_nothing("failed", None)
        try:
            while True:
                run, lost = self._attempt(run, save)
                if not lost or self.planned.scenario.runtime.on_failure == "stop":
                    break
                self._recover(run, replanned)
        except (RunError, InputError) as error:
            if not run.verdict.reason:
                raise
            run = run.ended("failed", f"{run.verdict.reason}; {error}")
        except KeyboardInterrupt:
            return run.ended("interrupted", None)
        if run.verdict.status == "failed":
            with suppress(Exception):  # What broke the run may break this too.
                run = self._with_last_models(run)
        return run

    def note_return(self, reason: str, reached: int, start: Checkpoint | None) -> Recovery:
        step = start.step if start else 0
        self.recoveries.append({"reason": reason, "round": max(reached, 0), "from_round": step})
        self._observer.stage(f"{reason}: going on from round {step:,}")
        return self.recoveries[-1]

    def _attempt(
        self, before: Measurement, save: Callable[[Measurement], None] | None
    ) -> tuple[Measurement, bool]:
        """Run once from the latest checkpoint. Also returns whether hosts were lost."""
        planned = self.planned
        # In this process nothing can be lost, so only a later command could use a checkpoint.
        useless = planned.scenario.runtime.backend == "sim" and not self._checkpoints.lasting
        given = planned.job(), self._observer, None if useless else self._checkpoints
        try:
            with self._backends.execution(planned, *given) as execution:
                run = execution.measure(save)
        except RunError as error:
            # Until Ray has noticed that a machine is gone, starting actors there fails.
            lost = isinstance(error, LostError) or bool(self._starts)
            return before.ended("failed", str(error)), lost
        if not len(run.times) and (len(before.times) or run.verdict.status == "failed"):
            run = before.ended(run.verdict.status, run.verdict.reason)
        return run, execution.lost

    def _recover(self, run: Measurement, replanned: Callable[[], None]) -> None:
        self._backends.close()
        self._checkpoints.abandon()
        reached, crashed = run.verdict.step, []
        if self.planned.scenario.runtime.backend == "testbed":
            crashed = self._await_devices(reached + 1)
        if crashed:
            replanned()
        start = self._checkpoints.latest()
        if self._starts.count(step := start.step if start else 0) == _MOST_FUTILE:
            raise RunError(f"the run has gone back to round {step:,} {_MOST_FUTILE} times in vain")
        self._starts.append(step)
        entry = self.note_return(str(run.verdict.reason).splitlines()[0], reached, start)
        if crashed:
            entry["crashed"] = crashed

    def _await_devices(self, step: int) -> list[int | str]:
        """Script a crash at this step for the nodes of devices that stay away, and return those."""
        from emulator.coordinator.devices import await_devices

        old, scenario = self.planned, self.planned.scenario
        self._observer.stage("waiting for the devices")
        if not (missing := await_devices(old, time.monotonic() + scenario.runtime.waits)):
            return []
        if scenario.runtime.device_data:
            raise RunError(f"{', '.join(missing)} stayed away, and no other device has its data")
        nodes = [old.graph.names[node] for ids in missing.values() for node in ids.tolist()]
        runtime = scenario.runtime.model_copy(
            update={"exclude": [*scenario.runtime.exclude, *missing]}
        )
        faults = [*scenario.faults, Crash.model_construct(nodes=nodes, at=Time(step, True))]
        new = plan(scenario.model_copy(update={"runtime": runtime, "faults": faults}))
        # Agreement is judged among the survivors from the first round on, so it must start again.
        if not (isinstance(new.task, Training) and new.job().settings == old.job().settings):
            self._checkpoints.clear()
        self.planned, self._starts = new, []
        return nodes

    def _with_last_models(self, run: Measurement) -> Measurement:
        if not (start := self._checkpoints.latest()):
            return run
        everyone = [np.arange(self.planned.graph.nodes)]
        journal = Journal(
            next(self.planned.job().assignments(everyone)), *start.snapshots(everyone)
        )
        journal.record(0)
        outcome = journal.outcome(start.step)
        self.planned.setup.notes.append(
            f"The models are those of the last checkpoint, after round {start.step:,}."
        )
        return replace(run, estimates=outcome.estimates, figures=outcome.figures)
