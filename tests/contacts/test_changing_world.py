"""Floating Gossip whose observations have a place, a task or a time, and whose truth drifts."""

import numpy as np
import pytest

import emulator
from emulator.errors import InputError
from emulator.methods.base import Method
from emulator.methods.floating import FloatingMethod
from emulator.planning.plan import plan
from emulator.report.answer import answer

LINEAR = {
    "name": "SGDClassifier",
    "batch": 8,
    "parameters": {"loss": "log_loss", "learning_rate": "constant", "eta0": 0.1},
}
IRIS = {"data": {"name": "iris"}, "model": LINEAR}


@pytest.fixture
def unpredicted(monkeypatch):
    """Predicting would take most of a short run's time."""
    monkeypatch.setattr(FloatingMethod, "predict", Method.predict)


def crowd(sections=None, **protocol):
    usual = {"kind": "floating-gossip", "warmup": "60s", "duration": "400s", "lifetime": "40s"}
    return emulator.Scenario(
        seed=1,
        network={"kind": "mobility", "nodes": 10, "side": "30m", "speed": "1m/s", "range": "8m"},
        protocol=usual | {"train_time": "0.5s", "merge_time": "0.1s"} | protocol,
        runtime={"backend": "sim"},
        **sections or {},
    )


def test_the_share_of_observations_that_is_recorded_follows_from_the_area_covered():
    scenario = crowd(sensing_range="3m", observation_rate="10/s", zone={"radius": "12m"})
    world = plan(scenario.changed({"protocol.duration": "3000s"})).task.world
    recorded, observers = world.recorded(0)
    covered = np.pi * 3**2 / 30**2 * (1 - 4 * 3 / (3 * np.pi * 12))  # Less what the edge cuts off.
    assert recorded == pytest.approx(1 - (1 - covered) ** 10, rel=0.06)
    assert recorded * observers == pytest.approx(10 * covered, rel=0.06)


@pytest.mark.usefixtures("unpredicted")
def test_notes_name_too_few_rows_and_an_empty_zone_as_causes(tmp_path):
    (tmp_path / "cars.csv").write_text(
        "time,id,x,y\n0,a,0,0\n0,b,4,0\n0,c,90,0\n80,a,0,0\n80,b,4,0\n120,c,90,0\n"
    )
    network = {"kind": "movement", "path": tmp_path / "cars.csv"}
    given = crowd(IRIS, duration="60s", zone={"centre": ["0m", "0m"], "radius": "9m"})
    given = given.changed({"network": network, "model.batch": 100})
    notes = " ".join(emulator.run(given).summary["notes"])
    assert "120 training rows are spread over 3 nodes" in notes
    assert "The zone has emptied" in notes


def test_a_zone_that_few_nodes_reach_is_not_called_overloaded():
    summary = emulator.predict(crowd(zone={"centre": ["0m", "0m"], "radius": "7m"}))
    assert "The zone is nearly empty" in answer(summary)
    assert "nodes keep to x from 0 to 30 m" in " ".join(summary["notes"])


@pytest.mark.slow
def test_neighbours_as_observers_are_predicted():
    scenario = crowd(sensing_range="12m", observation_rate="1/s", duration="6000s", lifetime="70s")
    network = {"network.nodes": 30, "network.side": "70m", "network.range": "5m"}
    result = emulator.run(scenario.changed(network))
    for key in "availability", "stored", "staleness_s":
        assert result.predicted[key] == pytest.approx(result.measured[key], rel=0.06)


@pytest.mark.usefixtures("unpredicted")
def test_a_table_gives_observations_their_time_model_and_place(tmp_path):
    cars = "".join(
        f"2024-05-01 10:0{m}:00,{n},{x},0\n" for m in (0, 2) for n, x in enumerate((0, 4, 90))
    )
    (tmp_path / "cars.csv").write_text("time,id,x,y\n" + cars)
    rows = [
        ("09:59:00", "ice", 0),
        ("10:00:50", "ice", 88),
        ("10:00:10", "ice", 1),
        ("10:00:30", "jam", 50),
    ]
    text = "".join(f"2024-05-01 {time},{model},{x},0\n" for time, model, x in rows)
    (tmp_path / "seen.csv").write_text("time,model,x,y\n" + text)
    protocol = {"observations": {"path": tmp_path / "seen.csv"}, "sensing_range": "5m"}
    scenario = crowd(**protocol, warmup="0s", zone_radius="1km", lifetime="1h").changed(
        {"network": {"kind": "movement", "path": tmp_path / "cars.csv"}}
    )
    result = emulator.run(scenario, tmp_path / "run")
    # Two nodes hold the first from 10.5 s on, and one the second from 50.5 s on.
    assert result.measured["stored"] == pytest.approx((2 * 109.5 + 69.5) / (3 * 120))
    assert result.measured["recorded"] == pytest.approx(2 / 3)
    assert result.summary["floating"]["models"] == 2
    again = emulator.run(result.folder / "scenario.yaml")
    assert again.measured["stored"] == result.measured["stored"]


@pytest.mark.slow
@pytest.mark.usefixtures("unpredicted")
def test_models_follow_a_table_whose_truth_turns_round(tmp_path):
    random = np.random.default_rng(0)
    times, level = np.sort(random.uniform(0, 460, 600)), random.normal(size=600)
    table = np.column_stack((times, level, (level > 0) ^ (times > 250)))
    np.savetxt(tmp_path / "seen.csv", table, "%g", ",", header="time,level,label", comments="")
    sections = {"data": {"path": tmp_path / "seen.csv", "test": 0.5}, "model": LINEAR}
    result = emulator.run(crowd(sections, observations={}, observers=2))
    assert result.summary["data"]["features"] == 1
    now, accuracy = (result.tables["timeline"][key] for key in ("time_s", "accuracy"))
    assert np.nanmean(accuracy[(now > 60) & (now < 245)]) > 0.8
    assert accuracy[now > 255][0] < 0.5  # The first test whose rows all lie after the turn.
    assert np.nanmean(accuracy[now > 330]) > 0.8


@pytest.mark.usefixtures("unpredicted")
def test_each_model_learns_its_own_task():
    scenario = crowd(IRIS, tasks=[["setosa", "versicolor"], ["setosa", "virginica"]])
    planned = plan(scenario)
    environment = planned.task._learning.environment
    for model, classes in enumerate([{0, 1}, {0, 2}]):
        assert {*environment.observation(model, 0, 0, 50)[1]} == classes
        assert {*environment.test(model, 0, 0)[1]} == classes
    result = emulator.run(
        scenario.changed({"protocol.observation_rate": "0.3/s", "protocol.duration": "80s"})
    )
    assert min(result.measured["model_accuracies"]) > 0.8


def test_classes_change_their_label_at_the_set_rate():
    environment = plan(crowd(IRIS, drift="1/s")).task._learning.environment
    labels = np.array([environment.test(0, 0, now)[1] for now in np.arange(0, 460, 0.05)])
    assert (np.diff(labels, axis=0) != 0).mean() / 0.05 == pytest.approx(1, rel=0.12)


@pytest.mark.slow
@pytest.mark.usefixtures("unpredicted")
def test_a_long_lifetime_helps_until_the_classes_drift():
    def accuracy(lifetime, drift):
        protocol = {"drift": drift, "lifetime": lifetime, "observation_rate": "0.15/s"}
        sections = {"data": {"name": "wine"}, "model": LINEAR}
        return emulator.run(crowd(sections, **protocol, duration="3000s")).measured["mean_accuracy"]

    assert accuracy("1000s", "0/h") > accuracy("60s", "0/h")
    gain = accuracy("60s", "20/h") - accuracy("1000s", "20/h")
    assert gain > 0.05
    if gain <= 0.1:
        pytest.xfail(f"a short lifetime should gain 0.1 under drift, and gains {gain:.3f}")


@pytest.mark.parametrize(
    ("sections", "protocol", "message"),
    [
        ({}, {"drift": "1/h"}, "no effect without real models"),
        ({}, {"observations": {}}, "name a table"),
        ({}, {"observations": {}, "observation_rate": "2/s"}, "rate of its own"),
        ({}, {"observations": {"columns": {"x": 2}}}, "without sensing_range"),
        ({}, {"zone": {}, "zone_radius": "5m"}, "remove zone_radius"),
        (IRIS, {"tasks": [["setosa", "rose"]]}, "tasks.0: the data has no class rose"),
        (IRIS, {"tasks": [["setosa"]]}, "two classes"),
        (IRIS, {"tasks": [["setosa", "virginica"]], "models": 3}, "for 1 model"),
        ({"data": {"partition": "dirichlet"}}, {"drift": "1/h"}, "data.partition"),
    ],
)
def test_settings_without_an_effect_are_refused(sections, protocol, message):
    with pytest.raises(InputError, match=message):
        emulator.inspect(crowd(sections, **protocol))
