"""Each synchronous method equals a few lines of matrix algebra."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import emulator
from emulator.planning.plan import plan
from emulator.randomness import generator
from tests.training.study import (
    LOLLIPOP,
    RATE,
    Gradients,
    W,
    adjacency_of,
    metropolis,
    scenario,
)

ROUNDS = 12
NEIGHBOURHOODS = adjacency_of(LOLLIPOP) + np.eye(7) > 0


def study(kind, network=LOLLIPOP, sections=None, **keys):
    given = scenario({"kind": kind, "rounds": ROUNDS, **keys}, network, **sections or {})
    gradients = Gradients(given)
    return emulator.run(given), gradients, gradients.start


def test_d_psgd():
    result, G, X = study("d-psgd")
    for _ in range(ROUNDS):
        X = W @ (X - RATE * G(X))
    assert_allclose(result.models, X, atol=1e-12)
    assert result.summary["protocol"]["kind"] == "model-averaging"


def test_local_steps_come_before_the_mixing():
    model = {"name": "own_code:Softmax", "batch": 1000, "local_steps": 3}
    result, G, X = study("d-psgd", sections={"model": model})
    for _ in range(ROUNDS):
        for _ in range(3):
            X = X - RATE * G(X)
        X = W @ X
    assert_allclose(result.models, X, atol=1e-12)


def test_epidemic_learning_on_a_redrawn_network():
    network = {"kind": "redrawn", "nodes": 8, "degree": 3}
    result, G, X = study("d-psgd", network)
    schedule = plan(scenario("d-psgd", network)).setup.topology.schedule
    for step in range(1, ROUNDS + 1):
        links = np.isin(np.arange(64), schedule.active(step)).reshape(8, 8)
        X = metropolis(links) @ (X - RATE * G(X))
    assert_allclose(result.models, X, atol=1e-12)


def test_gradient_tracking():
    result, G, X = study("gradient-tracking")
    Y = G(X)
    for _ in range(ROUNDS):
        X, earlier = W @ (X - RATE * Y), X
        Y = W @ Y + G(X) - G(earlier)
    assert_allclose(result.models, X, atol=1e-12)
    assert result.summary["traffic"]["bytes"] == ROUNDS * 2 * 9 * 2 * 12 * 8


def test_sgp_on_a_directed_graph():
    graph = nx.cycle_graph(6, nx.DiGraph)
    graph.add_edges_from([(0, 2), (0, 3), (4, 1)])
    result, G, Z = study("sgp", {"kind": "graph", "graph": graph, "directed": True})
    P = adjacency_of(graph) + np.eye(6)
    P, w = P / P.sum(axis=0), np.ones((6, 1))
    for _ in range(ROUNDS):
        Z, w = P @ (Z - RATE * G(Z / w)), P @ w
    assert_allclose(result.models, Z / w, atol=1e-12)


@pytest.mark.parametrize(("share", "clients"), [(1, 7), (0.4, 3)])
def test_fedavg(share, clients):
    result, G, X = study("fedavg", share=share)
    for done in range(ROUNDS):
        rows = G.sizes * (generator(0, "clients", 2 * done + 1).permutation(7) < clients)
        X[:] = rows @ (X - RATE * G(X)) / rows.sum()
    assert_allclose(result.models, X[[0] * 8], atol=1e-12)
    assert result.graph.names[-1] == "server"
    assert result.summary["traffic"]["messages"] == ROUNDS * 2 * clients


def test_fedavg_refuses_a_client_with_the_servers_name():
    with pytest.raises(emulator.InputError, match="a node is called server"):
        plan(scenario("fedavg", nx.star_graph(["server", "a", "b"])))


def test_fedavg_goes_on_without_a_crashed_client():
    faults = [{"kind": "crash", "nodes": [2], "at": "4 rounds"}]
    result, G, X = study("fedavg", sections={"faults": faults})
    for done in range(ROUNDS):
        rows = G.sizes * ((np.arange(7) != 2) | (done < 4))
        X[:] = rows @ (X - RATE * G(X)) / rows.sum()
    assert_allclose(result.models[-1], X[0], atol=1e-12)


@pytest.mark.parametrize("nodes", [1, 2, 5, 13])
def test_all_reduce(nodes):
    result, G, X = study("all-reduce", nx.path_graph(nodes))
    for _ in range(ROUNDS):
        X[:] = (X - RATE * G(X)).mean(axis=0)
    assert_allclose(result.models, X, atol=1e-12)
    chunk = 8 * -(-12 // nodes)
    assert result.summary["traffic"]["bytes"] == ROUNDS * nodes * 2 * (nodes - 1) * chunk


def top_three(changes):
    return changes * (np.abs(changes) >= np.sort(np.abs(changes))[:, [-3]])


def test_choco():
    result, G, X = study("d-psgd", compression={"kind": "top-k", "share": 0.25})
    public = X.copy()
    for _ in range(ROUNDS):
        X = X - RATE * G(X)
        public += top_three(X - public)
        X += 0.25 * (W - np.eye(7)) @ public
    assert_allclose(np.sort(result.models), np.sort(X), atol=1e-9)
    assert result.summary["traffic"]["bytes"] == ROUNDS * 2 * 9 * 3 * (8 + 1)


def test_fedavg_with_error_feedback():
    result, G, X = study("fedavg", compression={"kind": "top-k", "share": 0.25})
    unsent = X.copy()
    for _ in range(ROUNDS):
        unsent -= RATE * G(X)
        sent = top_three(unsent)
        unsent, X = unsent - sent, X + G.sizes @ sent / G.sizes.sum()
    assert_allclose(np.sort(result.models[-1]), np.sort(X[0]), atol=1e-9)


def clipped(rows, own):
    lengths = np.linalg.norm(rows - own, axis=1, keepdims=True)
    return own + ((rows - own) * 0.01 / np.maximum(lengths, 0.01)).mean(axis=0)


@pytest.mark.parametrize(
    ("aggregate", "rule"),
    [
        ("mean", None),
        ("median", lambda rows, own: np.median(rows, axis=0)),
        ("trimmed-mean", lambda r, _: np.sort(r, 0)[len(r) // 3 : len(r) - len(r) // 3].mean(0)),
        ({"kind": "clipped", "radius": 0.01}, clipped),
    ],
)
@pytest.mark.parametrize("attack", ["sign-flip", "little-is-enough", "label-flip"])
def test_a_liar_against_each_aggregate(attack, aggregate, rule):
    given = scenario(
        {"kind": "d-psgd", "rounds": ROUNDS, "aggregate": aggregate},
        faults=[{"kind": "byzantine", "nodes": [1], "attack": attack}],
    )
    G = Gradients(given, flipped=[1] * (attack == "label-flip"))
    X = G.start
    for _ in range(ROUNDS):
        trained, X = X - RATE * G(X), np.empty_like(X)
        for node, near in enumerate(NEIGHBOURHOODS):
            heard, honest = trained.copy(), trained[near & (np.arange(7) != 1)]
            if node != 1 and attack != "label-flip":
                little = honest.mean(axis=0) - 1.5 * honest.std(axis=0)
                heard[1] = -trained[1] if attack == "sign-flip" else little
            X[node] = rule(heard[near], heard[node]) if rule else W[node] @ heard
    assert_allclose(emulator.run(given).models, X, atol=1e-12)


def test_a_liar_lies_only_for_its_time():
    faults = [{"kind": "byzantine", "nodes": [1], "at": "3 rounds", "until": "5 rounds"}]
    result, G, X = study("d-psgd", sections={"faults": faults})
    lying = W * np.where(np.arange(7) == 1, -1, 1) + np.diag(2 * np.diag(W) * (np.arange(7) == 1))
    for done in range(ROUNDS):
        X = (lying if done in (3, 4) else W) @ (X - RATE * G(X))
    assert_allclose(result.models, X, atol=1e-12)
