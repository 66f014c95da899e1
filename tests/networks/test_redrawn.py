import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emulator
from emulator.errors import InputError
from emulator.networks.schedules import RandomRegular
from emulator.planning.plan import plan
from emulator.report.answer import answer
from emulator.report.facts import setup
from emulator.report.views.scene import scene_of
from emulator.results.folder import read_record

SIM = {"backend": "sim"}


def redrawn(nodes, degree):
    return {"kind": "redrawn", "nodes": nodes, "degree": degree}


def adjacency(schedule, step):
    return np.bincount(schedule.active(step), minlength=schedule.nodes**2).reshape(
        schedule.nodes, -1
    )


@given(st.integers(2, 30), st.integers(0, 2**70), st.integers(1, 10**7))
def test_every_round_is_simple_and_regular(nodes, seed, step):
    for degree in range(1 + nodes % 2, nodes, 1 + nodes % 2):
        schedule = RandomRegular.of(nodes, degree, seed)
        keys = schedule.active(step)
        receivers, senders = np.divmod(keys, nodes)
        assert (np.diff(keys) > 0).all()
        assert (receivers != senders).all()
        assert sorted(senders * nodes + receivers) == keys.tolist()
        assert np.bincount(receivers).tolist() == [degree] * nodes


@pytest.mark.parametrize("degree", [2, 5])
def test_all_pairs_are_equally_likely(degree):
    schedule = RandomRegular.of(8, degree, 0)
    shares = np.mean([adjacency(schedule, step) for step in range(1000)], axis=0)
    assert shares == pytest.approx((1 - np.eye(8)) * degree / 7, abs=0.05)


def test_a_seed_and_a_round_decide_the_graph():
    drawn = RandomRegular.of(6, 2, 0).active(1).tolist()
    assert drawn == [1, 3, 6, 8, 13, 16, 18, 23, 26, 29, 33, 34]
    assert drawn != RandomRegular.of(6, 2, 1).active(1).tolist()


def test_consensus_mixes_over_the_graph_of_each_round(tmp_path):
    protocol = {"initial": "index", "rounds": 5}
    scenario = {"seed": 3, "network": redrawn(12, 3), "protocol": protocol, "runtime": SIM}
    result = emulator.run(scenario, tmp_path / "run", report=False)
    schedule, values = RandomRegular.of(12, 3, 3), np.arange(12)
    for step in range(1, 6):
        values = (values + adjacency(schedule, step) @ values) / 4
    assert result.models[:, 0] == pytest.approx(values)
    assert result.summary["traffic"]["messages"] == 5 * 12 * 3

    line = dict(setup(result.summary))["Network"]
    assert line == "12 nodes, 18 edges, degree 3, redrawn each round"
    stored = read_record(tmp_path / "run")
    np.testing.assert_array_equal(stored.graph.adjacency.toarray(), adjacency(schedule, 1))
    scene = scene_of(stored)
    assert "redrawn each round" in scene.caption
    assert scene.frames[-1] == "round 5"
    assert sorted(scene.edges[-1].tolist()) == np.argwhere(np.triu(adjacency(schedule, 5))).tolist()


def test_a_large_network_holds_only_the_links_of_its_rounds():
    protocol = {"initial": "index", "rounds": 40}
    scenario = emulator.Scenario(seed=3, network=redrawn(300, 2), protocol=protocol, runtime=SIM)
    schedule, values = RandomRegular.of(300, 2, 3), np.arange(300)
    graphs = [adjacency(schedule, step) for step in range(1, 41)]
    for each in graphs:
        values = (values + each @ values) / 3
    assert emulator.run(scenario).models[:, 0] == pytest.approx(values, abs=1e-11)
    topology = plan(scenario).setup.topology
    np.testing.assert_array_equal(topology.graph.adjacency.toarray(), np.any(graphs, axis=0))
    np.testing.assert_array_equal(adjacency(topology.schedule, 41), graphs[0])


def test_under_faults_any_pair_of_a_large_network_can_meet():
    faults = [{"kind": "link", "edges": [[0, 1], [2, 3]]}]
    scenario = emulator.Scenario(network=redrawn(100, 1), protocol={"rounds": 5}, faults=faults)
    topology = plan(scenario).setup.topology
    assert (topology.graph.edges, topology.schedule.graphs) == (4950, 0)


def test_tracking_is_not_said_to_agree():
    scenario = {"network": redrawn(10, 2), "protocol": "tracking", "links": {"latency": "1ms"}}
    assert "10 nodes run 1,000 rounds" in answer(emulator.predict(scenario))


@pytest.mark.parametrize(
    ("nodes", "degree", "message"),
    [
        (7, 3, "network.*make nodes or degree even"),
        (6, 6, "network.*a node has 5 others"),
        (20_000, 400, "network.nodes: any two of 20,000 nodes.*use a smaller network"),
        (200_000, 4, "network.nodes: over 301 rounds.*use a smaller network"),
    ],
)
def test_impossible_networks_are_refused(nodes, degree, message):
    with pytest.raises(InputError, match=message):
        emulator.predict({"network": redrawn(nodes, degree)})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["push-sum", "pairwise"])
def test_ray_equals_sim(session, kind):
    scenario = emulator.Scenario(
        seed=2**70,
        network=redrawn(10, 3),
        links={"latency": "5ms", "uplink": "50kbps", "downlink": "50kbps"},
        protocol={"kind": kind, "rounds": 12},
        runtime={"actors": 3, "speed": 2},
    )
    real, virtual = session.run(scenario), emulator.run(scenario.changed({"runtime": SIM}))
    np.testing.assert_array_equal(real.models, virtual.models)
