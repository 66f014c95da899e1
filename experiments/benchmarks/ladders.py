"""Time and memory of one command on a small job, a usual one, and one ten times that.

`command` times a whole fresh process. `API` times one call, after a small one that has paid for the
imports. Memory is the peak PSS of all processes; its growth counts what lies above the small job's.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from unittest import mock

import emulator
from emulator.results.measurement import Observer
from experiments.benchmarks.processes import COMMAND, PROGRAMS, Usage, save, watch
from experiments.benchmarks.tables import Row, cell
from experiments.benchmarks.workloads import Sections

SLACK = 1.3
"""Growth is flagged above this multiple of the job's, which allows for noise and for sorting."""
_NOISE_MB = 10


class Call(NamedTuple):
    """One piece of work, as a command and as a function of the API."""

    verb: str
    function: str
    paths: Sequence[Path]
    options: dict[str, Any]


Builder: TypeAlias = Callable[[int, Path], Sections]
"""The scenario of a job of this size, with its files written to this folder."""
Verb: TypeAlias = Callable[[Path], Call]
"""What to do with a scenario's file."""


def asking(verb: str, **options: Any) -> Verb:
    return lambda file: Call(verb, verb, [file], options)


def storing(verb: str) -> Verb:
    return lambda file: Call(verb, verb, [file], {"out": file.parent / "out"})


def reporting(runs: int) -> Verb:
    def call(file: Path) -> Call:
        folders = [file.parent / f"seed-{seed}" for seed in range(runs)]
        for seed, folder in enumerate(folders):
            emulator.run(emulator.load(file, {"seed": seed}), folder, report=False)
        return Call("report", "write_report", folders, {"out": file.parent / "page.html"})

    return call


class _Impatient(Observer):
    def advance(self, step: int, error: float, speed: float | None) -> None:
        if step:
            raise KeyboardInterrupt


def resuming(file: Path) -> Call:
    with suppress(KeyboardInterrupt):
        emulator.run(file, file.parent / "out", _Impatient(), report=False)
    return Call("resume", "resume", [file.parent / "out"], {})


@dataclass(frozen=True)
class Ladder:
    """One kind of job at three sizes. Whatever `unit` does not count stays the same."""

    verb: Verb
    build: Builder
    unit: str
    small: int
    usual: int

    def __call__(self) -> Iterator[Row]:
        sizes = self.small, self.usual, 10 * self.usual
        for route, measure in ("command", self._by_command), ("API", self._by_api):
            usages = []
            for size in sizes:
                # With a cache of its own, a forecast pays for its pilot runs.
                with (
                    tempfile.TemporaryDirectory() as folder,
                    mock.patch.dict(os.environ, XDG_CACHE_HOME=folder),
                ):
                    usages.append(measure(size, Path(folder)))
            yield {"through": route, "job": f"{_listed(sizes)} {self.unit}"} | growth(sizes, usages)

    def prepare(self, size: int, folder: Path, seed: int = 1) -> Call:
        folder.mkdir(exist_ok=True)
        sections = self.build(size, folder)
        sections.get("scenario", sections)["seed"] = seed
        return self.verb(save(sections, folder / "scenario.yaml"))

    def _by_command(self, size: int, folder: Path) -> Usage:
        call = self.prepare(size, folder)
        options = [f"--{name}={value}" for name, value in call.options.items()]
        return watch([*COMMAND, call.verb, *call.paths, *options])

    def _by_api(self, size: int, folder: Path) -> Usage:
        calls = self.prepare(self.small, folder / "warm-up", seed=2), self.prepare(size, folder)
        usage = watch([sys.executable, PROGRAMS / "call_api.py", json.dumps(calls, default=str)])
        return replace(usage, seconds=float(usage.output))


def growth(sizes: Sequence[int], usages: Sequence[Usage]) -> Row:
    small, usual, large = usages
    time = large.seconds / usual.seconds
    memory = max(large.pss_mb - small.pss_mb, 0) / max(usual.pss_mb - small.pss_mb, _NOISE_MB)
    too_fast = {
        "TIME": time > SLACK * sizes[2] / sizes[1],
        "MEMORY": memory > SLACK * (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]),
    }
    return {
        "seconds": _listed([each.seconds for each in usages]),
        "peak MB": _listed([each.pss_mb for each in usages]),
        "time grew": time,
        "memory grew": memory,
        "faster than the job": ", ".join(name for name, flagged in too_fast.items() if flagged),
    }


def _listed(values: Sequence[float]) -> str:
    return " / ".join(map(cell, values))
