"""Time and memory of each command on a small job, a usual one, and one ten times that.

`command` times a whole fresh process. `API` times one call, after a small one that has paid for the
imports. Memory is the peak PSS of all processes; its growth counts what lies above the small job's.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import emulator
from experiments.benchmarks import inputs
from experiments.benchmarks.devices import two_agents
from experiments.benchmarks.processes import COMMAND, PROGRAMS, Usage, save, watch
from experiments.benchmarks.tables import Case, Row, cell
from experiments.benchmarks.workloads import (
    DIMENSION,
    RUNTIMES,
    Sections,
    dense,
    moving,
    scenario,
    sparse,
    with_latency,
)

Builder: TypeAlias = Callable[[int, Path], Sections]
"""The scenario of a job of this size, with its files written to this folder."""

SLACK = 1.3
"""Growth is flagged above this multiple of the job's, which allows for noise and for sorting."""
_NOISE_MB = 10


@dataclass(frozen=True)
class Ladder:
    """One kind of job at three sizes. Whatever `unit` does not count stays the same."""

    verb: str
    build: Builder
    unit: str
    small: int
    usual: int

    def __call__(self) -> Iterator[Row]:
        sizes = self.small, self.usual, 10 * self.usual
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            warm_up = self._prepare(self.small, folder / "warm-up", runtime=RUNTIMES["sim"])
            jobs = [self._prepare(size, folder / str(size)) for size in sizes]
            commands = [self._by_command(job) for job in jobs]
            calls = [self._by_api(warm_up, job) for job in jobs]
        crossed = [_crossed(each) for each in commands] if self.verb == "run" else [0, 0, 0]
        for route, usages in (("command", commands), ("API", calls)):
            yield (
                {"through": route, "job": f"{_listed(sizes)} {self.unit}"}
                | growth(sizes, usages)
                | {"crossed a socket": _listed(crossed)}
            )

    def _prepare(self, size: int, folder: Path, **changes: Any) -> Path:
        folder.mkdir()
        file = save(self.build(size, folder) | changes, folder / "scenario.yaml")
        if self.verb != "report":
            return file
        emulator.run(file, folder / "run")
        return folder / "run"

    def _by_command(self, job: Path) -> Usage:
        options = ["--json", "--out", f"{job.parent}/run"] if self.verb == "run" else []
        return watch([*COMMAND, self.verb, job, *options])

    def _by_api(self, warm_up: Path, job: Path) -> Usage:
        function = "write_report" if self.verb == "report" else self.verb
        usage = watch([sys.executable, PROGRAMS / "call_api.py", function, warm_up, job])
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


def _crossed(usage: Usage) -> int:
    return int(usage.summary["traffic"]["grpc_messages"])


def _shaped(**protocol: Any) -> Builder:
    return lambda nodes, _: with_latency(scenario(sparse(nodes), **protocol), "10ms")


def _learning(**protocol: Any) -> Builder:
    """Every node holds 40 rows."""
    return lambda nodes, folder: (
        inputs.csv_data(50 * nodes, folder) | scenario(sparse(nodes), mixing=2, **protocol)
    )


def _model_averaging(nodes: int, folder: Path) -> Sections:
    """If each node scored all test rows, ten times the nodes would be a hundred times the job."""
    sections = _learning(kind="model-averaging", rounds=10)(nodes, folder)
    return sections | {"data": sections["data"] | {"split_test": True}}


def _floating(nodes: int, _: Path) -> Sections:
    return scenario(moving(nodes), kind="floating-gossip", warmup="100s", duration="500s")


def _shared(nodes: int, _: Path) -> Sections:
    return scenario(sparse(nodes), "shared", dimension=DIMENSION, rounds=50)


def _per_node(nodes: int, _: Path) -> Sections:
    ring = {"kind": "networkx", "generator": "cycle_graph", "args": [nodes]}
    return scenario(ring, "per-node", dimension=DIMENSION, rounds=50)


def _on_agents() -> Iterator[Row]:
    """The agents are no children of the command, so their memory is not counted."""
    with two_agents() as runtime:

        def build(nodes: int, folder: Path) -> Sections:
            return _shared(nodes, folder) | {"runtime": runtime}

        yield from Ladder("run", build, "nodes", 100, 1000)()


def _long(rounds: int, _: Path) -> Sections:
    return scenario(dense(100), rounds=rounds)


_VECTORS = {"dimension": DIMENSION, "rounds": 50}
CASES: dict[str, Case] = {
    "consensus": Ladder("run", _shaped(**_VECTORS), "nodes", 100, 1000),
    "push-sum": Ladder("run", _shaped(kind="push-sum", **_VECTORS), "nodes", 100, 1000),
    "pairwise": Ladder("run", _shaped(kind="pairwise", rounds=100), "nodes", 30, 200),
    "gadget": Ladder("run", _learning(kind="gadget", steps=200), "nodes", 10, 100),
    "model-averaging": Ladder("run", _model_averaging, "nodes", 10, 100),
    "floating-gossip": Ladder("run", _floating, "nodes", 20, 200),
    "sim": Ladder("run", _long, "rounds", 100, 5000),
    "ray-shared": Ladder("run", _shared, "nodes", 100, 1000),
    "ray-per-node": Ladder("run", _per_node, "actors", 2, 5),
    "testbed": _on_agents,
    "edge-list": Ladder("inspect", partial(inputs.graph_file, "edges"), "edges", 500, 50_000),
    "gml": Ladder("inspect", partial(inputs.graph_file, "gml"), "edges", 500, 10_000),
    "graphml": Ladder("inspect", partial(inputs.graph_file, "graphml"), "edges", 500, 30_000),
    "matrix-market": Ladder("inspect", partial(inputs.graph_file, "mtx"), "edges", 500, 150_000),
    "positions": Ladder("inspect", inputs.positions, "nodes", 100, 5000),
    "csv": Ladder("inspect", inputs.csv_data, "rows", 200, 10_000),
    "libsvm": Ladder("inspect", inputs.libsvm_data, "rows", 200, 10_000),
    "npz": Ladder("inspect", inputs.npz_data, "rows", 200, 10_000),
    "trace": Ladder("inspect", inputs.trace, "contacts", 1000, 30_000),
    "movement": Ladder("inspect", inputs.movement, "waypoints", 500, 3000),
    "predict-drawn": Ladder("predict", _shaped(), "nodes", 100, 2000),
    # Above 250,000 nodes no graph is drawn.
    "predict-ensemble": Ladder("predict", _shaped(), "nodes", 300_000, 1_000_000),
    "predict-pairwise": Ladder("predict", _shaped(kind="pairwise"), "nodes", 100, 1000),
    "predict-gadget": Ladder("predict", _learning(kind="gadget", steps=200), "nodes", 10, 100),
    "predict-floating": Ladder("predict", _floating, "nodes", 20, 200),
    "predict-trace": Ladder("predict", inputs.trace, "contacts", 500, 3000),
    "report": Ladder("report", _shaped(), "nodes", 100, 1000),
}
