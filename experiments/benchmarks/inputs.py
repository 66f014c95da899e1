"""Input files of a given size. Each writer returns the scenario that reads its file."""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file

from emulator.arrays import Floats, Ints
from emulator.randomness import generator
from experiments.benchmarks.workloads import Sections, dense, regular, scenario

_FEATURES = 20
_NODES_IN_TRACES = 100
_GRAPH_WRITERS = {
    "edges": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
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
    x, y = places.T * nodes**0.5
    _write_table(path, id=np.arange(nodes), x=x, y=y)
    return scenario({"kind": "positions", "path": path, "range": "3m"})


def latencies(pairs: int, folder: Path) -> Sections:
    path, nodes = folder / "delays.txt", round(pairs**0.5)
    np.savetxt(path, generator(1, "delays").uniform(1, 90, (nodes, nodes)), fmt="%.1f")
    return scenario(regular(nodes, 4)) | {"links": {"latency_matrix": {"path": path, "unit": "ms"}}}


def readings(rows: int, folder: Path) -> Sections:
    path, (times, nodes) = folder / "readings.csv", np.divmod(np.arange(rows), _NODES_IN_TRACES)
    _write_table(path, time=times, id=nodes, value=generator(1, "readings").random(rows))
    return scenario(dense(_NODES_IN_TRACES), kind="tracking", signal={"kind": "file", "path": path})


def csv_data(rows: int, folder: Path) -> Sections:
    path, table = folder / "data.csv", np.column_stack(_examples(rows))
    header = ",".join([*(f"x{column}" for column in range(_FEATURES)), "label"])
    np.savetxt(path, table, fmt="%.5g", delimiter=",", header=header, comments="")
    return scenario(dense(10), kind="gadget") | {"data": {"path": path}}


def arff_data(rows: int, folder: Path) -> Sections:
    path, table = folder / "data.arff", np.column_stack(_examples(rows))
    columns = "".join(f"@attribute x{column} numeric\n" for column in range(_FEATURES))
    header = f"@relation examples\n{columns}@attribute class {{0,1}}\n@data"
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
    _write_table(path, start=start, end=start + 30, first=first, second=second)
    return _throughout({"kind": "trace", "path": path}, contacts)


def movement(waypoints: int, folder: Path) -> Sections:
    """BonnMotion's format: each node reaches a new point in a square of 200 m every 100 s."""
    path, each = folder / "walk.movements", waypoints // _NODES_IN_TRACES
    tracks = generator(1, "movement").uniform(0, 200, (_NODES_IN_TRACES, each, 3))
    tracks[:, :, 0] = 100 * np.arange(each)
    np.savetxt(path, tracks.reshape(_NODES_IN_TRACES, -1), fmt="%.2f")
    return _throughout({"kind": "movement", "path": path}, 100 * (each - 1))


def samples(rows: int, folder: Path) -> Sections:
    """GPS positions in degrees, one a second."""
    path, (times, nodes) = folder / "gps.csv", np.divmod(np.arange(rows), _NODES_IN_TRACES)
    north, east = _drive(rows).reshape(-1, 2).T / 1e5
    _write_table(path, time=times, id=nodes, latitude=48 + north, longitude=11 + east)
    return _throughout({"kind": "movement", "path": path, "range": "50m"}, times[-1])


def sumo(rows: int, folder: Path) -> Sections:
    """SUMO's floating-car data."""
    path, steps = folder / "fcd.xml", _drive(rows)
    with path.open("w") as file:
        file.write("<fcd-export>\n")
        for time, places in enumerate(steps.tolist()):
            cars = (
                f'<vehicle id="{n}" x="{x:.2f}" y="{y:.2f}"/>' for n, (x, y) in enumerate(places)
            )
            print(f'<timestep time="{time}">', *cars, "</timestep>", sep="\n", file=file)
        file.write("</fcd-export>\n")
    return _throughout({"kind": "movement", "path": path, "range": "50m"}, len(steps) - 1)


def _drive(rows: int) -> Floats:
    """Each second's places of vehicles that weave through a square kilometre at some 10 m/s."""
    rates, phases = generator(1, "drive").uniform(0.5, 1.5, (2, _NODES_IN_TRACES, 2))
    seconds = np.arange(rows // _NODES_IN_TRACES)[:, None, None]
    return 500 + 500 * np.sin(0.02 * rates * seconds + 2 * np.pi * phases)


def _write_table(path: Path, **columns: Floats | Ints) -> None:
    table = np.column_stack([*columns.values()])
    np.savetxt(path, table, fmt="%.8g", delimiter=",", header=",".join(columns), comments="")


def _throughout(network: Sections, seconds: int) -> Sections:
    return scenario(network, kind="floating-gossip", warmup="0s", duration=f"{seconds}s")


def _examples(rows: int) -> tuple[Floats, Ints]:
    features = generator(1, "examples").standard_normal((rows, _FEATURES))
    return features, (features.sum(axis=1) > 0).astype(int)
