"""A run from its scenario to its record."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.coordinator.backends import Backends
from emulator.coordinator.checkpoints import Checkpoints
from emulator.coordinator.execution import UNFINISHED
from emulator.coordinator.interrupts import finishing
from emulator.coordinator.recovery import Supervisor
from emulator.errors import RunError
from emulator.planning.inputs import save_input
from emulator.planning.plan import Plan, plan
from emulator.results import folder
from emulator.results.measurement import Measurement, Observer
from emulator.results.record import RunRecord
from emulator.results.summary import Sections, joined, versions
from emulator.runtime.user_code import installed
from emulator.scenario.schema import Scenario
from emulator.tasks.base import Findings

RESUMABLE = "failed", "interrupted"


def run_scenario(
    scenario: Scenario,
    backends: Backends,
    out: Path | None,
    observer: Observer,
    cache: Path | None = None,
    kept_in: Path | None = None,
    resumes: bool = False,
) -> RunRecord:
    """Plan, run, score and store a scenario.

    Once the nodes have started, a failure or an interruption shows in the record's status.
    `cache` is as in `Setup`. A run without `out` may have its checkpoints `kept_in` a folder, and
    goes on from those that are there. One that `resumes` goes on with the run in `out`.
    """
    began = time.monotonic()
    if out and not resumes:
        folder.refuse_used(out)
    observer.stage("reading the scenario")
    planned = plan(scenario)
    planned.setup.cache = cache
    with installed(planned.setup.modules), ExitStack() as held, ExitStack() as unless_sound:
        unless_sound.callback(backends.close)  # Hosts that saw a run go wrong are not used again.
        backends.prepare(planned)
        observer.stage("predicting")
        rounds = planned.prediction.sections["predicted"].get("rounds")
        steps = planned.job().settings.stop.last_step
        for warning in planned.setup.warnings:
            observer.warn(warning)
        if out and not resumes:
            folder.claim(out)
        if out:
            held.enter_context(folder.locked(out))
        checkpoints = Checkpoints(out / folder.CHECKPOINTS if out else kept_in)
        supervisor = Supervisor(planned, backends, observer, checkpoints)

        def record_of(run: Measurement, findings: Findings) -> RunRecord:
            supervisor.planned.setup.notes += checkpoints.notes
            checkpoints.notes.clear()
            run.runtime["recoveries"] = supervisor.recoveries
            return _record(supervisor.planned, run, findings, began, out)

        def save(so_far: Measurement) -> None:
            if out:
                folder.save_record(out, record_of(so_far, Findings()))

        def save_plan() -> None:
            if out:
                save_input(supervisor.planned.setup, supervisor.planned.task, out)

        if out and resumes:
            _take_over(out, supervisor, checkpoints)
        elif out:
            save(Measurement.of_nothing("interrupted", UNFINISHED))
            save_plan()
        observer.expect(rounds or steps)
        run, findings = Measurement.of_nothing("interrupted", None), Findings()
        try:
            run = supervisor.measure(save if out else None, save_plan)
            if run.verdict.status not in RESUMABLE:
                unless_sound.pop_all()
            observer.stage("working out the results")
            findings = _findings(supervisor.planned, run)
        except RunError as error:
            run = run.ended("failed", str(error))
        except KeyboardInterrupt:
            if run.estimates is not None:
                supervisor.planned.setup.notes.append("The models are kept, but were not scored.")
                run = run.ended("interrupted", None)
        with finishing():
            supervisor.planned.setup.notes += _pacing_notes(planned.scenario, run)
            record = record_of(run, findings)
            if out and (len(run.times) or not resumes):  # Else the folder knows more.
                record = _saved(record, out)
            checkpoints.close(keep=record.summary["status"] in RESUMABLE)
            return record


def _take_over(out: Path, supervisor: Supervisor, checkpoints: Checkpoints) -> None:
    """Prepare to go on with a run that another command has left."""
    earlier = folder.read_summary(out)
    folder.save_summary(out, earlier)  # A folder that takes no results is refused now.
    supervisor.recoveries += earlier["runtime"].get("recoveries", [])
    reason = f"resumed after it {'had failed' if earlier['status'] == 'failed' else 'was stopped'}"
    supervisor.note_return(reason, earlier["measured"]["rounds"] or 0, checkpoints.latest())


def _findings(planned: Plan, run: Measurement) -> Findings:
    vitals = Findings()
    if planned.scenario.runtime.backend == "testbed" and run.started:
        from emulator.coordinator import devices

        vitals = Findings({"runtime": {"devices": devices.vitals(planned)}})
    if run.estimates is not None and run.verdict.status != "failed":
        return planned.evaluate(run) | vitals
    with suppress(Exception):  # What broke the run may break the scoring too.
        if run.verdict.status == "failed" and run.samples:
            return Findings(tables=planned.task.tables_so_far(run)) | vitals
    return vitals


def _saved(record: RunRecord, out: Path) -> RunRecord:
    """Store the record. If that fails, it is marked as failed and still returned."""
    try:
        folder.save_record(out, record)
    except RunError as error:
        record.summary.update({"status": "failed", "reason": str(error)})
        with suppress(RunError):
            folder.save_summary(out, record.summary)
    return record


def _record(
    planned: Plan, run: Measurement, findings: Findings, began: float, out: Path | None
) -> RunRecord:
    status, reason, predicted = run.verdict.status, run.verdict.reason, planned.prediction
    stuck = status == "not-converged" and np.isfinite(run.errors[-1])
    if stuck and (cause := planned.why_no_agreement()):
        reason = f"{cause}: {reason}"
    series: dict[str, Array] = {
        "round": np.arange(len(run.times)),
        "time_s": run.times,
        "wall_s": run.walls,
        "error": run.errors,
        "lag_s": run.lags,
    }
    last = {key: series[key][-1] if len(run.times) else None for key in list(series)[:-1]}
    measured: dict[str, Any] = {"rounds": last.pop("round")} | last
    startup, backend = run.started and run.started - began, planned.scenario.runtime.backend
    hosts: Sections = {
        "runtime": {
            "backend": backend,
            "actors": 0,
            "startup_s": startup,
            "speed": None,
            **run.runtime,
        },
        "traffic": run.traffic,
        "versions": versions(),
    }
    hosts["runtime"] |= (found := dict(findings.sections)).pop("runtime", {})
    sections = predicted.sections, {"measured": measured}, found, hosts
    taken = list(run.samples.values())
    samples = {name: np.array([each[name] for each in taken]) for name in taken[0]} if taken else {}
    models, data = planned.models(run), planned.task.data
    fitted = data.dataset.preparation if data and models is not None else None
    return RunRecord(
        planned.summary(*sections, status=status, reason=reason),
        planned.setup.topology.pictured,
        models,
        joined({"series": series}, findings.tables, predicted.tables),
        {"round": np.array(list(run.samples))} | samples,
        out,
        fitted.to_arrays() if fitted else {},
    )


def _pacing_notes(scenario: Scenario, run: Measurement) -> list[str]:
    runtime, asked = run.runtime, scenario.runtime.speed
    if runtime.get("slowed_down"):
        restarts = len(runtime["restarts"])
        after = f", after {restarts} restart{'s' * (restarts > 1)}" if restarts else ""
        return [
            f"This machine could not keep speed {asked:g}, so the run slowed down to"
            f" {runtime['speed']:.3g}{after}. Measured seconds are emulated ones."
        ]
    if runtime.get("speed") not in (None, asked):
        return [
            "runtime.speed has no effect without link or compute times: the hosts ran flat out."
        ]
    return []
