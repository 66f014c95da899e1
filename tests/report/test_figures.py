from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import emulator
from emulator.report.figures.sweep import sweep_figures
from emulator.report.figures.views import chart_figure
from emulator.report.views.chart import Chart, Line, Mark
from emulator.scenario.figures import Curves, Drawing, Map, Prevalence
from tests.support.scenarios import SIM, generated, two_communities


def sweep(axes=None, **changes):
    return emulator.sweep(two_communities().changed(SIM), axes, overrides=changes, parallel=False)


@pytest.fixture(scope="module")
def grid():
    return sweep({"network.p_out": [0.1, 0.3], "links.latency": ["1ms", "1s"]})


def draw(result, *panels):
    [(_, figure)] = sweep_figures(result, {"figure": panels})
    return figure


def assert_apart(figure, parts):
    """None covers another, and all lie inside the figure."""
    figure.draw_without_rendering()
    boxes = [part.get_window_extent() for part in parts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_marks_are_named_beside_the_plot_and_each_other():
    x = np.arange(100.0)
    marks = [Mark("settling", 99), Mark("crash", 3), Mark("churn", 0, 99), Mark("split", 5, 20)]
    lines = [Line("measured", x, x), Line("predicted", x, x, "predicted")]
    [axes] = chart_figure(Chart("", "", "", "x", "y", lines, marks)).axes
    assert len(axes.texts) == len(marks)
    assert_apart(axes.figure, [axes, axes.get_legend(), *axes.texts])


def test_a_narrow_log_axis_labels_all_its_ticks():
    line = Line("measured", np.arange(2), np.array([1.1, 2.4]))
    [axes] = chart_figure(Chart("", "", "", "x", "y", [line], log_y=True)).axes
    assert "1.4" in [label.get_text() for label in axes.get_yticklabels(minor=True)]


def test_the_moments_of_moving_nodes_share_one_scale(stored):
    moments = emulator.open(stored("contacts")).figure("network").axes[:4]
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in moments}) == 1


def test_a_sweeps_legends_hide_nothing(grid):
    one = {"links.latency": "1s"}
    figure = draw(grid, Curves(y="time_s"), Prevalence(kind="eigenvalues", where=one))
    assert_apart(figure, [*figure.axes, *(axes.get_legend() for axes in figure.axes)])


def test_legends_name_columns_in_words(grid):
    outlined = Map(y="links.latency", value="rounds", outline="measured.time_s", level=5)
    [name] = draw(grid, outlined).axes[0].get_legend().texts
    assert name.get_text() == "measured time (s) crosses 5"
    learnt = sweep(protocol={"kind": "model-averaging", "rounds": 2}, data={"name": "iris"})
    [axes] = draw(learnt, Curves(y=["measured.accuracy", "baselines.alone.accuracy"])).axes
    assert [name.get_text() for name in axes.get_legend().texts] == ["measured", "alone"]


def test_many_series_get_a_colour_bar_and_bandwidths_their_units():
    axes = {"links.bandwidth": ["1Mbps", "9Mbps"], "links.latency": [f"{n}ms" for n in range(13)]}
    figure = draw(sweep(axes, measure=False), Curves(y="time_s"))
    plot, bar = figure.axes
    assert_apart(figure, figure.axes)
    assert bar.get_ylabel() == "latency"
    assert [each.get_text() for each in bar.get_yticklabels()][::4] == ["0ms", "12ms"]
    assert plot.xaxis.get_major_formatter()(5e6) == "5 Mbps"


def test_predicted_dashes_stand_out_from_their_runs_line():
    x = np.arange(1.0, 9)
    lines = [Line("a", x, x, role, run=0) for role in ("measured", "predicted")]
    solid, dashes = chart_figure(Chart("", "", "", "x", "y", lines, log_y=True)).axes[0].lines
    assert dashes.get_zorder() > solid.get_zorder()
    assert dashes.get_linewidth() < solid.get_linewidth()
    assert dashes.get_color() != solid.get_color()


def test_a_range_from_zero_is_kept(grid):
    [axes] = draw(grid, Curves(y="time_s", y_range=(0, None))).axes
    assert axes.get_ylim()[0] == 0


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        (Curves(y="predicted.limited_by"), "limited_by holds text"),
        (Curves(y="rounds", marks="status"), "status holds text"),
        (Curves(y="rounds", y_scale="log", y_range=(0, 1)), "y_range must lie above 0"),
    ],
)
def test_what_a_panel_cannot_show_is_refused(grid, panel, message):
    with pytest.raises(emulator.InputError, match=message):
        draw(grid, panel)


def test_a_lone_prediction_shows():
    result = sweep({"network.p_out": [0, 0.2]}, measure=False)
    [axes] = draw(result, Curves(y="predicted.rounds")).axes
    assert axes.lines[0].get_marker() == "_"


def test_prevalence_leaves_out_communities_that_never_meet():
    result = sweep({"network.p_out": [0, 0.2, 0.4]}, measure=False)
    [axes] = draw(result, Prevalence(kind="eigenvalues")).axes
    assert axes.lines[0].get_xdata() == pytest.approx([0.7, 0.5])


def test_a_complete_graph_has_a_spectrum():
    [axes] = draw(sweep(network=generated("complete", 8)), Drawing(kind="spectrum")).axes
    x, y = axes.collections[0].get_paths()[0].vertices.T
    assert x[y.argmax()] == pytest.approx(8 / 7, abs=0.02)


def test_each_text_on_a_map_has_its_own_colour():
    cases = {"cases": {name: {"seed": seed} for seed, name in enumerate("abcdefgh")}}
    result = sweep({"case": cases, "network.p_out": [0.3]}, measure=False)
    mesh = draw(result, Map(y="network.p_out", value="case")).axes[0].collections[0]
    assert len({mesh.to_rgba(place) for place in range(8)}) == 8


def test_a_sweeps_files_ignore_the_users_style_and_stay_well_formed(tmp_path):
    axes = {"a": {"cases": {"\x1b$x^$": {}}}, "b": {"cases": {"\x07": {}, "_b": {"seed": 2}}}}
    scenario = two_communities().changed(SIM)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "#123456"}):
        emulator.sweep(scenario, axes, overrides={"formats": ["svg"]}, out=tmp_path, parallel=False)
    assert "#123456" not in (tmp_path / "figure.svg").read_text()
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")
