import networkx as nx
import pytest

import emulator
from emulator.errors import InputError
from emulator.report.answer import answer
from emulator.report.facts import outcome, setup

POWERS = {"transmit": "100W", "receive": "10W", "idle": "1W"}
SIM = {"runtime": {"backend": "sim"}}


def star(links, out=None, **sections):
    """Each message takes 8 s, and each round ends with a pause of 100 s."""
    sections = {"network": nx.star_graph(3), "protocol": {"rounds": 2}, "energy": POWERS} | sections
    links = {"bandwidth": "1B/s", "latency": "100s"} | links
    return emulator.run(sections | SIM | {"links": links}, out)


@pytest.mark.parametrize(
    ("medium", "length", "hub", "leaf"),
    [
        ("separate", 108, (24, 24), (8, 8)),
        ("ad-hoc", 148, (24, 24), (8, 40)),
        ("access-point", 196, (24, 72), (8, 88)),
        ("slotted", 132, (8, 24), (8, 8)),
    ],
)
def test_energy_is_each_states_time_times_its_power(medium, length, hub, leaf):
    result = star({"medium": medium})
    expected = [2 * (length + 99 * sends + 9 * hears) for sends, hears in (hub, leaf, leaf, leaf)]
    assert result.tables["energy"]["energy_j"] == pytest.approx(expected)
    assert result.measured["energy_j"] == pytest.approx(sum(expected))
    assert result.predicted["energy_j"] == pytest.approx(sum(expected))


def test_the_hungriest_node_is_named_and_stored_with_its_batterys_life(tmp_path):
    star({"medium": "ad-hoc"}, tmp_path, energy=POWERS | {"battery": "1000Wh"})
    stored, each_round = emulator.open(tmp_path), 148 + 99 * 24 + 9 * 24
    assert stored.measured["battery_life_s"] == pytest.approx(3.6e6 / (each_round / 148))
    assert stored.tables["energy"]["transmit_s"] == pytest.approx([48, 16, 16, 16])
    assert "2.25 days without a pause, or 657 such runs" in answer(stored.summary)
    assert "node 0 used the most" in dict(setup(stored.summary))["Radios"]
    assert outcome(stored.summary)[-1].measured == "2.25 days"


@pytest.mark.parametrize("names", [[1, 2, 3, 4], ["hub", "=door", "7", "desk"]])
def test_the_table_of_energy_calls_nodes_by_their_names(tmp_path, names):
    result = star({"medium": "ad-hoc"}, tmp_path, network=nx.star_graph(names))
    table = emulator.open(tmp_path).tables["energy"]
    assert table["node"].tolist() == names
    assert table["node"][table["energy_j"].argmax()] == result.measured["hungriest_node"]


def test_on_a_schedule_a_node_wakes_only_for_the_links_of_the_round():
    result = star({"medium": "slotted"}, network={"kind": "redrawn", "nodes": 12, "degree": 2})
    assert result.tables["energy"]["receive_s"] == pytest.approx([2 * 2 * 8] * 12)
    assert result.predicted["energy_j"] == pytest.approx(result.measured["energy_j"])


def test_a_crash_switches_the_radio_off():
    result = star({}, faults=[{"kind": "crash", "nodes": [1], "at": "0s"}])
    assert result.tables["energy"]["energy_j"][1] == 0


def test_acknowledgements_and_repeated_frames_count():
    def sending(**links):
        sections = {"network": nx.path_graph(2), "protocol": {"rounds": 2000}} | SIM
        result = emulator.run(sections | {"links": {"preset": "802.15.4", **links}})
        return result.tables["energy"]["transmit_s"].mean() / 2000

    frame, acknowledgement = (8 + 17) * 32e-6, 352e-6
    assert frame + acknowledgement < sending() < 1.2 * frame + acknowledgement
    assert sending(loss=0.5) == pytest.approx(2 * sending(), rel=0.05)


def test_contacts_count_what_they_carry():
    network = {"kind": "mobility", "nodes": 8, "side": "20m"}
    sections = {"network": network, "protocol": {"kind": "pairwise", "rounds": 20}} | SIM
    result = emulator.run(sections | {"links": {"bandwidth": "1kB/s"}, "energy": POWERS})
    sent = result.summary["traffic"]["bytes"] / 1000
    assert result.tables["energy"]["transmit_s"].sum() == pytest.approx(sent)


@pytest.mark.parametrize(
    ("links", "energy", "message"),
    [
        ({}, {"battery": "1Wh"}, "energy.transmit: is missing"),
        ({"bandwidth": None}, POWERS, "how long a radio sends"),
        ({}, POWERS | {"battery": "2500mAh"}, "leaves the voltage open"),
    ],
)
def test_energy_that_cannot_be_counted_is_refused(links, energy, message):
    with pytest.raises(InputError, match=message):
        star(links, energy=energy)
