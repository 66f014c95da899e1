"""The jobs whose growth is measured: each method, channel, back end, reader and command.

A case sets its size and its length, and leaves scoring, baselines and the rest on their defaults.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from experiments.benchmarks import inputs
from experiments.benchmarks.devices import two_agents
from experiments.benchmarks.ladders import Builder, Ladder, asking, reporting, resuming, storing
from experiments.benchmarks.tables import Case, Row
from experiments.benchmarks.workloads import (
    DIMENSION,
    NETS,
    Sections,
    dense,
    moving,
    regular,
    scenario,
    sparse,
    with_latency,
)

_run, _predict = partial(Ladder, storing("run")), partial(Ladder, asking("predict"))
_inspect, _advise = partial(Ladder, asking("inspect")), partial(Ladder, asking("advise"))
_VECTORS = {"dimension": DIMENSION, "rounds": 50}
_CHURN = [{"kind": "churn", "away": 0.2, "session": "10 rounds"}]
_SPLIT = [{"kind": "split", "at": "5 rounds", "until": "30 rounds"}]


def _with(build: Builder, **sections: Any) -> Builder:
    return lambda size, folder: build(size, folder) | sections


def _shaped(**protocol: Any) -> Builder:
    return lambda nodes, _: with_latency(scenario(sparse(nodes), **protocol), "10ms")


def _changing(**network: Any) -> Builder:
    return lambda nodes, _: with_latency(scenario(network | {"nodes": nodes}, **_VECTORS), "10ms")


def _learning(**protocol: Any) -> Builder:
    """Every node holds 40 rows, so the test rows grow with the nodes too."""
    return lambda nodes, folder: (
        inputs.csv_data(50 * nodes, folder) | scenario(sparse(nodes), **protocol)
    )


def _training(**protocol: Any) -> Builder:
    """A PyTorch MLP on a graph of degree 4, with 10 ms links."""

    def build(nodes: int, folder: Path) -> Sections:
        shutil.copy(NETS, folder)
        sections = with_latency(_learning(**protocol)(nodes, folder), "10ms")
        return sections | {"network": regular(nodes, 4), "model": {"name": "nets:mlp"}}

    return build


def _radios(links: Sections, **protocol: Any) -> Builder:
    """A sensor on each square metre."""
    return lambda nodes, folder: (
        inputs.positions(nodes, folder) | {"links": links, "protocol": protocol}
    )


def _crowd(**protocol: Any) -> Builder:
    return lambda nodes, _: scenario(moving(nodes), **protocol)


def _hosted(runtime: str) -> Builder:
    return lambda nodes, _: scenario(sparse(nodes), runtime, **_VECTORS)


def _one_each(runtime: str) -> Builder:
    return lambda nodes, _: scenario(regular(nodes, 2), runtime, **_VECTORS)


def _on_agents() -> Iterator[Row]:
    """The agents are no children of the command, so their memory is not counted."""
    with two_agents() as runtime:
        yield from _run(_with(_hosted("shared"), runtime=runtime), "nodes", 100, 1000)()


def _long(rounds: int, _: Path) -> Sections:
    return scenario(dense(100), rounds=rounds)


def _sweep(points: int, _: Path) -> Sections:
    latencies = {"from": "1ms", "to": "100ms", "points": points}
    return {"scenario": scenario(dense(20)), "axes": {"links.latency": latencies}}


_D_PSGD = partial(_training, kind="d-psgd")
_GADGET = _learning(kind="gadget", steps=200, mixing=2)
_FLOATING = _crowd(kind="floating-gossip", warmup="100s", duration="500s")
_FORECAST = _with(_D_PSGD(rounds=40), evaluate={"forecast": True})
_SENSORS = {"preset": "802.15.4"}

METHODS: dict[str, Case] = {
    "consensus": _run(_shaped(**_VECTORS), "nodes", 100, 1200),
    "chebyshev": _run(_shaped(acceleration="chebyshev"), "nodes", 100, 1200),
    "push-sum": _run(_shaped(kind="push-sum", **_VECTORS), "nodes", 100, 1200),
    "pairwise": _run(_shaped(kind="pairwise", rounds=100), "nodes", 30, 200),
    "tracking": _run(_shaped(kind="tracking"), "nodes", 50, 400),
    "gadget": _run(_GADGET, "nodes", 10, 300),
    "d-psgd-scikit-learn": _run(_learning(kind="d-psgd", rounds=10, mixing=2), "nodes", 10, 300),
    "d-psgd": _run(_D_PSGD(), "nodes", 10, 120),
    "top-k": _run(_D_PSGD(compression={"kind": "top-k", "share": 0.05}), "nodes", 10, 60),
    "median": _run(_D_PSGD(aggregate="median"), "nodes", 10, 60),
    "gradient-tracking": _run(_training(kind="gradient-tracking"), "nodes", 10, 60),
    "sgp": _run(_training(kind="sgp"), "nodes", 10, 60),
    "fedavg": _run(_training(kind="fedavg"), "nodes", 10, 60),
    "all-reduce": _run(_training(kind="all-reduce"), "nodes", 6, 20),
    "gossip-learning": _run(_training(kind="gossip-learning"), "nodes", 6, 12),
    "ad-psgd": _run(_training(kind="ad-psgd"), "nodes", 6, 12),
    "floating-gossip": _run(_FLOATING, "nodes", 20, 200),
    "floating-models": _run(_with(_FLOATING, data={"name": "digits"}), "nodes", 10, 30),
}
CHANNELS: dict[str, Case] = {
    "redrawn": _run(_changing(kind="redrawn", degree=4), "nodes", 50, 500),
    "one-peer": _run(_changing(kind="exponential", one_peer=True), "nodes", 50, 500),
    "contacts": _run(_crowd(kind="pairwise", rounds=30), "nodes", 20, 150),
    "churn": _run(_with(_shaped(**_VECTORS), faults=_CHURN), "nodes", 50, 400),
    "ad-hoc": _run(_radios(_SENSORS, rounds=50), "nodes", 30, 300),
    "ad-hoc-events": _run(_radios(_SENSORS, kind="pairwise", rounds=30), "nodes", 30, 200),
    "slotted": _run(_radios(_SENSORS | {"medium": "slotted"}, rounds=50), "nodes", 30, 300),
    "access-point": _run(
        _radios({"preset": "802.11a", "medium": "access-point"}, rounds=50), "nodes", 30, 300
    ),
    "packet-loss": _run(
        _radios({"latency": "10ms", "packet_loss": 0.01, "uplink": "10Mbps"}, **_VECTORS),
        *("nodes", 30, 300),
    ),
}
BACKENDS: dict[str, Case] = {
    "sim": _run(_long, "rounds", 100, 5000),
    "ray-shared": _run(_hosted("shared"), "nodes", 100, 1000),
    "ray-per-node": _run(_one_each("per-node"), "actors", 2, 5),
    "processes": _run(_one_each("processes"), "processes", 3, 12),
    "testbed": _on_agents,
}
READERS: dict[str, Case] = {
    "edge-list": _inspect(partial(inputs.graph_file, "edges"), "edges", 500, 50_000),
    "gml": _inspect(partial(inputs.graph_file, "gml"), "edges", 500, 10_000),
    "graphml": _inspect(partial(inputs.graph_file, "graphml"), "edges", 500, 30_000),
    "gexf": _inspect(partial(inputs.graph_file, "gexf"), "edges", 500, 10_000),
    "pajek": _inspect(partial(inputs.graph_file, "net"), "edges", 500, 10_000),
    "matrix-market": _inspect(partial(inputs.graph_file, "mtx"), "edges", 500, 150_000),
    "positions": _inspect(inputs.positions, "nodes", 100, 5000),
    "latencies": _inspect(inputs.latencies, "pairs", 400, 90_000),
    "readings": _inspect(inputs.readings, "rows", 1000, 40_000),
    "csv": _inspect(inputs.csv_data, "rows", 200, 10_000),
    "arff": _inspect(inputs.arff_data, "rows", 200, 10_000),
    "libsvm": _inspect(inputs.libsvm_data, "rows", 200, 10_000),
    "npz": _inspect(inputs.npz_data, "rows", 200, 30_000),
    "trace": _inspect(inputs.trace, "contacts", 1000, 30_000),
    "movement": _inspect(inputs.movement, "waypoints", 500, 3000),
    "samples": _inspect(inputs.samples, "samples", 2000, 30_000),
    "sumo": _inspect(inputs.sumo, "samples", 2000, 30_000),
}
PREDICTORS: dict[str, Case] = {
    "predict-drawn": _predict(_shaped(), "nodes", 100, 2000),
    # Above 250,000 nodes no graph is drawn.
    "predict-ensemble": _predict(_shaped(), "nodes", 300_000, 1_000_000),
    "predict-pairwise": _predict(_shaped(kind="pairwise"), "nodes", 100, 1000),
    "predict-gadget": _predict(_GADGET, "nodes", 10, 120),
    "predict-drift": _predict(_D_PSGD(), "nodes", 10, 120),
    "predict-accuracy": _predict(_FORECAST, "nodes", 10, 30),
    "predict-tracking": _predict(_shaped(kind="tracking"), "nodes", 30, 120),
    "predict-split": _predict(_with(_shaped(), faults=_SPLIT), "nodes", 50, 400),
    "predict-energy": _predict(_radios(_SENSORS, rounds=50), "nodes", 30, 500),
    "predict-contacts": _predict(_crowd(kind="pairwise", rounds=30), "nodes", 20, 200),
    "predict-floating": _predict(_FLOATING, "nodes", 20, 200),
    "predict-trace": _predict(inputs.trace, "contacts", 500, 3000),
    "predict-sumo": _predict(inputs.sumo, "samples", 2000, 30_000),
}
COMMANDS: dict[str, Case] = {
    "advise": _advise(_shaped(), "nodes", 30, 120),
    "advise-range": _advise(_radios(_SENSORS, epsilon=1e-3), "nodes", 12, 30),
    "advise-target": Ladder(asking("advise", target=0.7), _D_PSGD(rounds=40), "nodes", 8, 20),
    "sweep": Ladder(storing("sweep"), _sweep, "points", 3, 30),
    "report": Ladder(reporting(1), _shaped(), "nodes", 100, 1000),
    "compare": Ladder(reporting(3), _shaped(), "nodes", 100, 1000),
    "resume": Ladder(resuming, _shaped(**_VECTORS), "nodes", 100, 1000),
}
CASES = METHODS | CHANNELS | BACKENDS | READERS | PREDICTORS | COMMANDS
