import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import emulator
from emulator.learning.shard import Shard
from emulator.planning.plan import plan
from emulator.protocols.rounds import Inbox
from emulator.randomness import KeyedUniform
from emulator.runtime.round_engine import RoundEngine

BLOCKS = {"kind": "sbm", "sizes": [10, 20], "p_in": 0.9, "p_out": 0.05}
DIGITS = {"name": "digits", "positive": 8}


def scenario(network=BLOCKS, data=DIGITS, links=None, **protocol):
    return emulator.Scenario(
        network=network,
        links=links,
        data=data,
        protocol={"kind": "gadget", **protocol},
        runtime={"backend": "sim"},
    )


def centralized(result):
    return result.summary["baselines"]["centralized"]


def engines(planned, placement):
    return [RoundEngine(each) for each in planned.job().assignments(placement)]


@pytest.fixture(scope="module")
def shaped():
    return emulator.run(scenario(links={"latency": "5ms", "bandwidth": "1Mbps"}))


def test_a_large_network_is_scored_on_some_nodes_unless_it_is_thorough(monkeypatch):
    monkeypatch.setattr("emulator.tasks.svm_training._MOST_ANSWERS", 40 * 360)
    given = scenario(nx.complete_graph(80), steps=100)
    some, every = (emulator.run(given.changed({"evaluate.thorough": b})) for b in (False, True))
    assert "only 40 nodes were scored; only 40 nodes trained alone" in str(some.summary)
    assert not any("To save time" in note for note in every.summary["notes"])
    assert some.measured["accuracy"] == pytest.approx(every.measured["accuracy"])
    alone = [each.summary["baselines"]["alone"]["accuracy"] for each in (some, every)]
    assert alone[0] == pytest.approx(alone[1], abs=0.02)


def test_nodes_learn_what_a_centralized_svm_does(shaped):
    measured, baselines = shaped.measured, shaped.summary["baselines"]
    assert shaped.status == "converged"
    assert 1 <= measured["objective"] / centralized(shaped)["objective"] <= 1.05
    assert measured["accuracy"] == pytest.approx(centralized(shaped)["accuracy"], abs=0.015)
    assert measured["accuracy"] > max(baselines[name]["accuracy"] for name in ("alone", "majority"))
    assert np.linalg.norm(shaped.models[:, None] - shaped.models, axis=2).max() <= 1e-10


def test_rounds_and_seconds_add_up_and_are_predicted(shaped):
    measured, predicted = shaped.measured, shaped.predicted
    assert measured["rounds"] == 2000 + measured["settling_rounds"]
    assert measured["learning_time_s"] == pytest.approx(2000 * (0.005 + 66 * 64 / 1e6))
    for key in ("settling_rounds", "settling_time_s"):
        assert measured[key] == pytest.approx(predicted[key], rel=0.1)
        assert measured[key] == pytest.approx(predicted[f"conditional_{key}"], rel=0.1)


def test_the_curve_runs_from_nothing_to_the_result(shaped):
    curve = shaped.tables["learning"]
    assert (curve["round"][0], curve["objective"][0]) == (0, 1)
    assert curve["time_s"][-1] == shaped.measured["time_s"]
    assert curve["accuracy"][-1] == shaped.measured["accuracy"]


def test_the_steps_are_those_of_the_formulas():
    given = scenario(nx.lollipop_graph(4, 3), {"name": "iris", "partition": "dirichlet"})
    given = given.changed({"protocol.steps": 30, "protocol.mixing": 2})
    planned = plan(given)
    rows, held = planned.task.data.dataset.train, planned.task.data.partition.train
    links = planned.graph.adjacency.toarray() + np.eye(7)
    spread = np.linalg.matrix_power(links / links.sum(axis=0), 2)
    sums, masses = np.zeros((7, 3, 5)), np.array([len(each) for each in held], dtype=float)
    draws = KeyedUniform(0, "examples", np.arange(7))
    for step in range(1, 31):
        for node, own in enumerate(held):
            row = own[int(draws.at(step)[node] * len(own))]
            x = np.append(rows.features[row], 1)
            for label, s in enumerate(sums[node]):
                y = 1 if rows.labels[row] == label else -1
                pull = y * x * (y * (s / masses[node]) @ x < 1)
                s[:] = (1 - 1 / step) * s + len(own) * pull / (0.01 * step)
                s /= max(1, math.sqrt(0.01) * np.linalg.norm(s / masses[node]))
        sums, masses = np.tensordot(spread, sums, 1), spread @ masses
    expected = sums.sum(axis=0).ravel() / masses.sum()
    np.testing.assert_allclose(emulator.run(given).models[0], expected, atol=1e-9)


@settings(max_examples=12)
@given(
    hosts=st.lists(st.integers(0, 3), min_size=8, max_size=8),
    push=st.sampled_from(["all", "one"]),
    width=st.sampled_from([1, 7, 300]),
    classes=st.integers(2, 4),
)
def test_any_placement_of_sparse_rows_gives_the_bits_of_one_dense_host(hosts, push, width, classes):
    random = np.random.default_rng(width)
    features = random.uniform(-1, 1, (60, width)) * (random.random((60, width)) < 0.5)

    def after_rounds(features, placement):
        data = {"features": features, "labels": np.arange(60) % classes}
        parts = engines(plan(scenario(nx.wheel_graph(8), data, push=push)), placement)
        for _ in range(25):
            waiting = [engine for engine in parts if not engine.advance().stepped]
            for host, engine in enumerate(parts):
                for peers, frame in engine.outgoing():
                    for peer in peers:
                        parts[peer].accept(host, frame)
            assert all(engine.advance().stepped for engine in waiting)
        return np.vstack([each.estimates() for each in parts])[np.argsort(np.hstack(placement))]

    placement = [np.flatnonzero(np.equal(hosts, host)) for host in set(hosts)]
    whole = after_rounds(features, [np.arange(8)])
    assert np.array_equal(after_rounds(sparse.csr_array(features), placement), whole)


def test_a_host_gets_its_own_rows_only():
    planned = plan(scenario())
    first, _ = planned.job().assignments([np.array([3]), np.delete(np.arange(30), 3)])
    own = planned.task.data.dataset.train.features[planned.task.data.partition.train[3]]
    assert np.array_equal(Shard.from_arrays(first.data).rows.features, own)
    assert sum(array.nbytes for array in first.data.values()) < 1.1 * own.nbytes


@pytest.mark.parametrize("push", ["all", "one"])
def test_ray_equals_sim(session, push):
    given = scenario(steps=100, push=push, epsilon=1e-4)
    on_sim, on_ray = emulator.run(given), session.run(given.changed({"runtime": {"actors": 2}}))
    assert np.array_equal(on_sim.models, on_ray.models)
    assert np.array_equal(on_sim.samples["estimates"], on_ray.samples["estimates"])


@pytest.mark.parametrize("network", [BLOCKS, nx.complete_graph(30), nx.cycle_graph(10)])
def test_pushing_to_one_neighbour(network):
    result = emulator.run(scenario(network, links={"latency": "1ms"}, push="one"))
    assert result.summary["traffic"]["messages"] == result.graph.nodes * result.measured["rounds"]
    assert result.measured["objective"] <= 1.1 * centralized(result)["objective"]
    expected = result.predicted["settling_rounds"]
    assert result.measured["settling_rounds"] == pytest.approx(expected, rel=0.15)
    assert result.measured["learning_time_s"] == pytest.approx(result.predicted["learning_time_s"])


def test_leaves_that_are_seldom_chosen_keep_their_mass():
    result = emulator.run(scenario(nx.star_graph(200), push="one", steps=1, epsilon=1e-3))
    assert result.status == "converged"


def test_a_push_over_a_severed_link_stays_with_its_sender():
    planned = plan(scenario(push="one"))
    [engine] = engines(planned, [np.arange(30)])
    graph, push_sum = planned.graph, engine.protocol.push_sum
    severed = graph.communities[graph.senders] != graph.communities[graph.receivers]
    before = push_sum.held[:10, -1].sum()
    for step in range(1, 50):
        push_sum.receive(step, Inbox({"values": push_sum.send(step)}, severed=severed))
    assert push_sum.held[:10, -1].sum() == pytest.approx(before)


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize("push", ["all", "one"])
def test_the_smallest_networks(nodes, push):
    result = emulator.run(scenario(nx.path_graph(nodes), {"name": "iris"}, push=push, steps=500))
    assert result.measured["settling_rounds"] == result.predicted["settling_rounds"] == 0
    assert result.measured["accuracy"] > 0.8


def test_the_default_mixing_makes_up_for_skew_and_less_is_warned_of():
    skewed = scenario(BLOCKS | {"p_out": 0.02}, DIGITS | {"partition": "community"}, steps=600)
    default, unmixed = emulator.run(skewed), emulator.run(skewed.changed({"protocol.mixing": 1}))
    best = centralized(default)["balanced_accuracy"]
    assert default.measured["balanced_accuracy"] > best - 0.06
    assert unmixed.measured["balanced_accuracy"] < best - 0.15
    assert default.measured["learning_rounds"] == 600 * default.summary["protocol"]["mixing"]
    assert any("may be poor" in note for note in unmixed.summary["notes"])


def test_skew_needs_more_mixing_the_weaker_the_links():
    def mixing(p_out, partition):
        given = scenario(BLOCKS | {"p_out": p_out}, DIGITS | {"partition": partition})
        return emulator.inspect(given)["protocol"]["mixing"]

    assert mixing(0.02, "community") > 3 * mixing(0.2, "community") > 3
    assert mixing(0.02, "shuffled") == 1


def test_split_test_rows_are_each_scored_once():
    whole, split = (
        emulator.run(scenario(data=DIGITS | {"split_test": each}, steps=200)).measured
        for each in (False, True)
    )
    assert split["balanced_accuracy"] == pytest.approx(whole["balanced_accuracy"])
    assert split["worst_accuracy"] < whole["worst_accuracy"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_arrays_are_stored_so_that_the_run_repeats(tmp_path, form):
    features = np.random.default_rng(0).normal(size=(80, 3))
    data = {"features": form(features), "labels": np.where(features[:, 0] > 0, "yes", "no")}
    first = emulator.run(scenario(nx.cycle_graph(5), data, steps=50), tmp_path / "run")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert np.array_equal(emulator.run(moved / "scenario.yaml").models, first.models)
    assert (moved / "learning.csv").read_text().startswith("round,time_s,objective,accuracy")


def test_public_data(public_data):
    data = {"path": public_data / "datasets" / "heart_scale"}
    result = emulator.run(scenario(data=data))
    assert result.measured["objective"] <= 1.05 * centralized(result)["objective"]
