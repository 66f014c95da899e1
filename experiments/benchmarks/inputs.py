"""Input files of a given size. Each writer returns the scenario that reads its file."""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file

from emulator.arrays import Floats, Ints
from emulator.randomness import generator
from experiments.benchmarks.workloads import Sections, dense, scenario

_FEATURES = 20
_NODES_IN_TRACES = 100
_GRAPH_WRITERS = {
    "edges": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "mtx": lambda graph, path: mmwrite(path, nx.to_scipy_sparse_array(graph)),
}


def graph_file(suffix: str, edges: int, folder: Path) -> Sections:
    """A small world of degree 10."""
    path = folder / f"graph.{suffix}"
    _GRAPH_WRITERS[suffix](nx.watts_strogatz_graph(edges // 5, 10, 0.1, seed=1), path)
    return scenario({"kind": "file", "path": path})


def positions(nodes: int, folder: Path) -> Sections:
    """A node for each square metre, with some 28 others in range."""
    path, places = folder / "sensors.csv", generator(1, "positions").random((nodes, 2))
    table = np.column_stack([np.arange(nodes), places * nodes**0.5])
    np.savetxt(path, table, fmt=("%d", "%.3f", "%.3f"), delimiter=",", header="id,x,y", comments="")
    return scenario({"kind": "positions", "path": path, "range": "3m"})


def csv_data(rows: int, folder: Path) -> Sections:
    path, table = folder / "data.csv", np.column_stack(_examples(rows))
    header = ",".join([*(f"x{column}" for column in range(_FEATURES)), "label"])
    np.savetxt(path, table, fmt="%.5g", delimiter=",", header=header, comments="")
    return scenario(dense(10), kind="gadget") | {"data": {"path": path}}


def libsvm_data(rows: int, folder: Path) -> Sections:
    path, (features, labels) = folder / "data.libsvm", _examples(rows)
    dump_svmlight_file(features.round(4).clip(0), labels, str(path), zero_based=False)
    return scenario(dense(10), kind="gadget") | {"data": {"path": path}}


def npz_data(rows: int, folder: Path) -> Sections:
    path, (features, labels) = folder / "data.npz", _examples(rows)
    np.savez(path, X=features, y=labels)
    return scenario(dense(10), kind="gadget") | {"data": {"path": path}}


def trace(contacts: int, folder: Path) -> Sections:
    """A contact of 30 s begins every second, between two nodes drawn at random."""
    path, random, start = folder / "trace.csv", generator(1, "trace"), np.arange(contacts)
    first = random.integers(_NODES_IN_TRACES, size=contacts)
    second = (first + random.integers(1, _NODES_IN_TRACES, contacts)) % _NODES_IN_TRACES
    table = np.column_stack([start, start + 30, first, second])
    np.savetxt(path, table, fmt="%d", delimiter=",", header="start,end,first,second", comments="")
    return _throughout({"kind": "trace", "path": path}, contacts)


def movement(waypoints: int, folder: Path) -> Sections:
    """BonnMotion's format: each node reaches a new point in a square of 200 m every 100 s."""
    path, each = folder / "walk.movements", waypoints // _NODES_IN_TRACES
    tracks = generator(1, "movement").uniform(0, 200, (_NODES_IN_TRACES, each, 3))
    tracks[:, :, 0] = 100 * np.arange(each)
    np.savetxt(path, tracks.reshape(_NODES_IN_TRACES, -1), fmt="%.2f")
    return _throughout({"kind": "movement", "path": path}, 100 * (each - 1))


def _throughout(network: Sections, seconds: int) -> Sections:
    return scenario(network, kind="floating-gossip", warmup="0s", duration=f"{seconds}s")


def _examples(rows: int) -> tuple[Floats, Ints]:
    features = generator(1, "examples").standard_normal((rows, _FEATURES))
    return features, (features.sum(axis=1) > 0).astype(int)
