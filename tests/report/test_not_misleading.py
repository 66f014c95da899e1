"""Reports name the true causes and differences, and count only what they should."""

import networkx as nx
import pytest

import emulator
from emulator.report.answer import answer
from emulator.report.sweep import sweep_answer, table_of
from emulator.report.views.catalogue import views_of
from tests.support.scenarios import SIM, generated, simulated, two_communities


def test_a_sweep_averages_measured_and_predicted_over_the_same_seeds():
    scenario = two_communities(protocol__max_rounds=70).changed(SIM)
    result = emulator.sweep(scenario, repeats=8, parallel=False)
    [point], unconverged = result.summary["points"], len(result.problems)
    assert 0 < unconverged < 8
    assert point["measured.rounds"] == point["predicted.rounds"]
    headings, [cells] = table_of(result.summary, 1)
    assert (headings[-1], cells[-1].split()[0]) == ("not converged", str(unconverged))
    assert "theory agrees" in sweep_answer(result.summary)


def test_a_changed_input_file_is_named_in_a_comparison_and_stops_a_repeat(tmp_path):
    edges, runs = tmp_path / "edges.csv", [tmp_path / "before", tmp_path / "after"]
    scenario = {"network": {"kind": "file", "path": edges}, "runtime": {"backend": "sim"}}
    for folder, graph in zip(runs, [nx.cycle_graph(7), nx.wheel_graph(7)], strict=True):
        nx.write_edgelist(graph, edges, delimiter=",", data=False)
        emulator.run(scenario, folder, report=False)
    page = emulator.write_report(*runs, out=tmp_path / "both.html").read_text()
    assert all(text in page for text in ("content of edges.csv", "7 edges", "12 edges"))
    with pytest.raises(emulator.InputError, match=r"edges\.csv has changed since"):
        emulator.run(runs[0] / "scenario.yaml")
    for repeat in (
        runs[1] / "scenario.yaml",
        emulator.load(runs[0] / "scenario.yaml", {"inputs": {}}),
    ):
        assert emulator.run(repeat).graph.edges == 12


def test_long_values_are_shown_where_they_differ(tmp_path):
    for last in 35, 38:
        scenario = {"network": generated("cycle", 41), "runtime": {"backend": "sim"}}
        faults = [
            {
                "kind": "leave",
                "nodes": [*range(30), last],
                "at": "1 rounds",
                "until": "2 rounds",
            }
        ]
        emulator.run(scenario | {"faults": faults}, tmp_path / str(last), report=False)
    page = emulator.write_report(
        *sorted(tmp_path.iterdir()), out=tmp_path / "both.html"
    ).read_text()
    assert all(f"29, {last}]" in page for last in (35, 38))


def test_causes_are_named_by_what_removing_each_would_gain():
    blocks = {"kind": "sbm", "sizes": [50, 50], "p_in": 0.5, "p_out": 0.01}
    slow = simulated(network=blocks, links={"latency": "1ms", "bandwidth": "1kbps"})
    gains = slow.predicted["gains"]
    assert list(gains) == ["bandwidth", "communities", "latency"]
    assert gains["bandwidth"] == pytest.approx(64 / 65)
    assert "set by bandwidth (removing it would save 98.5% of the time) and by the few" in answer(
        slow.summary
    )


def test_every_fault_is_marked():
    pauses = [{"at": f"{at} rounds", "until": f"{at + 1} rounds"} for at in range(1, 40, 2)]
    result = simulated(faults=[{"kind": "leave", "nodes": [0], **each} for each in pauses])
    assert len(next(iter(views_of(result))).marks) == 20


def test_the_headline_counts_the_survivors():
    learning = {"protocol": {"kind": "model-averaging", "rounds": 5}, "data": {"name": "iris"}}
    result = simulated(**learning, faults=[{"kind": "crash", "fraction": "50%", "at": "1 rounds"}])
    assert answer(result.summary).startswith("The 6 survivors of 12 nodes reached")
