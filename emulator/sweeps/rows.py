"""One run of a sweep, from its scenario to its row of the table."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from emulator.coordinator.backends import Backends
from emulator.coordinator.running import run_scenario
from emulator.errors import describe_error
from emulator.planning.plan import forecast
from emulator.results.measurement import Observer
from emulator.results.summary import plain
from emulator.scenario.schema import Scenario

Row: TypeAlias = dict[str, Any]
"""Scalars by dotted name, after `status` and `reason`. A run that trained adds its `CURVE`."""
Curve: TypeAlias = Mapping[str, list[float | None]]
"""The columns of a run's learning curve, with None for a missing value."""
CURVE = "learning"

_RESTATED = (
    "format",
    "seed",
    "task",
    "links",
    "protocol",
    "versions",
    "runtime.devices",
    "network.communities",
    "model.parameters",
)
_REAL_TIME = ("runtime", "measured.wall_s")
"""Keys that `sim` runs leave out, so that a simulated sweep repeats exactly."""


def row_of(
    scenario: Scenario,
    measure: bool,
    backends: Backends,
    cache: Path | None,
    kept_in: Path | None = None,
) -> Row:
    """Run or predict a scenario as a row, even if it fails. Checkpoints are `kept_in` a folder."""
    summary: Mapping[str, Any]
    curve = None
    try:
        # Threads would change the last digits with the machine, and compete with the workers.
        with threadpool_limits(1):
            if measure:
                record = run_scenario(scenario, backends, None, Observer(), cache, kept_in)
                summary, curve = record.summary, record.tables.get(CURVE)
            else:
                summary = {"status": "predicted", "reason": None, **forecast(scenario)}
    except Exception as error:
        return {"status": "failed", "reason": describe_error(error)}
    if summary["status"] == "interrupted":
        raise KeyboardInterrupt
    skipped = _RESTATED + _REAL_TIME * (scenario.runtime.backend == "sim")
    return dict(_scalars(summary, "", skipped)) | ({CURVE: plain(curve)} if curve else {})


def as_json(scenario: Scenario) -> dict[str, Any] | None:
    """A scenario's sections as JSON values, or None if it holds objects such as a graph."""
    sections = scenario.model_dump(exclude_none=True, by_alias=True)
    try:
        return dict(json.loads(json.dumps(sections, default=os.fspath)))
    except TypeError:
        return None


def row_on_worker(argument: tuple[dict[str, Any], bool, list[str]]) -> Row:
    """`row_of` on a Ray worker. The folders are the scenario's, and then those of `row_of`."""
    sections, measure, (folder, *others) = argument
    try:
        scenario = Scenario.from_mapping(sections, Path(folder))
    except Exception as error:  # A file has gone since the sweep began.
        return {"status": "failed", "reason": describe_error(error)}
    return row_of(scenario, measure, Backends(), *map(Path, others))


def _scalars(
    section: Mapping[str, Any], prefix: str, skipped: tuple[str, ...]
) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if (name := prefix + key) in skipped or isinstance(value, list):
            continue
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{name}.", skipped)
        else:
            yield name, value
