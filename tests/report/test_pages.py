import json
import shutil
import sys

import matplotlib
import numpy as np
import pytest
from typer.testing import CliRunner

import emulator
from emulator.cli.main import app
from tests.report.studies import FORMAT_1, FORMULA, MARKUP, figures_of, text_of
from tests.support.scenarios import SIM, two_communities

ERRORS = ["error-rounds", "error-seconds", "spectrum"]
SCORES = ["accuracy-bytes", "balanced-accuracy", "loss"]
APART = ["disagreement-rounds", "disagreement-seconds"]


@pytest.fixture
def copy(tmp_path):
    return lambda folder, name="moved": shutil.copytree(folder, tmp_path / name)


@pytest.mark.parametrize(
    ("kind", "says", "figures"),
    [
        ("consensus", "12 nodes agreed after", ERRORS),
        ("pairwise", "; theory predicts", ERRORS),
        (
            "gadget",
            "accuracy (centralized:",
            ["accuracy", "accuracy-seconds", *SCORES, "objective", *APART, "spectrum"],
        ),
        ("averaging", "in 5 rounds.", ["accuracy", *SCORES, APART[0], "spectrum"]),
        ("floating", "A model was available to", ["availability", "stored", "staleness", "spread"]),
        ("contacts", "20 nodes agreed after", ["error-seconds"]),
        ("faults", "The 11 survivors of 12 nodes agreed", ERRORS),
        ("unconverged", "had not agreed after 5 rounds", ["error-rounds", "spectrum"]),
        ("diverged", "had not agreed after 16 rounds", ["error-rounds", "spectrum"]),
        ("interrupted", "was interrupted after", ["error-rounds", "spectrum"]),
        ("failed", "The run of 9 nodes failed after", ["error-rounds", "spectrum"]),
    ],
)
def test_every_kind_of_run_leaves_a_page_with_its_answer_and_views(stored, kind, says, figures):
    page = (stored(kind) / "report.html").read_text()
    assert says in text_of(page, "h1")
    assert figures_of(page) == figures
    assert '<figure class="scene">' in page
    assert "left out" not in page


def test_a_run_of_the_first_release_opens_and_shows_its_pace(copy):
    result = emulator.open(FORMAT_1)
    assert (result.status, result.measured["rounds"]) == ("converged", 40)
    assert result.models.shape == (result.graph.nodes, 2) == (12, 2)
    assert result.tables["series"]["error"][-1] == result.measured["error"]
    page = emulator.write_report(copy(FORMAT_1)).read_text()
    assert text_of(page, "h1") == (
        "12 nodes agreed after 40 rounds and 1.601 s; theory predicts 40 rounds and 1.601 s."
        " The pace was set by the few links between communities."
    )
    assert figures_of(page) == [*ERRORS, "traffic", "lag"]
    assert "The 2 hosts kept speed 1." in page


@pytest.mark.parametrize("kind", ["faults", "contacts"])
def test_a_moved_folder_gives_the_page_that_the_run_wrote(stored, copy, kind):
    moved = copy(stored(kind), kind)
    (moved / "report.html").unlink()
    assert emulator.write_report(moved).read_text() == (stored(kind) / "report.html").read_text()


def test_a_folder_opens_without_the_files_that_it_was_made_from(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("a,b\nb,c\nc,a\nc,d\n")
    scenario = {"network": {"kind": "file", "path": edges}, "runtime": {"backend": "sim"}}
    ran = emulator.run(scenario, tmp_path / "out", report=False)
    edges.unlink()
    opened = emulator.open(tmp_path / "out")
    assert opened.summary == ran.summary
    assert list(opened.graph.names) == list(ran.graph.names)
    np.testing.assert_equal([opened.tables, opened.samples], [ran.tables, ran.samples])
    assert "spectrum" in figures_of(emulator.write_report(tmp_path / "out").read_text())


def test_damaged_and_missing_files_are_left_out(copy):
    folder = copy(FORMAT_1)
    for name in ("samples.npz", "models.npy", "network/facts.json"):
        (folder / name).write_bytes((folder / name).read_bytes()[:50])
    (folder / "scenario.yaml").unlink()
    page = emulator.write_report(folder).read_text()
    assert all(f"{name} is damaged" in page for name in ("samples.npz", "models.npy", "network"))
    assert "error-rounds" in figures_of(page)


def test_a_run_that_was_killed_before_its_first_round_has_a_page(tmp_path, monkeypatch):
    monkeypatch.setattr("emulator.coordinator.running.save_input", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        emulator.run(two_communities().changed(SIM), tmp_path)
    page = emulator.write_report(tmp_path).read_text()
    assert "breaks off before its first round; theory predicts" in text_of(page, "h1")
    assert "left out" not in page


@pytest.mark.parametrize(
    ("summary", "message"),
    [
        ('{"format": 2}', "format 2 by a later gossip-emu"),
        ('{"format": 1, "sta', "line 1: damaged"),
        ("[]", "is not the summary of a run"),
        ('{"format": 1, "status": "converged"}', "is not the summary of a run"),
        (None, "holds no summary.json"),
    ],
)
def test_what_is_no_run_of_this_release_is_refused(tmp_path, summary, message):
    if summary:
        (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(emulator.InputError, match=message):
        emulator.open(tmp_path)


def test_a_report_that_fails_costs_no_run(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("emulator.report.page.runs.run_page", lambda *_: 1 / 0)
    assert emulator.run(two_communities().changed(SIM), tmp_path).status == "converged"
    assert emulator.open(tmp_path).status == "converged"
    assert "report.html was not written" in caplog.text


def test_runs_are_compared_and_their_names_stay_text(stored, copy, tmp_path):
    name = "_$x^$ <i>&"
    folders = copy(stored("faults")), copy(stored("consensus"), name)
    page = emulator.write_report(*folders, out=tmp_path / "both.html").read_text()
    assert text_of(page, "h1").startswith(f"Of 2 runs, {name} agreed soonest")
    assert "_$x^$ &lt;i&gt;&amp;</text>" in page
    assert "<i>" not in page
    assert "faults.1.kind" in page
    assert "links.latency" not in page


def test_users_names_and_errors_stay_text(stored):
    page = (stored("names") / "report.html").read_text()
    assert "<img" not in page
    scene = json.loads(page.split('<script type="application/json">')[1].split("</script>")[0])
    assert {MARKUP, FORMULA} == set(scene["communityNames"]) < set(scene["names"])
    assert "&lt;b&gt;no luck" in (stored("failed") / "report.html").read_text()


@pytest.mark.slow
def test_figures_export_in_three_formats_whatever_the_users_style(stored, tmp_path):
    arguments = [stored("consensus"), "--out", tmp_path / "page.html", "--figures", tmp_path]
    with matplotlib.rc_context({"text.usetex": True}):
        done = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0
    for name in [*ERRORS, "network"]:
        for suffix, opening in ("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG"):
            assert (tmp_path / f"{name}.{suffix}").read_bytes().startswith(opening)
        assert b"/Type3" not in (tmp_path / f"{name}.pdf").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "pdf"], "no effect without --figures"),
        (["--figures", "x", "--format", "eps"], "no format 'eps'"),
        (["--out", "summary.json"], "ends in .html"),
        ([str(FORMAT_1)], "named twice"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(emulator.InputError, match=message):
        CliRunner().invoke(app, ["report", str(FORMAT_1), *arguments], catch_exceptions=False)


def test_a_result_shows_itself_and_gives_data_frames(monkeypatch):
    result = emulator.run(two_communities().changed(SIM))
    shown = result._repr_html_()
    assert text_of(shown, "strong").startswith(f"12 nodes agreed after {result.measured['rounds']}")
    assert shown.count("<table") == shown.count("<svg") == 1
    assert result.frame()["round"].iloc[-1] == result.measured["rounds"]
    assert result.frame("models").loc[0, 0] == result.measured["value"][0]
    with pytest.raises(emulator.InputError, match="it has series, prediction, models"):
        result.frame("learning")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        result.frame()


def test_a_sweep_has_a_page_and_a_data_frame(tmp_path, copy):
    axes = {"links.latency": ["10ms", "20ms"]}
    result = emulator.sweep(two_communities().changed(SIM), axes, out=tmp_path / "sweep")
    page = (tmp_path / "sweep" / "report.html").read_text()
    assert text_of(page, "h1").startswith("In 2 runs over links.latency, the measured time ranged")
    assert page.count("data:image/svg+xml") == 2  # The panels of time and of rounds.
    assert ">10 ms</td>" in page
    assert "gossip-emu&nbsp;" in page
    assert emulator.write_report(copy(tmp_path / "sweep", "elsewhere/sweep")).read_text() == page
    assert result.frame()["links.latency"].tolist() == [0.01, 0.02]
    assert "<svg" in result._repr_html_()


@pytest.mark.slow
def test_ten_thousand_nodes_stay_far_below_ten_megabytes(tmp_path):
    network = {"kind": "sbm", "sizes": [4000, 6000], "p_in": 0.005, "p_out": 0.0005}
    emulator.run(two_communities(network=network).changed(SIM), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 3e6
    assert "spectrum" in figures_of((tmp_path / "report.html").read_text())
