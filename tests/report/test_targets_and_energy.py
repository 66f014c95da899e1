"""Reports show the target and each node's energy, and explain only what they show."""

import pytest

import emulator
from emulator.report.figures.sweep import sweep_figures
from emulator.report.figures.views import chart_figure
from emulator.report.sweep import sweep_answer
from emulator.report.target import soonest
from emulator.report.terminal.sweep import print_sweep
from emulator.report.views.catalogue import views_of, views_together
from emulator.report.views.scene import scene_of
from emulator.report.views.shades import DARKEST
from emulator.results.wording import joules
from tests.report.studies import text_of
from tests.support.scenarios import generated, simulated

TRAINING = {
    "network": generated("cycle_graph", 4),
    "protocol": {"kind": "model-averaging", "rounds": 20},
    "data": {"name": "iris"},
    "evaluate": {"target": "60%", "baselines": True},
    "runtime": {"backend": "sim"},
}
LINKS = {"slow": {"links": {"latency": "20ms"}}, "fast": {"links": {"latency": "10ms"}}}


def keys(axes):
    return [text.get_text() for text in axes.get_legend().texts]


def targets(axes):
    return sum(list(line.get_ydata()) == [0.6, 0.6] for line in axes.lines)


def test_nodes_are_coloured_by_their_joules(tmp_path):
    radios = {"network": generated("path_graph", 5), "links": {"preset": "802.15.4"}}
    emulator.run(radios | {"energy": {}, "runtime": {"backend": "sim"}}, tmp_path, report=False)
    result = emulator.open(tmp_path)
    spent, shading = result.tables["energy"]["energy_j"], scene_of(result).shadings[-1]
    assert (shading.label, shading.readings) == ("Energy", list(map(joules, spent)))
    assert (shading.low, shading.high) == (joules(spent.min()), joules(spent.max()))
    assert shading.levels[-1, [spent.argmin(), spent.argmax()]].tolist() == [0, DARKEST]
    assert "Energy" not in [each.label for each in scene_of(simulated()).shadings]


def test_a_run_and_a_comparison_show_the_target(tmp_path):
    runs = {
        name: emulator.run(TRAINING | LINKS[name], tmp_path / name, report=False) for name in LINKS
    }
    for views in views_of(runs["slow"], network=False), views_together(runs):
        [axes] = chart_figure(next(view for view in views if view.name == "accuracy")).axes
        assert (targets(axes), keys(axes)[-1]) == (1, "target 60%")
    page = emulator.write_report(*(tmp_path / name for name in runs), out=tmp_path / "both.html")
    headline = text_of(page.read_text(), "h1")
    assert headline.startswith("Of 2 runs, fast reached the target of 60% soonest")


@pytest.mark.parametrize(
    ("rounds", "says"),
    [
        ((9, 5, 5), "b and c reached the target of 60% soonest: 5 rounds, against 9 rounds for a."),
        ((9, 0, None), "0 rounds, against 9 rounds for a. It was not reached by c."),
        ((None, 5, None), "only b reached the target of 60%, after 5 rounds."),
        ((5, 5, 5), "each reached the target of 60% after 5 rounds."),
        ((None, None, None), "none reached the target of 60%."),
    ],
)
def test_ties_and_misses_are_named(rounds, says):
    runs = {
        name: {"target_accuracy": 0.6, "rounds_to_target": each}
        for name, each in zip("abc", rounds, strict=True)
    }
    assert soonest(runs, "run").endswith(says)
    assert not soonest(runs | {"d": {"target_accuracy": 0.5, "rounds_to_target": 1}}, "run")


def test_a_comparison_has_one_key_for_predictions(stored):
    runs = {kind: emulator.open(stored(kind)) for kind in ("consensus", "pairwise")}
    [axes] = chart_figure(next(iter(views_together(runs)))).axes
    assert keys(axes) == [*runs, "predicted"]


def test_a_sweep_of_one_seed_shows_the_target_and_nothing_idle(tmp_path, capsys):
    options = {"out": tmp_path, "parallel": False, "overrides": {"formats": ["svg"]}}
    result = emulator.sweep(TRAINING, {"setup": {"cases": LINKS}}, repeats=1, **options)
    figures = dict(sweep_figures(result))
    assert {(targets(axes), keys(axes)[-1]) for axes in figures["learning"].axes} == {
        (1, "target 60%")
    }
    labels = [axes.get_ylabel() for axes in figures["figure"].axes]
    assert "accuracy" in labels
    assert "rounds" not in labels
    page = (tmp_path / "report.html").read_text()
    assert text_of(page, "h1").startswith("Of 2 points, fast reached the target of 60% soonest")
    assert text_of(page, "h3") == "Results at each point"
    assert "<h3>Learning curves</h3>" in page
    print_sweep(result)
    assert "±" not in page + capsys.readouterr().out


def test_a_point_that_only_some_seeds_brought_to_the_target_does_not_win():
    summary = emulator.sweep(
        TRAINING, {"setup": {"cases": LINKS}}, repeats=2, parallel=False
    ).summary
    for key in "measured.rounds_to_target", "measured.time_to_target_s":
        summary["points"][1][key]["runs"] = 1
    assert "only slow reached the target of 60% in every run" in sweep_answer(summary)
