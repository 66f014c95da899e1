import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scenarios import SIM, generated, simulated, two_communities

PAIRWISE = {"kind": "pairwise", "initial": "index"}
ROUGH = {"latency": "20ms", "jitter": "8ms", "loss": "10%", "bandwidth": "20kbps"}


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from(["5ms", "50ms", "1s"]))
def test_the_sum_holds_at_any_time(seed, rounds, period):
    protocol = PAIRWISE | {"rounds": rounds, "period": period}
    assert simulated(seed=seed, links=ROUGH, protocol=protocol).models.sum() == pytest.approx(66)


def test_converges_on_links_far_slower_than_its_period():
    result = simulated(links__latency="1s", protocol=PAIRWISE | {"period": "0.4s"})
    assert result.status == "converged"
    assert result.models == pytest.approx(5.5, abs=1e-9)
    assert result.measured["time_s"] == pytest.approx(result.predicted["time_s"], rel=0.3)


@pytest.mark.parametrize("nodes", [1, 2])
def test_tiny_networks(nodes):
    result = simulated(network=generated("path", nodes), protocol=PAIRWISE)
    assert result.models == pytest.approx((nodes - 1) / 2)


@pytest.mark.parametrize(
    ("actors", "links"), [(2, ROUGH), (5, ROUGH), (3, {"bandwidth": "10kbps", "uplink": "9kbps"})]
)
def test_ray_equals_sim(session, actors, links):
    scenario = two_communities(
        links=links,
        protocol=PAIRWISE | {"epsilon": 0.02},
        runtime={"actors": actors, "speed": 5},
    )
    real, virtual = session.run(scenario), session.run(scenario.changed(SIM))
    np.testing.assert_array_equal(real.models, virtual.models)
    assert real.measured["rounds"] == virtual.measured["rounds"]
    assert real.measured["time_s"] == pytest.approx(virtual.measured["time_s"], rel=0.02)
    assert real.summary["traffic"]["messages"] == virtual.summary["traffic"]["messages"]


def test_without_shaping_the_real_clock_is_the_only_one(session):
    result = session.run(two_communities(protocol=PAIRWISE | {"epsilon": 1e-4}))
    assert result.models == pytest.approx(5.5, abs=1e-3)
    assert result.measured["time_s"] == pytest.approx(result.measured["wall_s"])
