import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulator import InputError
from emulator.scenario.axes import Axis
from emulator.scenario.sweep import load_sweep, parse_axes

BASE = {"network": {"kind": "sbm", "sizes": [5, 7], "p_in": 0.9}}


def cells(text):
    [axis] = load_sweep(BASE, parse_axes([text])).axes
    return [step.cell for step in axis.steps]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("network.p_out=0.01, 1e-1", [0.01, 0.1]),
        ("network.p_out=[0.5,25%]", [0.5, 0.25]),
        ("network.p_out=0..1:3", [0, 0.5, 1]),
        ("links.loss=0..20%:3", [0, 0.1, 0.2]),
        ("links.latency=1ms..1s:4:log", [0.001, 0.01, 0.1, 1]),
        ("links.latency=0..10ms:3", [0, 0.005, 0.01]),
        ("links.bandwidth=1Mbps,1MB/s", [1e6, 8e6]),
        ("energy.transmit=1mW..0.1W:3:log", [0.001, 0.01, 0.1]),
        ("energy.battery=1kJ,1Wh", [1000, 3600]),
        ("protocol.dimension=1..10:3:log", [1, 3, 10]),
        ("protocol.acceleration=null,chebyshev", ["default", "chebyshev"]),
        ("network.sizes=[3,4],[5,6]", ["[3, 4]", "[5, 6]"]),
        ("network.path=../a.csv,../b.csv", ["../a.csv", "../b.csv"]),
        ("protocol=gadget,{kind: gadget, steps: 5}", ["gadget", "gadget steps=5"]),
        (
            "network={kind: networkx, generator: path, args: [9]},"
            "{kind: exponential, nodes: 9},{kind: exponential, nodes: 9, one_peer: true}",
            ["path", "exponential", "exponential one_peer=true"],
        ),
        (
            "links={loss: 1%, between: {latency: 1s}},{loss: 1%, between: {latency: 2s}}",
            ["between.latency=1s", "between.latency=2s"],
        ),
        ("faults=[],[{kind: crash, at: 1s}]", ["[]", "[crash at=1s]"]),
        ("where={cases: {near: {}, far: {links.latency: 1s}}}", ["near", "far"]),
    ],
)
def test_axes_as_typed(text, expected):
    assert cells(text) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("network.p_out", "KEY=A,B,C"),
        ("network.p_out=", "give a list"),
        ("network.p_out=0..1", "points: this key is required"),
        ("network.p_out=0..1:3:log", "above 0"),
        ("network.p_out=0.1,10%", "twice"),
        ("links.latency=1ms..5Mbps:3", "same kind"),
        ("links.latency=1..5ms:3", "same kind"),
        ("links.latency={from: 1ms, to: 2ms, steps: 3}", "unknown key"),
        ("seed=1..999999:99999999", "10000"),
        pytest.param(f"seed={{from: 1, to: {10**400}, points: 2}}", "must be numbers", id="huge"),
    ],
)
def test_bad_axes_are_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        cells(text)


@given(st.floats(1e-6, 1), st.floats(2, 1e3), st.integers(2, 30))
def test_a_log_range_has_equal_ratios_and_both_ends(first, factor, points):
    stated = {"from": f"{first}s", "to": f"{first * factor}s", "points": points, "scale": "log"}
    found = [step.cell for step in Axis.of("links.latency", stated).steps]
    np.testing.assert_allclose(found, first * factor ** np.linspace(0, 1, points), rtol=1e-5)


def test_overrides_reach_the_scenario_the_sweep_and_its_axes():
    axes = {
        "network.p_out": {"from": 0.1, "to": 0.5, "points": 9},
        "links.latency": ["1ms", "2ms"],
        "protocol.dimension": [1, 2, 3, 4, 5],
    }
    overrides = {
        "axes.network.p_out.to": 0.9,
        "links.latency": "7ms",
        "thin": 3,
        "repeats": 2,
        "network.sizes": [2, 3],
    }
    sweep = load_sweep({"scenario": BASE, "axes": axes}, overrides=overrides)
    found = [[step.cell for step in axis.steps] for axis in sweep.axes]
    assert found == [[0.1, 0.5, 0.9], [0.007], [1, 3, 5]]
    assert sweep.design.repeats == 2
    assert sweep.scenario_with({"network.p_out": 0.5}).network.sizes == (2, 3)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"repeat": 3}, "did you mean repeats"),
        ({"axes": {"seed": [1, 2]}, "repeats": 2}, "varies the seed"),
        ({"axes": {"seed": range(1000), "protocol.dimension": range(1, 999)}}, "limit"),
        ({"figures": {"../up": {"y": "rounds"}}}, "names a file"),
        ({"figures": {"f": {"y": "rounds", "series": "seed"}}}, "seed is no axis"),
        ({"figures": {"f": {"kind": "pie"}}}, "no kind 'pie'"),
    ],
)
def test_bad_sweeps_are_refused(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        load_sweep(BASE | keys)


def test_axes_cannot_be_set_to_a_number():
    with pytest.raises(InputError, match="axes: should hold keys and their values"):
        load_sweep(BASE, overrides={"axes": 3, "links.latency": "5ms"})


def test_paths_start_from_the_file_that_names_them(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "edges.csv").write_text("a,b\n")
    (tmp_path / "base" / "base.yaml").write_text("network: {kind: file, path: edges.csv}")
    (tmp_path / "sweep.yaml").write_text("scenario: base/base.yaml")
    scenario = load_sweep(tmp_path / "sweep.yaml").scenario_with({})
    assert scenario.network.path == tmp_path / "base" / "edges.csv"
