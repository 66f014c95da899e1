import copy
import csv
import json

import networkx as nx
import numpy as np
import pytest

import emulator
from tests.support.processes import gossip_emu

SCENARIO = """
network: {kind: file, path: edges.csv}
links: {latency: 20ms}
runtime: {backend: sim}
"""


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\n=1+1,[bold]\n[bold],c\nc,=1+1\nc,d\n")
    (tmp_path / "study.yaml").write_text(SCENARIO)
    return tmp_path / "study.yaml"


def test_run_shows_measured_beside_predicted_and_names_the_folder(scenario, tmp_path):
    done = gossip_emu("run", scenario, cwd=tmp_path)
    [folder] = (tmp_path / "runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text())
    rounds = summary["measured"]["rounds"]
    lines = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert ["measured", "predicted", "difference"] in lines
    assert ["rounds", str(rounds), str(rounds), "+0"] in lines
    assert "degree-weighted mean" in done.stdout
    assert folder.name in done.stdout
    with (folder / "series.csv").open() as file:
        series = list(csv.DictReader(file))
    assert len(series) == rounds + 1
    assert float(series[-1]["time_s"]) == summary["measured"]["time_s"]
    assert np.load(folder / "models.npy")[0].tolist() == summary["measured"]["value"]


def test_json_is_all_that_is_printed(scenario):
    predicted = gossip_emu("predict", scenario, "--json", "--set", "protocol.rounds=50")
    assert json.loads(predicted.stdout)["predicted"]["time_s"] == pytest.approx(1)
    inspected = json.loads(gossip_emu("inspect", scenario, "--json").stdout)
    assert (inspected["network"]["nodes"], inspected["network"]["edges"]) == (4, 4)
    assert "predicted" not in inspected


def test_exit_status(scenario, tmp_path):
    bad = gossip_emu("run", scenario, "--set", "links.latency=20", cwd=tmp_path)
    assert (bad.returncode, bad.stdout) == (2, "")
    assert "links.latency: 20 needs a unit" in bad.stderr
    assert not (tmp_path / "runs").exists()
    stopped = gossip_emu("run", scenario, "--set", "protocol.max_rounds=2", cwd=tmp_path)
    assert stopped.returncode == 1
    assert "after 2 rounds" in stopped.stderr


def test_an_existing_folder_is_never_overwritten(scenario, tmp_path):
    emulator.run(scenario, out=tmp_path / "out")
    before = (tmp_path / "out" / "summary.json").read_bytes()
    with pytest.raises(emulator.InputError, match="never overwritten"):
        emulator.run(scenario, out=tmp_path / "out")
    assert (tmp_path / "out" / "summary.json").read_bytes() == before


def test_the_stored_scenario_repeats_a_run_made_from_python(tmp_path):
    scenario = emulator.Scenario(
        network=nx.les_miserables_graph(),
        links={"preset": "wifi", "loss": "2%"},
        protocol={"initial": np.arange(154.0).reshape(77, 2)},
        runtime={"backend": "sim"},
    )
    first = emulator.run(scenario, out=tmp_path / "first")
    again = emulator.run(first.folder.rename(tmp_path / "moved") / "scenario.yaml")
    np.testing.assert_array_equal(again.models, first.models)
    assert again.measured["time_s"] == first.measured["time_s"]


def test_a_failed_runs_error_can_be_made_anew_as_process_pools_do(scenario, monkeypatch):
    def refuse(*_):
        raise emulator.RunError("no hosts")

    monkeypatch.setattr("emulator.coordinator.backends.Backends.execution", refuse)
    with pytest.raises(emulator.RunError) as failure:
        emulator.run(scenario)
    error = copy.copy(failure.value)
    assert (str(error), error.result.status) == ("no hosts", "failed")
