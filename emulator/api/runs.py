"""Running, predicting and inspecting one scenario."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

from emulator.api.reports import leave_report
from emulator.api.results import Result
from emulator.coordinator.backends import Backends
from emulator.coordinator.forecast import forecast
from emulator.coordinator.measurement import Observer
from emulator.coordinator.running import run_scenario
from emulator.coordinator.studies.choice import plan_study
from emulator.coordinator.summary import summarize
from emulator.errors import RunError
from emulator.scenario.loading import load
from emulator.scenario.schema import Scenario

ScenarioLike: TypeAlias = Scenario | Mapping[str, Any] | str | Path
"""A scenario, its sections, or the path of its file."""


class RunFailedError(RunError):
    """The run broke off. `result` holds what had been measured."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.summary["reason"])
        self.result = result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended the run. `result` holds what had been measured."""

    def __init__(self, result: Result) -> None:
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

    def run(
        self,
        scenario: ScenarioLike,
        out: str | Path | None = None,
        observer: Observer | None = None,
        *,
        report: bool = True,
    ) -> Result:
        """Measure a scenario beside its prediction, and store it in the new folder `out`."""
        folder = None if out is None else Path(out)
        observer = observer or Observer()
        result = Result.of(run_scenario(as_scenario(scenario), self.backends, folder, observer))
        if folder and report:
            observer.stage("writing the report")
            leave_report(folder, result)
        if result.status == "failed":
            raise RunFailedError(result)
        if result.status == "interrupted":
            raise Interrupted(result)
        return result


def run(
    scenario: ScenarioLike,
    out: str | Path | None = None,
    observer: Observer | None = None,
    *,
    report: bool = True,
) -> Result:
    """Measure a scenario beside its prediction, and store it in the new folder `out`.

    Without `report`, the folder gets no report.html, which saves about a second.
    """
    with Session() as only:
        return only.run(scenario, out, observer, report=report)


def predict(scenario: ScenarioLike) -> dict[str, Any]:
    """The summary of a run as far as theory can give it. No node runs."""
    return forecast(as_scenario(scenario))


def inspect(scenario: ScenarioLike) -> dict[str, Any]:
    """The network, links and data as they were read."""
    return summarize(plan_study(as_scenario(scenario)))


def as_scenario(given: ScenarioLike) -> Scenario:
    if isinstance(given, Scenario):
        return given
    return Scenario.from_mapping(given) if isinstance(given, Mapping) else load(given)
