import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

import emulator
from emulator.report.figures.views import thinned
from emulator.report.views.catalogue import views_of
from emulator.report.views.layout import lay_out
from emulator.report.views.outages import AWAY, CRASHED, HERE
from emulator.report.views.scene import scene_of
from emulator.report.views.shades import ABSENT, DARKEST
from emulator.report.views.spectrum import estimate_density
from tests.support.scenarios import SIM, two_communities


def views(folder):
    return {view.name: view for view in views_of(emulator.open(folder))}


def graph_of(network):
    return emulator.run(
        emulator.Scenario(network=network, protocol={"rounds": 1}).changed(SIM)
    ).graph


def test_faults_are_marked_on_both_axes(stored):
    shown = views(stored("faults"))
    for name, unit in ("error-rounds", 1), ("error-seconds", 0.01):
        split, crash = shown[name].marks
        assert split[1:] == pytest.approx((10 * unit, 30 * unit))
        assert crash == ("crash", pytest.approx(40 * unit), None)
    levels = shown["network"].shadings[0].levels
    assert not (levels[0] == ABSENT).any()
    assert np.flatnonzero(levels[-1] == ABSENT).tolist() == [0]


def test_the_picture_shows_what_is_cut_and_who_is_absent_at_each_moment(stored):
    scene = views(stored("faults"))["network"]
    rounds = [int(frame.split()[1].rstrip(",")) for frame in scene.frames]
    assert {10 <= step < 30 for step in rounds} == {step >= 40 for step in rounds} == {True, False}
    [edges] = scene.edges
    crossing = edges[np.diff(scene.communities[edges]).any(axis=1)]
    for frame, step in enumerate(rounds):
        working, cut = scene.links_at(frame)
        if step not in (10, 30):  # There, rounding decides.
            assert cut.tolist() == (crossing.tolist() if 10 < step < 30 else [])
        assert scene.states[frame].tolist() == [CRASHED * (step >= 40), *[HERE] * 11]
        assert (0 in working) == (step < 40)


def test_the_nodes_shown_as_away_are_those_whose_values_stand_still():
    churn = {"kind": "churn", "away": 0.3, "session": "2 rounds"}
    changes = {"network": nx.complete_graph(12), "faults": [churn], "protocol.rounds": 8}
    result = emulator.run(two_communities().changed(SIM | changes))
    scene, values = scene_of(result), result.samples["estimates"][..., 0]
    single = np.flatnonzero(np.diff(result.samples["round"]) == 1)
    away = scene.states[single] == AWAY
    assert away.any()
    assert (away == (abs(values[single + 1] - values[single]) < 1e-12)).all()


def test_faults_show_on_a_network_that_is_redrawn():
    faults = [{"kind": "leave", "nodes": [3], "until": "2 rounds"}]
    network = {"kind": "redrawn", "nodes": 8, "degree": 3}
    changes = {"network": network, "faults": faults, "protocol": {"kind": "push-sum", "rounds": 4}}
    scene = scene_of(emulator.run(two_communities().changed(SIM | changes)))
    assert (len(scene.links_at(0)[0]), len(scene.links_at(-1)[0])) == (9, 12)


def test_a_trace_shows_its_nodes_as_away_outside_their_visits(tmp_path):
    rows = ["0,40,a,a", "0,40,b,b", "20,40,c,c", "1,39,a,b", "21,39,b,c"]
    (tmp_path / "trace.csv").write_text("\n".join(["start,end,first,second", *rows]))
    network = {"kind": "trace", "path": tmp_path / "trace.csv"}
    changes = {"network": network, "protocol": {"kind": "pairwise", "epsilon": 0.01}}
    scene = scene_of(emulator.run(two_communities().changed(SIM | changes), tmp_path / "out"))
    assert scene.states[[0, -1]].tolist() == [[HERE, HERE, AWAY], [HERE] * 3]


def test_the_nodes_colours_come_together(stored):
    value, _, error = views(stored("consensus"))["network"].shadings
    assert np.ptp(value.levels[0]) > DARKEST / 2
    assert np.ptp(value.levels[-1]) <= 1
    assert (error.levels[0].max(), error.levels[-1].max()) == (DARKEST, 0)


def test_drawn_contacts_are_the_pairs_within_range(stored):
    scene = views(stored("floating"))["network"]
    for places, edges in list(zip(scene.places, scene.edges, strict=True))[::50]:
        near = np.linalg.norm(places[:, None] - places, axis=2) * 50 < 8
        assert sorted(edges.tolist()) == np.argwhere(np.triu(near, 1)).tolist()


def test_the_estimated_spectrum_follows_the_eigenvalues():
    network = nx.connected_watts_strogatz_graph(400, 8, 0.3, seed=1)
    exact, grid = nx.normalized_laplacian_spectrum(network), np.linspace(0.001, 1.999, 500)
    below = cumulative_trapezoid(estimate_density(graph_of(network), grid), grid, initial=0)
    assert np.abs(below - np.searchsorted(exact, grid) / 400).max() < 0.02


@pytest.mark.parametrize("side", [6, 25])
def test_a_grid_is_laid_out_with_neighbours_near(side):
    graph = graph_of(nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)))
    places = lay_out(graph)
    lengths = np.linalg.norm(places[graph.senders] - places[graph.receivers], axis=1)
    assert lengths.mean() < 2 * np.ptp(places, axis=0).min() / side


@settings(max_examples=15)
@given(st.integers(1, 7), st.integers(0, 3), st.integers(0, 3), st.sampled_from([1, 2, 7]))
def test_tiny_and_odd_networks_have_all_their_views(clique, tail, rounds, groups):
    network = nx.lollipop_graph(clique, tail) if clique > 1 else nx.path_graph(1 + tail)
    nx.set_node_attributes(network, {node: node % groups for node in network}, "club")
    result = emulator.run(
        emulator.Scenario(network=network, protocol={"rounds": rounds}).changed(SIM)
    )
    found = views_of(result)
    assert not found.omissions
    assert np.isfinite(found.sections["Network"][0].places).all()


@given(st.integers(1, 20_000), st.integers(0, 100))
def test_thinning_keeps_the_ends_and_the_extremes(count, seed):
    values = np.random.default_rng(seed).normal(size=count)
    x, y = thinned(np.arange(count), values)
    assert len(x) <= 1202
    assert {0, count - 1, values.argmin(), values.argmax()} <= set(x)
    assert (y == values[x]).all()
