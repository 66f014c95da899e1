import networkx as nx
import pytest

import emulator

SIM = {"backend": "sim"}
SLOW = {"time": "5ms", "slow": {"fraction": 0.3, "factor": 4}}
ONE_WAY = nx.DiGraph([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3), (2, 0)])
GADGET = {"data": {"name": "iris"}, "evaluate": {"baselines": False, "every": "1000 rounds"}}


@pytest.mark.parametrize("limit", ["bandwidth", "uplink", "downlink"])
@pytest.mark.parametrize(
    "network",
    [
        {"kind": "exponential", "nodes": 7},
        {"kind": "exponential", "nodes": 7, "one_peer": True},
        {"kind": "redrawn", "nodes": 8, "degree": 3},
        ONE_WAY,
    ],
)
def test_seconds_follow_a_schedule_exactly(network, limit):
    sections = {"network": network, "links": {"latency": "3ms", limit: "10kbps"}, "compute": SLOW}
    protocol = {"kind": "push-sum", "rounds": 40}
    result = emulator.run(sections | {"protocol": protocol, "runtime": SIM})
    assert result.predicted["time_s"] == pytest.approx(result.measured["time_s"], rel=1e-9)


@pytest.mark.parametrize(
    "sections",
    [
        {"protocol": {"kind": "pairwise", "epsilon": 1e-4}},
        {
            "protocol": {"kind": "push-sum", "running_sums": True, "epsilon": 1e-4},
            "links": {"latency": "10ms", "loss": 0.3},
        },
        {"protocol": {"kind": "gadget", "steps": 10, "epsilon": 1e-4}} | GADGET,
        {
            "protocol": {"kind": "gadget", "steps": 10, "epsilon": 1e-4, "push": "one"},
            "links": {"latency": "10ms", "downlink": "100kbps"},
        }
        | GADGET,
    ],
)
def test_the_interval_holds_rounds_that_depend_on_chance(sections):
    common = {"network": nx.lollipop_graph(4, 2), "links": {"latency": "10ms"}, "runtime": SIM}
    held = 0
    for seed in range(6):
        result = emulator.run(common | sections | {"seed": seed})
        low, high = result.predicted["time_interval_s"]
        assert low < high < 5 * low
        held += low <= result.measured["time_s"] <= high
    assert held >= 5


def test_no_interval_is_claimed_where_sampling_would_take_long():
    found = emulator.predict({"network": nx.cycle_graph(300), "protocol": "pairwise"})
    assert found["predicted"]["time_interval_s"] is None
    assert "has no interval" in str(found["notes"])


def test_the_interval_of_an_undisturbed_run_is_not_claimed_under_faults():
    links, protocol = {"latency": "20ms", "loss": 0.1}, {"kind": "push-sum", "running_sums": True}
    given = emulator.Scenario(network=nx.petersen_graph(), links=links, protocol=protocol)
    away = {"kind": "leave", "nodes": [0], "until": "9s"}
    summary = emulator.predict(given.changed({"faults": [away]}))
    assert summary["without_faults"]["time_interval_s"][1] < 9 < summary["predicted"]["time_s"]
    assert summary["predicted"]["time_interval_s"] is None
