import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emulator.errors import InputError
from emulator.networks.contacts.build import build_contacts
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.zone import zone_of
from emulator.scenario.contacts import MobilityNetwork, TraceNetwork
from emulator.scenario.floating import FloatingGossip
from emulator.theory.floating.parameters import Parameters
from emulator.theory.floating.predict import predict_floating
from emulator.theory.floating.trace import predict_trace

DEFAULTS = Parameters.of(FloatingGossip())
METRICS = ["availability", "stored", "staleness_s"]
TOLERANCES = {"P4": 0.1, "P5": 0.1, "P12": 0.1, "P10": 0.3}
POINTS = [f"P{number}" for number in range(1, 13)] + ["P1e", "P3e"]


@pytest.mark.slow
@pytest.mark.parametrize("point", POINTS)
def test_every_simulated_point_is_predicted(reference, point):
    expected = reference("simulated", point)
    found = predict_floating(expected.network, expected.protocol, None, seed=1)
    expected.check(found.trace, METRICS, TOLERANCES.get(point, 0.05))


@pytest.fixture(scope="module")
def default_motion():
    return zone_of(build_contacts(MobilityNetwork(), 1, 20_000))


@pytest.mark.parametrize("point", ["P4", "P6", "P11", "P3e"])
def test_simulated_points_are_predicted_from_little_motion(reference, default_motion, point):
    expected = reference("simulated", point)
    found = predict_trace(Parameters.of(expected.protocol), default_motion, warmup=600)
    expected.check(found, METRICS, TOLERANCES.get(point, 0.05))
    expected.check(found, ["busy", "merge_rate", "merge_delay_s", "train_delay_s"], 0.12)


def test_news_follows_only_paths_that_respect_time():
    # Node 0 meets 1 at 100 s, and 1 meets 2 at 200 s. Nothing expires, and nothing takes time.
    start, first = np.array([100.0, 200.0, 400.0]), np.array([0, 1, 0])
    plan = ContactPlan.from_intervals("abc", start, start + 1, first, first + 1, 401.0)
    instant = replace(DEFAULTS, lifetime=500, train_time=0, merge_time=0)
    found = predict_trace(instant, zone_of(plan), warmup=300)
    # At 350 s, each holds its own stream; 0 has 100 s of another, and 1 and 2 have 100 + 200 s.
    seconds = 3 * 350 + 100 + 2 * 300
    assert found.contents.stored == pytest.approx(0.1 / 3 * seconds / 3, rel=0.01)


def test_an_overflowing_processor_is_named_and_leaves_the_rest_open(default_motion):
    found = predict_trace(replace(DEFAULTS, models=40), default_motion, warmup=600)
    assert (found.queues.stable, found.queues.bottleneck) == (False, "merging")
    assert found.summary()["stored"] is None


def test_a_recorded_trace_is_predicted_over_the_runs_window(tmp_path):
    path = tmp_path / "pair.txt"
    path.write_text("".join(f"1 2 {time} {time + 5}\n" for time in range(0, 2000, 10)))
    network = TraceNetwork(path=path)
    found = predict_floating(network, FloatingGossip(observation_rate="0.001/s"), None, 1)
    # One's own observations count after 5 s; the other's wait 5 s more, and 2.5 s to merge.
    held = 0.001 * (300 - (5 + 12.5) / 2)
    assert found.trace.availability == pytest.approx(1 - math.exp(-held), rel=0.01)
    assert found.corrected.availability == pytest.approx(1)
    with pytest.raises(InputError, match="shorten the warm-up"):
        predict_floating(network, FloatingGossip(warmup="1h"), None, 1)


def test_nodes_that_never_meet_are_refused():
    network = MobilityNetwork(nodes=2, side="100km", range="1cm")
    with pytest.raises(InputError, match="no two nodes meet"):
        predict_floating(network, FloatingGossip(warmup="0s"), None, 1)


@settings(max_examples=8)
@given(
    st.builds(
        replace,
        st.just(DEFAULTS),
        models=st.sampled_from([1, 3, 200]),
        subscriptions=st.sampled_from([1, 2]),
        model_size=st.sampled_from([1, 3e7, 1e12]),
        observation_rate=st.sampled_from([1e-4, 0.003]),
        observers=st.sampled_from([1, 50]),
        lifetime=st.sampled_from([0.5, 100, 20_000]),
        train_time=st.sampled_from([0, 1]),
        merge_time=st.sampled_from([0, 1]),
        eager=st.booleans(),
    )
)
def test_predictions_stay_within_their_bounds(parameters):
    zone = zone_of(build_contacts(MobilityNetwork(nodes=6, side="30m"), 1, 400))
    found = predict_trace(parameters, zone, warmup=50)
    live = parameters.observation_rate * parameters.lifetime
    assert 0 <= found.availability <= 1
    assert 0 <= found.busy <= 1.1
    assert 0 <= found.contents.stored <= parameters.subscribed * min(live, parameters.capacity)
    assert not found.contents.staleness > parameters.lifetime
