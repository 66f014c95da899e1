"""The summary, which `--json` prints and `summary.json` holds. See docs/reference/results.md."""

import math
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, Literal, Required, TypeAlias, TypedDict, cast

import numpy as np

from emulator.arrays import Array, Floats
from emulator.links.medium import Medium
from emulator.links.table import LinkTable

FORMAT = 1
_PACKAGES = ("gossip-emu", "numpy", "scipy", "networkx", "ray", "grpcio")

Status: TypeAlias = Literal["converged", "completed", "not-converged", "interrupted", "failed"]
TaskName: TypeAlias = Literal["agreement", "training", "availability", "tracking"]
Values: TypeAlias = dict[str, Any]
"""A section whose keys a task or a method declares, as quantities or in a topic."""
Sections: TypeAlias = dict[str, Values]


class Extent(TypedDict):
    least: float
    mean: float
    most: float


class NetworkFacts(TypedDict, total=False):
    nodes: Required[int]
    edges: Required[int]
    communities: Required[dict[str, int]]
    degree: Extent | None
    draws: int
    contacts: int
    duration_s: float
    present: float
    """How many nodes are there on average, if they arrive and leave."""
    one_way: bool
    changes: bool
    redrawn: bool
    """Whether each round has a new graph. `edges` and `degree` are then of one round."""


class ScriptedFault(TypedDict):
    kind: str
    at: float
    until: float | None
    in_rounds: bool


class FaultFacts(TypedDict, total=False):
    kinds: Required[list[str]]
    script: Required[list[ScriptedFault]]
    survivors: int
    byzantine: list[int | str]
    value_shift: float | None


class Recovery(TypedDict, total=False):
    reason: Required[str]
    round: Required[int]
    from_round: Required[int]
    crashed: list[int | str]


class RuntimeFacts(TypedDict, total=False):
    backend: str
    actors: int
    switches: int
    startup_s: float | None
    speed: float | None
    slowed_down: bool
    lag: dict[Literal["final_s", "mean_s", "max_s"], float] | None
    stretches: list[dict[Literal["speed", "real_s"], float]]
    restarts: list[Values]
    recoveries: list[Recovery]
    devices: dict[str, Values]
    skipped_s: float
    clock_uncertainty_s: float


class Traffic(TypedDict, total=False):
    messages: int
    bytes: int
    resent: int
    grpc_messages: int
    grpc_frames: int
    grpc_bytes: int
    monitoring_bytes: int


class Summary(TypedDict, total=False):
    """The summary of a run, or a part of it for a prediction. Tasks and methods add sections."""

    format: Required[int]
    status: Status
    reason: str | None
    seed: Required[int]
    task: Required[TaskName]
    network: Required[NetworkFacts]
    links: Required[dict[str, Extent | None]]
    protocol: Required[Values]
    predicted: Values
    measured: Values
    baselines: dict[str, dict[str, float]]
    faults: FaultFacts
    without_faults: Values
    runtime: RuntimeFacts
    traffic: Traffic
    versions: dict[str, str]
    notes: Required[list[str]]


def summarize(task: TaskName, seed: int, notes: list[str], *parts: Sections, **top: Any) -> Summary:
    """Build a summary in plain JSON types, joining sections of the same name."""
    opening = {"format": FORMAT, **top, "seed": seed, "task": task}
    return cast(Summary, plain(opening | joined(*parts) | {"notes": list(dict.fromkeys(notes))}))


def joined(*parts: Mapping[str, Values]) -> Sections:
    whole: Sections = {}
    for part in parts:
        for name, section in part.items():
            whole[name] = whole.get(name, {}) | section
    return whole


def describe_links(links: LinkTable, counts: Floats | None = None) -> Values:
    """The summary's `links`. With `counts`, each entry of the table stands for so many links."""
    return {
        "latency_s": extent(links.latency, counts),
        "jitter_s": extent(links.jitter, counts),
        "bandwidth_bps": extent(links.bandwidth, counts),
        "uplink_bps": extent(np.array([links.uplink])),
        "downlink_bps": extent(np.array([links.downlink])),
        "loss": extent(links.loss, counts),
        "packet_loss": extent(links.packet_loss, counts),
        "compute_s": extent(links.compute),
    }


def describe_medium(medium: Medium | None) -> Sections:
    if not medium:
        return {}
    sizes = np.bincount(medium.hearers) if len(medium.hearers) else np.array([medium.nodes])
    facts = {"kind": medium.kind, "heard": extent(sizes - 1)}
    duty_cycle = medium.duty_cycle if medium.duty_cycle < 1 else None
    return {
        "medium": facts
        | {"slots": medium.slots if medium.slotted else None, "duty_cycle": duty_cycle}
    }


def extent(values: Array, counts: Floats | None = None) -> Extent | None:
    """The range of a setting over the links that have it, or None if none does."""
    finite = np.isfinite(values)
    if not (values := values[finite]).any():
        return None
    mean = np.average(values, weights=None if counts is None else counts[finite])
    return {"least": values.min(), "mean": mean, "most": values.max()}


def section(summary: Summary, name: str) -> Any:
    """A section that a task or a method has added, or an empty one."""
    return summary.get(name, {})


def task_of(sections: Mapping[str, Any]) -> TaskName:
    """A stored summary's task. The first release stored none, so its sections must tell."""
    implied = "availability" if "floating" in sections else "agreement"
    implied = "tracking" if "signal" in sections else implied
    implied = "training" if implied == "agreement" and "model" in sections else implied
    return cast(TaskName, sections.get("task", implied))


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def plain(value: Any) -> Any:
    """Convert a value to JSON's types. NaN and infinity, which JSON lacks, become None."""
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind != "f" or np.isfinite(np.asarray(value)).all()
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
