"""The runs that a sweep asks for, each checked and keyed by a digest of its input."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from emulator.errors import InputError
from emulator.planning.inputs import digest
from emulator.planning.plan import Plan, plan
from emulator.scenario.axes import Axis, Step
from emulator.scenario.schema import Scenario
from emulator.scenario.sweep import Sweep


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    key: str
    """A digest of all that decides the result."""


@dataclass(frozen=True)
class Point:
    steps: tuple[Step, ...]
    """The point's value on each axis."""
    runs: tuple[Run, ...]
    """A run for each repeat."""


def plan_points(sweep: Sweep) -> list[Point]:
    """List the sweep's points, refusing bad input at any of them before anything runs."""
    scenarios = []
    for steps in itertools.product(*(axis.steps for axis in sweep.axes)):
        with _naming(sweep.axes, steps):
            overrides = {key: value for step in steps for key, value in step.overrides.items()}
            scenarios.append((steps, sweep.scenario_with(overrides)))
    design, digests, points = sweep.design, _Digests(), []
    release = version("gossip-emu")
    for steps, first in scenarios:
        with _naming(sweep.axes, steps):
            # Planning reads the files and draws the network. To predict costs little more.
            modules = _code_of(plan(first)) if design.measure else None
        shared = digests.of([release, design.measure, first.model_dump(exclude={"seed"}), modules])
        seeds = range(first.seed, first.seed + design.repeats)
        runs = (Run(first.model_copy(update={"seed": seed}), f"{shared}-{seed}") for seed in seeds)
        points.append(Point(steps, tuple(runs)))
    return points


def _code_of(planned: Plan) -> dict[str, bytes]:
    return {**planned.setup.modules, **(planned.task.data.modules if planned.task.data else {})}


def point_name(axes: Sequence[Axis], steps: Sequence[Step]) -> str:
    return ", ".join(f"{axis.name}={step.label}" for axis, step in zip(axes, steps, strict=True))


@contextmanager
def _naming(axes: Sequence[Axis], steps: Sequence[Step]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"at {point_name(axes, steps)}: {error}" if axes else error) from None


class _Digests:
    """Hashes scenarios. Files count by their content, so that a sweep may be moved."""

    def __init__(self) -> None:
        self._files: dict[Path, str] = {}

    def of(self, value: Any) -> str:
        return _digest(json.dumps(value, default=self._stand_in).encode())

    def _stand_in(self, value: Any) -> Any:
        if isinstance(value, Path):
            return self._content(value)
        if isinstance(value, bytes):
            return _digest(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.shape, value.dtype.str, value.tobytes()]
        if sparse.issparse(value):
            rows = value.tocsr()
            return [rows.shape, rows.indptr, rows.indices, rows.data]
        if hasattr(value, "adj"):  # A networkx graph.
            return repr([list(value.nodes(data=True)), list(value.edges(data=True))])
        return np.asarray(value).tolist() if hasattr(value, "__array__") else repr(value)

    def _content(self, path: Path) -> Any:
        if path not in self._files:
            self._files[path] = digest(path)
        return [path.name, self._files[path]]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
