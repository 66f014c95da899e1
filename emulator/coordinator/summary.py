"""The summary: what `--json` prints and `summary.json` holds."""

import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from emulator.coordinator.measurement import Measurement
from emulator.coordinator.studies.base import Sections, Study

FORMAT = 1
_PACKAGES = ("gossip-emu", "numpy", "scipy", "networkx", "ray", "grpcio")


def summarize(study: Study, *parts: Sections, **top: Any) -> dict[str, Any]:
    """The study's input and these sections, in plain JSON types."""
    sections: Sections = {}
    for part in (study.describe(), *parts):
        for name, section in part.items():
            sections[name] = sections.get(name, {}) | section
    notes = list(dict.fromkeys([*study.warnings, *study.notes]))
    summary: dict[str, Any] = plain(
        {"format": FORMAT, **top, "seed": study.scenario.seed, **sections, "notes": notes}
    )
    return summary


def measured_sections(study: Study, measurement: Measurement, startup: float | None) -> Sections:
    """What every run reports."""
    measured: dict[str, Any] = dict.fromkeys(("rounds", "time_s", "wall_s", "error"))
    if len(measurement.times):
        measured = {
            "rounds": measurement.verdict.step,
            "time_s": measurement.times[-1],
            "wall_s": measurement.walls[-1],
            "error": measurement.errors[-1],
        }
    backend = study.scenario.runtime.backend
    runtime = {"backend": backend, "actors": 0, "startup_s": startup, "speed": None}
    return {
        "measured": measured,
        "runtime": runtime | measurement.runtime,
        "traffic": measurement.traffic,
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def plain(value: Any) -> Any:
    """Without NumPy's types, and with None for NaN and infinity, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
