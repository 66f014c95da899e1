import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emulator
from emulator.methods.averaging import too_large_to_draw
from emulator.networks import topology
from experiments.checks.consensus_tables import CHECKS
from tests.support.scenarios import generated

BASE = emulator.Scenario(
    network={"kind": "sbm", "sizes": [30, 70], "p_in": 0.9, "p_out": 0.01},
    runtime={"backend": "sim"},
)
MILLION = {"network.sizes": [700_000, 300_000], "network.p_in": 1e-4, "network.p_out": 1e-6}


@pytest.mark.parametrize(
    "check",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in ("links", "chebyshev", "deadlines")))
        for name in CHECKS
    ],
)
def test_reference_values_hold(check):
    findings = list(CHECKS[check](quick=True))
    assert findings
    assert [found for found in findings if not found.holds] == []


@pytest.mark.parametrize("weights", ["neighbour", "metropolis"])
@pytest.mark.parametrize(
    "network",
    [("path", 1), ("path", 2), ("path", 30), ("cycle", 12), ("star", 7), ("complete", 5)],
    ids=str,
)
def test_chebyshev_converges_as_predicted(network, weights):
    protocol = {"acceleration": "chebyshev", "weights": weights}
    section = generated(f"{network[0]}_graph", network[1])
    result = emulator.run(BASE.changed({"network": section, "protocol": protocol}))
    assert result.status == "converged"
    assert result.measured["rounds"] == result.predicted["rounds"]
    assert result.measured["value"] == pytest.approx(result.predicted["value"], abs=1e-9)


def test_confirming_rounds_count_neither_as_rounds_nor_against_the_limit():
    faster = BASE.changed({"protocol.acceleration": "chebyshev"})
    rounds = emulator.predict(faster)["predicted"]["rounds"]
    result = emulator.run(faster.changed({"protocol.max_rounds": rounds}))
    assert (result.status, result.measured["rounds"]) == ("converged", rounds)
    assert result.summary["traffic"]["messages"] == rounds * 2 * result.graph.edges
    for limit in (5, rounds - 1):
        result = emulator.run(faster.changed({"protocol.max_rounds": limit}))
        assert (result.status, result.measured["rounds"]) == ("not-converged", limit)


@pytest.mark.parametrize("size", [{}, MILLION], ids=["drawn", "undrawn"])
def test_the_ensembles_seconds_are_those_of_its_rounds(size):
    changes = size | {"links.latency": "10ms", "protocol.rounds": 5000}
    summary = emulator.predict(BASE.changed(changes))
    ensemble = summary["ensemble"]
    assert ensemble["time_s"] == pytest.approx(0.01 * ensemble["rounds"], abs=0.01)
    assert summary["predicted"]["time_s"] == pytest.approx(50)


@pytest.mark.parametrize(
    ("network", "loss"),
    [
        (BASE.network.model_dump() | {"p_out": 0.1}, 0.2),
        (BASE.network.model_dump() | {"p_in": 0, "p_out": 0.7}, 0.2),
        (generated("cycle_graph", 9), 0.9),
    ],
)
def test_running_sums_take_the_rounds_predicted_for_their_loss(network, loss):
    protocol = {"kind": "push-sum", "running_sums": True}
    result = emulator.run(
        BASE.changed({"network": network, "protocol": protocol, "links.loss": loss})
    )
    assert result.status == "converged"
    assert result.measured["rounds"] == pytest.approx(result.predicted["rounds"], rel=0.15)
    assert result.measured["value"] == pytest.approx(result.predicted["value"], abs=1e-9)


def test_the_papers_form_can_be_chosen():
    for form, lambda2 in ("corrected", 0.029343), ("paper", 0.026352):
        ensemble = emulator.predict(BASE.changed({"protocol.theory": form}))["ensemble"]
        assert (ensemble["method"], ensemble["lambda2"]) == (form, pytest.approx(lambda2, abs=2e-5))


@pytest.mark.parametrize("size", [{}, MILLION], ids=["drawn", "undrawn"])
@pytest.mark.parametrize(
    ("mixed", "changes", "cause"),
    [
        (False, {}, "communities"),
        (False, {"links.bandwidth": "1kbps"}, "bandwidth"),
        (True, {}, None),
        (True, {"links.latency": "5ms", "compute": "1ms"}, "latency"),
        (True, {"links.latency": "5ms", "links.bandwidth": "1kbps"}, "bandwidth"),
        (True, {"links.latency": "5ms", "compute": "9ms"}, "compute"),
    ],
)
def test_what_limits_a_run(size, mixed, changes, cause):
    scenario = BASE.changed(size | changes)
    if mixed:
        scenario = scenario.changed({"network.p_out": scenario.network.p_in})
    assert emulator.predict(scenario)["predicted"]["limited_by"] == cause


def test_a_million_nodes_are_not_drawn(monkeypatch):
    monkeypatch.delattr(topology, "build_graph")
    summary = emulator.predict(BASE.changed(MILLION | {"links.between.latency": "20ms"}))
    assert summary["predicted"]["time_s"] == pytest.approx(0.02 * summary["ensemble"]["rounds"])
    assert "No graph was drawn" in summary["notes"][0]
    smaller = {"network.sizes": [70_000, 30_000], "network.p_in": 4.3e-4}
    assert too_large_to_draw(BASE.changed(MILLION | smaller)) is None


@pytest.mark.parametrize("size", [{}, MILLION], ids=["drawn", "undrawn"])
@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"links.loss": 0.1}, "links.loss"),
        ({"links.jitter": "1ms"}, "links.jitter"),
        ({"links.preset": "wifi", "links.range": "9m"}, "links.range"),
        ({"protocol.period": "1s"}, "protocol.period"),
        ({"evaluate.target": 0.9}, "evaluate"),
        ({"protocol.rounds": 3, "protocol.max_rounds": 4}, "protocol.max_rounds"),
        ({"network.p_in": 0, "network.p_out": 0.5, "protocol.lazy": False}, "protocol.lazy"),
    ],
)
def test_a_bad_setting_is_refused_at_any_size(size, changes, key):
    with pytest.raises(emulator.InputError, match=key):
        emulator.predict(BASE.changed(size | changes))


def test_an_undrawn_network_is_described_like_a_drawn_one():
    slow = BASE.changed({"links.latency": "1ms", "links.between.latency": "9ms"})
    drawn, undrawn = (emulator.predict(slow.changed(size)) for size in ({}, MILLION))
    assert undrawn["protocol"] == drawn["protocol"]
    inside, between = (700_000**2 + 300_000**2) * 1e-4, 2 * 700_000 * 300_000 * 1e-6
    mean = (0.001 * inside + 0.009 * between) / (inside + between)
    latency = pytest.approx({"least": 0.001, "mean": mean, "most": 0.009})
    assert undrawn["links"] == drawn["links"] | {"latency_s": latency}


def test_advice_names_the_papers_form_where_that_fails():
    with pytest.raises(emulator.InputError, match=r"protocol\.theory"):
        emulator.advise(BASE.changed(MILLION | {"protocol.theory": "paper"}))


def test_a_graph_without_labels_gets_a_fitted_model():
    graph = nx.Graph(nx.planted_partition_graph(2, 50, 0.6, 0.02, seed=1).edges)
    summary = emulator.predict({"network": graph})
    assert (summary["fit"]["detected"], summary["fit"]["sizes"]) == (True, [50, 50])
    assert summary["ensemble"]["lambda2"] == pytest.approx(
        summary["predicted"]["lambda2"], rel=0.05
    )


@settings(max_examples=15)
@given(
    st.sampled_from([graph for graph in nx.graph_atlas_g()[1:19] if nx.is_connected(graph)]),
    st.sampled_from([{"weights": "metropolis"}, {"acceleration": "chebyshev"}, "push-sum"]),
)
def test_the_ensemble_never_fails_a_tiny_graph(graph, protocol):
    scenario = BASE.changed({"network": graph, "protocol": protocol})
    predicted = emulator.predict(scenario)["predicted"]
    assert predicted["rounds"] == emulator.run(scenario).measured["rounds"]
