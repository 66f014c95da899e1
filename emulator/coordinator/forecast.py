"""What can be said of a scenario without running it."""

from typing import Any

from emulator.coordinator.studies.choice import plan_study
from emulator.coordinator.summary import summarize
from emulator.scenario.schema import Scenario


def forecast(scenario: Scenario) -> dict[str, Any]:
    study = plan_study(scenario)
    return summarize(study, study.predict())
