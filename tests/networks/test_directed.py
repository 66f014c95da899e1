import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

import emulator
from emulator.errors import InputError
from emulator.planning.plan import plan

SIM = {"backend": "sim"}
ARCS = {(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (2, 0)}
DIGRAPH = nx.DiGraph(sorted(ARCS))
WRITERS = {
    "g.edges": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "g.adjlist": nx.write_adjlist,
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.net": nx.write_pajek,
    "g.csv": lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph, range(4)), "%d", ","),
    "g.npy": lambda graph, path: np.save(path, nx.to_numpy_array(graph, range(4))),
    "g.mtx": lambda graph, path: io.mmwrite(
        path, sparse.coo_array(nx.to_numpy_array(graph, range(4)))
    ),
}


def directed(source, **keys):
    given = {"kind": "graph", "graph": source}
    given = given if isinstance(source, nx.Graph) else {"kind": "file", "path": source}
    return given | {"directed": True} | keys


def set_up(network):
    return plan(emulator.Scenario(network=network)).setup


def arcs_of(network):
    topology = set_up(network).topology
    receivers, senders = np.divmod(topology.schedule.active(1), topology.graph.nodes)
    return set(zip(senders.tolist(), receivers.tolist(), strict=True))


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_keeps_its_directions_if_asked(tmp_path, name):
    WRITERS[name](DIGRAPH, tmp_path / name)
    assert arcs_of(directed(tmp_path / name)) == ARCS
    unasked = set_up(directed(tmp_path / name, directed=False))
    assert unasked.topology.plain
    assert name == "g.adjlist" or "set network.directed: true" in " ".join(unasked.notes)


@pytest.mark.parametrize("name", ["g.graphml", "g.gml", "g.gexf", "g.net", "g.mtx", None])
def test_an_undirected_source_is_refused(tmp_path, name):
    source = nx.cycle_graph(4)
    if name:
        WRITERS[name](source, source := tmp_path / name)
    with pytest.raises(InputError, match=r"network\.directed: .* is undirected"):
        set_up(directed(source))


def test_pajek_edges_beside_arcs_run_both_ways(tmp_path):
    (path := tmp_path / "g.net").write_text("*Vertices 4\n*Edges\n1 3\n*Arcs\n1 2\n2 3\n3 4\n4 1\n")
    assert arcs_of(directed(path)) == ARCS
    path.write_text("*Vertices 2\n*Arcs\n*Edges\n1 2\n")
    with pytest.raises(InputError, match="is undirected"):
        set_up(directed(path))


def test_mutual_edges_make_a_plain_network():
    assert set_up(directed(nx.path_graph(3).to_directed())).topology.plain


def test_nodes_must_reach_each_other():
    graph = nx.DiGraph([*sorted(ARCS), (3, 4), (5, 0)])
    with pytest.raises(
        InputError, match=r"3 comp.*not strongly connected.*remove network.directed"
    ):
        set_up(directed(graph))
    assert arcs_of(directed(graph, largest_component=True)) == ARCS
    pair = set_up(directed(nx.DiGraph([(0, 1), (1, 0), (1, 2)]), largest_component=True))
    assert (pair.graph.nodes, pair.topology.plain) == (2, True)


def test_an_exponential_graph_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr("emulator.machine.free_memory", lambda: 2**27)
    with pytest.raises(InputError, match=r"network\.nodes: 1,700,000 edges would take"):
        emulator.predict({"network": {"kind": "exponential", "nodes": 100_000}})


def test_a_generator_is_drawn_until_strongly_connected():
    network = {"kind": "networkx", "generator": "gnp_random", "directed": True}
    graph = nx.DiGraph(arcs_of(network | {"args": {"n": 12, "p": 0.15, "directed": True}}))
    assert len(graph) == 12
    assert nx.is_strongly_connected(graph)


def test_a_stored_run_repeats_with_its_directions_and_their_delays(tmp_path):
    graph = DIGRAPH.copy()
    nx.set_edge_attributes(graph, {(a, b): 2 ** (a + 2 * b) for a, b in ARCS}, "latency_ms")
    protocol = {"kind": "push-sum", "rounds": 6}
    scenario = {"network": directed(graph), "protocol": protocol, "runtime": SIM}
    first = emulator.run(scenario, tmp_path / "run", report=False)
    clocks = np.zeros(4)
    for _ in range(6):
        clocks = [max(clocks[a] + 2 ** (a + 2 * b) for a in graph.pred[b]) for b in range(4)]
    again = emulator.run(tmp_path / "run/scenario.yaml")
    assert again.measured["time_s"] == first.measured["time_s"] == pytest.approx(max(clocks) / 1e3)
    np.testing.assert_array_equal(again.models, first.models)
    assert arcs_of(directed(tmp_path / "run/network/edges.csv")) == ARCS


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_push_sum_reaches_the_true_mean(seed, running_sums):
    graph = nx.gnp_random_graph(9, 0.2, seed, directed=True)
    nx.add_cycle(graph, range(9))
    initial = np.random.default_rng(seed).normal(size=(9, 2))
    protocol = {"kind": "push-sum", "initial": initial, "running_sums": running_sums}
    result = emulator.run({"network": directed(graph), "protocol": protocol, "runtime": SIM})
    assert result.status == "converged"
    shares = nx.to_numpy_array(graph).T + np.eye(9)
    mixed = np.linalg.matrix_power(shares / shares.sum(axis=0), result.measured["rounds"])
    assert result.models == pytest.approx(mixed @ initial / mixed.sum(axis=1)[:, None], abs=1e-11)
    assert result.models == pytest.approx(np.tile(initial.mean(axis=0), (9, 1)), abs=1e-8)


@pytest.mark.parametrize("biased", [False, True])
def test_consensus_says_when_it_misses_the_mean(biased):
    graph = nx.cycle_graph(5, nx.DiGraph)
    graph.add_edges_from([(0, 2)] * biased)
    protocol = {"initial": "index"}
    result = emulator.run({"network": directed(graph), "protocol": protocol, "runtime": SIM})
    assert result.status == "converged"
    assert (result.measured["value"] != pytest.approx([2])) == biased
    assert result.predicted["value"] == pytest.approx(result.measured["value"])
    assert ("weighted mean" in " ".join(result.summary["notes"])) == biased


@pytest.mark.slow
def test_ray_equals_sim(session):
    scenario = emulator.Scenario(
        network=directed(DIGRAPH), protocol="push-sum", runtime={"actors": 3}
    )
    real, virtual = session.run(scenario), emulator.run(scenario.changed({"runtime": SIM}))
    np.testing.assert_array_equal(real.models, virtual.models)
