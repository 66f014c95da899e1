"""Running, predicting and inspecting one scenario."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any, Self, TypeAlias

from emulator.api.reports import leave_report
from emulator.api.results import Result
from emulator.coordinator.backends import Backends
from emulator.coordinator.running import RESUMABLE, run_scenario
from emulator.errors import InputError, RunError
from emulator.planning.inputs import refuse_changed_folder
from emulator.planning.plan import forecast, plan
from emulator.results.folder import SCENARIO, is_sweep, read_summary
from emulator.results.measurement import Observer
from emulator.results.summary import Summary
from emulator.scenario.schema import Scenario, load

ScenarioLike: TypeAlias = Scenario | Mapping[str, Any] | str | Path
"""A scenario, its sections, or the path of its file."""


class RunFailedError(RunError):
    """The run broke off. `result` holds what had been measured."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)  # From its arguments, a process pool makes the error anew.
        self.result = result

    def __str__(self) -> str:
        return str(self.result.summary["reason"])


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run or a sweep. `result` holds what had been measured."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class Session:
    """Several runs on one start of Ray: `with Session() as session: session.run(scenario)`."""

    def __init__(self) -> None:
        self.backends = Backends()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.backends.close()

    def run(self, scenario: ScenarioLike, *arguments: Any, **options: Any) -> Result:
        """`emulator.run`, in this session."""
        return run(scenario, *arguments, **options, session=self)


def backends_of(session: Session | None) -> AbstractContextManager[Backends]:
    """The session's back ends, or else new ones that are closed after the block."""
    return nullcontext(session.backends) if session else closing(Backends())


def run(
    scenario: ScenarioLike,
    out: str | Path | None = None,
    observer: Observer | None = None,
    *,
    report: bool = True,
    session: Session | None = None,
) -> Result:
    """Measure a scenario beside its prediction, and store it in the new folder `out`.

    Without `report`, the folder gets no report.html, which saves about a second.
    """
    folder = None if out is None else Path(out)
    return _carry_out(as_scenario(scenario), folder, observer or Observer(), report, session, False)


def resume(
    folder: str | Path,
    overrides: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
    *,
    report: bool = True,
    session: Session | None = None,
) -> Result:
    """Go on with an interrupted, killed or failed run, from the last checkpoint in its folder.

    `overrides` may change where it runs, as in `{"runtime.actors": 4}`.
    """
    folder = Path(folder)
    if is_sweep(folder):
        raise InputError(f"{folder}: holds a sweep; give its command again to go on")
    if (status := read_summary(folder)["status"]) not in RESUMABLE:
        raise InputError(f"{folder}: the run has ended as {status}, so there is nothing to resume")
    for key in overrides or ():
        if key.split(".")[0] != "runtime" or key == "runtime.device_data":
            raise InputError(f"{key}: would make it another run; only runtime's keys may change")
    refuse_changed_folder(folder)
    scenario = load(folder / SCENARIO, overrides)
    return _carry_out(scenario, folder, observer or Observer(), report, session, True)


def _carry_out(
    scenario: Scenario,
    folder: Path | None,
    observer: Observer,
    report: bool,
    session: Session | None,
    resumes: bool,
) -> Result:
    """Run or resume, write the report, and raise if the run has failed or was interrupted."""
    result = None
    try:
        with backends_of(session) as backends:
            result = Result.of(run_scenario(scenario, backends, folder, observer, resumes=resumes))
        if folder and report and not (resumes and result.measured["rounds"] is None):
            observer.stage("writing the report")
            leave_report(folder, result)
    except KeyboardInterrupt:
        if result is None:
            raise
        raise Interrupted(result) from None
    if result.status == "failed":
        raise RunFailedError(result)
    if result.status == "interrupted":
        raise Interrupted(result)
    return result


def predict(scenario: ScenarioLike) -> Summary:
    """The summary of a run as far as theory can give it. No node runs."""
    return forecast(as_scenario(scenario))


def inspect(scenario: ScenarioLike) -> Summary:
    """The network, links and data as they were read."""
    return plan(as_scenario(scenario)).summary()


def as_scenario(given: ScenarioLike) -> Scenario:
    if isinstance(given, Scenario):
        return given
    return Scenario.from_mapping(given) if isinstance(given, Mapping) else load(given)
