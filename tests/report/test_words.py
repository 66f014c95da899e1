import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import emulator
from emulator.report.answer import answer
from emulator.report.facts import outcome, setup
from emulator.report.sweep import headline_quantities, sweep_answer
from emulator.report.terminal.summary import print_summary
from emulator.report.terminal.sweep import print_sweep
from emulator.report.terminal.testbed import print_measurements
from emulator.results import wording
from emulator.testbed.measurements import Measurements
from tests.report.studies import CHANGES
from tests.support.scenarios import SIM, simulated, two_communities

ESCAPE = "\x1b[2J[bold]"
SHOWN = r"\x1b[2J[bold]"


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (wording.number, 9999.6, "10,000"),
        (wording.size, 999_999, "1 MB"),
        (wording.duration, 0.99999, "1 s"),
        (wording.duration, 2081, "2,081 s"),
        (wording.share, 95.39, "9,539%"),
        (wording.bits, 1, "1 bit"),
    ],
)
def test_numbers_read_well_at_the_edges_of_their_units(write, value, text):
    assert write(value) == text


@given(st.floats(1e-3, 1e14), st.integers(2, 8))
def test_a_number_keeps_its_digits_without_an_exponent(value, digits):
    text = wording.number(value, digits)
    assert "e" not in text
    assert math.isclose(float(text.replace(",", "")), value, rel_tol=0.51 * 10 ** (1 - digits))


def rows(summary):
    return {row.quantity: row for row in outcome(summary)}


def test_an_error_is_compared_with_theory_only_above_rounding():
    early, late = (rows(simulated(protocol__rounds=count).summary) for count in (5, 500))
    assert early["remaining error"].difference == "+0.00%"
    assert late["remaining error"].difference == ""


def test_learning_without_link_times_has_a_disagreement_and_no_time(stored):
    shown = rows(emulator.open(stored("averaging")).summary)
    assert list(shown) == ["accuracy", "balanced accuracy", "loss", "rounds", "disagreement"]


def test_the_ensembles_warnings_are_sentences():
    summary = emulator.predict(two_communities(network__sizes=[10, 12]))
    assert len(warnings := summary["ensemble"]["warnings"]) > 1
    assert dict(setup(summary))["Caution"] == " ".join(warnings)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("floating", ["availability", "stored", "staleness_s"]),
        ("averaging", ["accuracy", "rounds"]),
        ("contacts", ["time_s"]),
    ],
)
def test_a_sweep_leads_with_what_its_study_finds_and_not_with_what_was_set(kind, keys):
    result = emulator.sweep(two_communities().changed(SIM | CHANGES[kind]), parallel=False)
    assert [each.key for each in headline_quantities(result.summary)] == keys


@pytest.mark.parametrize(
    ("pairs", "says"),
    [
        ([(4, 4), (8, 8)], "from 4 to 8; theory agrees at every point."),
        ([(4, 4), (8, None)], "theory agrees at the 1 point with both figures."),
        ([(4, 4), (0, 8), (5, 4)], "theory is typically 25% off, and 100% at worst."),
    ],
)
def test_a_sweep_claims_agreement_only_where_it_found_some(pairs, says):
    columns = "measured.rounds", "predicted.rounds"
    points = [
        {name: {"mean": mean} for name, mean in zip(columns, pair, strict=True) if mean is not None}
        for pair in pairs
    ]
    summary = {"runs": {"done": 2, "planned": 2}, "axes": {}, "problems": [], "points": points}
    assert sweep_answer(summary).endswith(says)


@pytest.mark.parametrize(
    ("kind", "ran", "predicted"),
    [
        ("consensus", "12 nodes agreed after", "that 12 nodes agree after"),
        ("averaging", "12 nodes reached", "that training 12 nodes takes 5 rounds."),
        ("floating", "A model was available to", "that a model is available to"),
    ],
)
def test_the_terminal_leads_with_the_answer(stored, capsys, kind, ran, predicted):
    print_summary(emulator.open(stored(kind)).summary)
    printed = capsys.readouterr().out
    assert printed.startswith(ran)
    assert printed.index("difference") < printed.index("Network")
    print_summary(emulator.predict(two_communities().changed(CHANGES[kind])))
    assert capsys.readouterr().out.startswith(f"Theory predicts {predicted}")


@pytest.mark.parametrize(("target", "says"), [(0.5, "50% took"), (1, "100% was not reached.")])
def test_the_answer_tells_of_a_target(target, says):
    scenario = two_communities().changed(SIM | CHANGES["averaging"] | {"evaluate.target": target})
    assert f"The target of {says}" in answer(emulator.run(scenario).summary)


def test_users_text_reaches_the_terminal_as_text(tmp_path, capsys):
    print_summary(simulated().summary, tmp_path / ESCAPE)
    axes = {ESCAPE: {"cases": {ESCAPE: {}}}}
    scenario, bare = two_communities().changed(SIM), {"formats": []}
    print_sweep(emulator.sweep(scenario, axes, overrides=bare, out=tmp_path / ESCAPE))
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert printed.count(SHOWN) == 4


def test_a_testbeds_check_is_printed_with_units(capsys):
    device = {"version": "1", "architecture": ESCAPE, "python": "3.11", "clock_error_s": 0.5}
    device |= {"step_s": 2e-5, "per_value_s": 0, "message_s": 0.001, "uplink_bps": None}
    link = {"sender": "a", "receiver": "b", "round_trip_s": 0.007, "round_trip_deviation_s": 0}
    links = [link | {"rate_bps": 7.7e7}]
    print_measurements(Measurements(date="", devices={"a": device}, links=links, medium_bps=4e7))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert f"a 1 {SHOWN} 3.11 +0.50 s 20 µs 1 ms" in lines
    assert "a b 7 ms 77 Mbps" in lines
    assert lines[-1] == "All devices share 40 Mbps."
