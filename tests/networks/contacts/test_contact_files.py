import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulator import inspect
from emulator.errors import InputError
from emulator.networks.contacts.build import build_contacts
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.traces import write_trace
from emulator.scenario.contacts import MobilityNetwork, MovementNetwork, TraceNetwork


def rows(plan):
    columns = zip(plan.first, plan.second, plan.start, plan.end, strict=True)
    return [(plan.names[one], plan.names[other], start, end) for one, other, start, end in columns]


@pytest.fixture
def read(tmp_path):
    def read(section, text, **settings):
        path = tmp_path / "input.txt.gz"
        path.write_bytes(gzip.compress(text.encode()))
        return build_contacts(section(path=path, **settings), 0)

    return read


@pytest.mark.parametrize(
    ("name", "labels", "counts"),
    [
        ("hospital_lyon_contacts.dat.gz", None, (75, 14_037, 1139, 4)),
        ("primaryschool.csv.gz", "primaryschool_metadata.txt", (242, 77_521, 8317, 11)),
        ("workplace_InVS_tij.dat.zip", "workplace_InVS_metadata.txt", (92, 4592, 755, 5)),
        ("default_scenario_ConnectivityONEReport.txt", None, (126, 2858, 2057, 0)),
    ],
)
def test_public_traces(public_data, name, labels, counts):
    folder = public_data / "contacts"
    plan = build_contacts(TraceNetwork(path=folder / name, labels=labels and folder / labels), 0)
    assert (plan.nodes, plan.contacts, plan.graph.edges, len(plan.community_names)) == counts


def test_public_movement_files(public_data):
    bonnmotion, ns2, one = (
        build_contacts(MovementNetwork(path=public_data / "mobility" / name, range="80m"), 0)
        for name in ("rwp_10.movements.gz", "rwp_10.ns_movements", "pons_movements.one")
    )
    assert (bonnmotion.nodes, ns2.nodes, one.nodes, one.duration) == (10, 10, 17, 3600)
    assert bonnmotion.contacts > 10
    assert np.array(rows(ns2)) == pytest.approx(np.array(rows(bonnmotion)), abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "120 7 30\n140 30 7\n160 30 512\n200 7 30\n",
        "120\t7\t30\tA\tB\n140\t30\t7\tB\tA\n160\t30\t512\tB\tB\n200\t7\t30\tA\tB\n",
        "120 7 30 1 2\n140 30 7 2 1\n160 30 512 2 2\n200 7 30 1 2\n",
        ",contact_time,day,id1,id2\n0,120,1,7,30\n1,140,1,30,7\n2,160,1,30,512\n3,200,1,7,30\n",
        "start_time,i,j,Ci,Cj\n120,7,30,1,2\n140,30,7,2,1\n160,30,512,2,2\n200,7,30,1,2\n",
        "Ward 3\n\nSource;Target;Time\n7;30;120\n30;7;140\n30;512;160\n7;30;200\n",
        "0 CONN 7 30 up\n9 CONN 30 7 up\n20 C M1 7 30 500\n40 CONN 7 30 down\n"
        "40 CONN 30 512 UP wifi\n60 CONN 512 30 down\n70 CONN 7 512 down\n80 CONN 7 30 up\n"
        "100 CONN 30 512 down\n",
        "7 30 100 130 1 0\n7 30 180 200 2 50\n30 7 110 140 1 0\n512 30 140 160 1 0\n",
        "7 30 0 40\n30 512 40 60\n7 30 80 100\n",
        "Start (s),End (s),Node A,Node B\n80,100,7,30\n0,40,7,30\n40,60,30,512\n",
        "time,state,i,j\n0,up,7,30\n40,down,7,30\n40,up,30,512\n60,down,30,512\n80,up,7,30\n"
        "100,down,7,30\n",
        "begin [min],length_s,duration_ms,from,to\n0,1,40000,7,30\n"
        f"{2 / 3},1,20000,30,512\n{4 / 3},1,20000,7,30\n",
        "start,end,a,b\n2024-01-01T00:00:00Z,2024-01-01T01:00:40+01:00,7,30\n"
        "2024-01-01 00:00:40,2024-01-01 00:01:00,30,512\n"
        "2024-01-01 00:01:20,2024-01-01 00:01:40,7,30\n",
        "% sym positive\n% 4 3 3\n7 30 1 20\n7 30 1 40\n30 512 1 60\n7 30 2 100\n",
        "# time,user_a,user_b\n20,7,30\n40,7,30\n40,512,-1\n60,30,512\n80,7,-2\n100,7,30\n",
        "1.0E7 CONN 7 30 up a\n1.000001E7 CONN 7 30 up b\n1.000002E7 CONN 7 30 down a\n"
        "1.000002E7 C M1 7 30 5\n10000040 CONN 7 30 down b\n10000040 CONN 30 512 up a\n"
        "10000060 CONN 30 512 down a\n10000080 CONN 7 30 up a\n10000100 CONN 7 30 down a\n",
        "i,j,t,duration\n7,30,0,40\n30,512,40,20\n7,30,80,20\n",
    ],
)
def test_every_trace_format_gives_the_same_contacts(read, text):
    plan = read(TraceNetwork, text)
    assert rows(plan) == [(7, 30, 0, 40), (30, 512, 40, 60), (7, 30, 80, 100)]
    assert plan.duration == 100


def test_single_sightings_are_kept_and_noted(read):
    plan = read(TraceNetwork, "1 2 5 5 1 0\n2 1 9 12 1 0\n")
    assert rows(plan) == [(1, 2, 0, 0), (1, 2, 4, 7)]
    assert "length zero" in plan.notes[-1]


def test_resolution_sets_how_long_a_row_lasts(read):
    plan = read(TraceNetwork, "1 bo al\n2 bo al\n4 al bo\n", resolution="1s")
    assert rows(plan) == [("bo", "al", 0, 2), ("bo", "al", 3, 4)]


def test_labels_replace_the_traces_own_groups(read, tmp_path):
    text = "20 1 2 MED NUR\n40 3 1 NUR MED\n"
    own = read(TraceNetwork, text)
    assert [own.community_names[each] for each in own.communities] == ["MED", "NUR", "NUR"]
    (tmp_path / "labels.txt").write_text("3 east\n2 west\n1 east\n")
    given = read(TraceNetwork, text, labels=tmp_path / "labels.txt").graph
    assert [given.community_names[each] for each in given.communities] == ["east", "west", "east"]


@pytest.mark.parametrize(
    "text",
    [
        "0 0 0 10 0 0 30 20 0\n0 15 3\n",
        "100 130 0 20 0 3\n100 a 0 0\n100 b 15 3\n110 a 0 0\n130 a 20 0\n",
        "id,x,y,time\n4,20,0,30\n4,0,0,10\n9,15,3,0\n9,15,3,30\n",
        "time,id,x,y,z\n30,4,20,0,\n10,4,0,0,\n0,9,15,3,\n30,9,15,3,\n",
        "node,t_ms,y (cm),x (m)\n4,30000,0,20\n4,10000,0,0\n9,0,300,15\n9,30000,300,15\n",
        "timestep_time;vehicle_id;vehicle_speed;vehicle_x;vehicle_y\n0;b;0;15;3\n5;;;;\n"
        "10;a;1;0;0\n30;a;1;20;0\n30;b;0;15;3\n",
        "time id x y\n2021-01-31 23:59:50 b 15 3\n2021-02-01 00:00:00 a 0 0\n"
        "2021-02-01 00:00:20 a 20 0\n2021-02-01 00:00:20 b 15 3\n",
        "# two nodes\nset god_ [God instance]\n"
        "$node_(0) set X_ 0\n$node_(0) set Y_ 0\n$node_(0) set Z_ 0\n"
        "$node_(1) set X_ 15\n$node_(1) set Y_ 3\n$god_ set-dist 0 1 2\n"
        '$ns_ at 10 "$node_(0) setdest 900 0 1"\n$ns_ at 12 "$god_ set-dist 0 1 1"\n'
        '$ns_ at 25 "$node_(0) setdest 20 0 1"\n',
    ],
)
def test_every_movement_format_gives_the_same_contacts(read, text):
    plan = read(MovementNetwork, text)
    assert [*plan.start, *plan.end, plan.duration] == pytest.approx([21, 29, 30])


@pytest.mark.parametrize(
    ("section", "text", "settings", "message"),
    [
        (TraceNetwork, "1 2\n2 3\n", {}, "line 1: .* needs two nodes and a time"),
        (TraceNetwork, "1 2 100\n2 3 120\n3 1 500\n", {}, "Set network.resolution"),
        (TraceNetwork, "0 15 1 2\n20 31 1 3\n", {}, "may or may not be"),
        (TraceNetwork, "1 2 0 9\n1 3 8 7\n", {}, "line 2: the contact ends"),
        (TraceNetwork, "1 2 0 9\n", {"resolution": "5s"}, "network.resolution"),
        (TraceNetwork, "20 1 2\n", {"format": "one"}, "not one"),
        (TraceNetwork, "20 1 1\n40 2 2\n", {}, "no contact"),
        (TraceNetwork, "t i j\n1700000000000 1 2\n", {}, "line 2: .* seconds"),
        (TraceNetwork, "0 CONN 1 2 up\n3 CONN 1 2 dwon\n", {}, "line 2: expected an event"),
        (MovementNetwork, "0 1 1 5 2 2\n0 1 1 5 2\n0 3 3 5 2 2\n", {}, "line 2: expected"),
        (MovementNetwork, "0 1 1 5 2 2\n7 1 1 5 2 2\n", {}, "line 2: time runs backwards"),
        (TraceNetwork, "start,finish,i,j\n0,40,1,2\n20,80,2,3\n", {}, "a start, but no end"),
        (TraceNetwork, "t,i,j\n20,1,2\n40,NA,2\n", {}, "line 3: .* holds 'NA'"),
        (MovementNetwork, "t id x y z\n0 1 0 0 0\n5 2 1 1 90\n", {}, "three dimensions"),
        (TraceNetwork, "when,p,q\n20,1,2\n", {}, r"header \(when, p, q\).*network.columns"),
        (TraceNetwork, "t,lasts,i,j\n20,5,1,2\n", {}, "a column that could be one"),
        (TraceNetwork, "0,1,2\n20,5,6\n40,6,7\n", {}, "the header that pandas gives"),
        (TraceNetwork, "# when,p,q\n20,1,2\n", {}, r"header \(when, p, q\)"),
        (TraceNetwork, "1 2 1 500\n2 3 1 700\n1 3 1 900\n", {}, "may or may not be"),
        (TraceNetwork, "t,i,j\n01/02/2024,1,2\n", {}, "line 2: .* a date like 2024-03-01"),
        (TraceNetwork, "t,i,j\n45352.37569,1,2\n", {}, r"spreadsheet's date.*{time: t \(d\)}"),
        (TraceNetwork, "t,i,j\n1700000000000,1,2\n", {}, r"too large.*{time: t \(ms\)}"),
        (TraceNetwork, "start_h,end,i,j\n0,2,1,2\n", {}, r"no unit, but start is in h.*end \(h\)"),
        (TraceNetwork, "t (weeks),i,j\n1,1,2\n", {}, "'weeks' is not a unit of duration"),
        (TraceNetwork, "t;i;j\n1.020;1;2\n1.040;1;2\n", {}, "could be 1.020 or 1020"),
        (MovementNetwork, "node,step,y,x\n4,30,0,20\n", {}, r"{time: \?, id: node, x: x, y: y}"),
        (MovementNetwork, "1 0 0 0\n1 30 50 0\n2 0 9 9\n", {}, "with a time or with an id"),
        (MovementNetwork, "1,2020-01-01 10:00,9.1,45.2\n", {}, "degrees.*ISO date"),
        (MovementNetwork, "t,id,x,y\n0,1,9.1,45.2\n5,2,9.2,45.3\n", {}, "metres or degrees"),
        (MovementNetwork, '<?xml version="1.0"?>\n<routes/>', {}, "use that of --fcd-output"),
        (MovementNetwork, "#3D\n0 1 1 1\n0 2 2 2\n", {}, "three dimensions"),
        (MovementNetwork, "0 1 1\n0 2 2\n", {}, "covers no time"),
        (MovementNetwork, "0 1 1 5 2 2\n", {}, "between 2 and"),
        (MovementNetwork, "$node_(0) set X_ [expr 1 + 1]\n", {}, "line 1: expected"),
        (MovementNetwork, "$node_(0) set X_ 1\n", {}, "node 0 has no start"),
    ],
)
def test_bad_files_are_refused_with_place_and_cause(read, section, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(section, text, **settings)


def test_columns_say_what_a_header_does_not(read):
    columns = {"start": "when (ms)", "duration": "minutes", "first": 3, "second": "q"}
    plan = read(TraceNetwork, "when,minutes,p,q\n1700000000000,2,a,b\n", columns=columns)
    assert rows(plan) == [("a", "b", 0, 120)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("start (min),end_minutes,i,j\n1,91,a,b\n1,2,a,-1\n", None),
        ("start,end,i,j\n45352.0625,45352.125,a,b\n", {"start": "start (d)", "end": "2 (d)"}),
    ],
)
def test_a_heading_or_the_scenario_gives_the_unit(read, text, columns):
    plan = read(TraceNetwork, text, columns=columns)
    assert (plan.nodes, rows(plan)) == (2, [("a", "b", 0, 5400)])


def test_notes_tell_what_a_movement_file_may_have_meant(read):
    unused, twins, brief = read(MovementNetwork, "t,id,x,y,alt\n0,Ann,0,0,5\n9,ann,3,3,70\n").notes
    assert brief.endswith("two samples to stay: 2.")
    assert unused.endswith(": alt.")
    assert twins == "'Ann' and 'ann' are read as two nodes."


def test_floating_gossip_takes_contacts_that_outlast_the_warm_up(tmp_path):
    (tmp_path / "trace").write_text("i,j,start,end\n1,2,0,500\n2,3,0,500\n")
    network = {"kind": "trace", "path": tmp_path / "trace"}
    protocol = {"kind": "floating-gossip", "warmup": "20s"}
    assert inspect({"network": network, "protocol": protocol})["zone"]["contact_s"] == 480


def test_a_gps_log_meets_in_metres(read):
    """One drives 1,106 m north in 100 s, past another that stands half way."""
    text = (
        "a,2020-01-01 10:00:00,30,0\na,2020-01-01 10:01:40,30,0.01\nb,2020-01-01 10:00:00,30,0.005"
        "\nb,2020-01-01 10:01:40,30,0.005"
    )
    columns = {"id": 1, "time": 2, "longitude": 3, "latitude": 4}
    plan = read(MovementNetwork, text, columns=columns, range="110.574m")
    assert [*plan.start, *plan.end] == pytest.approx([40, 60], abs=0.01)


def saved_and_read(plan, folder):
    write_trace(plan, folder / "saved.csv")
    return build_contacts(TraceNetwork(path=folder / "saved.csv"), 0)


def test_generated_contacts_read_back_the_same(tmp_path):
    plan = build_contacts(MobilityNetwork(nodes=30), 1, 200)
    assert plan.graph.degrees.min() == 0
    again = saved_and_read(plan, tmp_path)
    assert (rows(again), again.names, again.duration) == (rows(plan), list(range(30)), 200)


@given(
    st.lists(
        st.tuples(st.integers(0, 50), st.integers(0, 9), st.integers(0, 1), st.integers(2, 3)),
        min_size=1,
    )
)
def test_any_intervals_are_joined_and_read_back(tmp_path_factory, intervals):
    start, length, first, second = np.array(intervals).T
    names = ["=zoe", "Lee, Al", "#3", "it's"]
    plan = ContactPlan.from_intervals(names, start * 1.0, start + length, second, first, 60.0)

    def covered(contacts):
        return {(a, b, t) for a, b, low, high in contacts for t in np.arange(low, high + 0.1, 0.5)}

    assert covered(rows(plan)) == covered(
        (names[a], names[b], t, t + n) for t, n, a, b in intervals
    )
    assert len(covered(rows(plan))) == sum(2 * (plan.end - plan.start) + 1)
    assert rows(saved_and_read(plan, tmp_path_factory.getbasetemp())) == rows(plan)
