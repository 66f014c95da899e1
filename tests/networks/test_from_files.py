import gc
import gzip

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulator.errors import InputError
from emulator.networks.build import build_graph
from emulator.networks.geometric import read_positions
from emulator.networks.graph_files import read_graph
from emulator.networks.node_tables import read_link_values, read_node_values
from emulator.networks.saving import save_graph
from emulator.scenario.networks import GraphFile, InMemory, Positions, Saved


@pytest.fixture
def file(tmp_path):
    def write(text, name="file.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def read(file):
    return lambda text, **keys: build_graph(GraphFile(path=file(text, "graph"), **keys), 0)


def by_link(graph, values):
    ends = zip(graph.senders, graph.receivers, values, strict=True)
    return {(graph.names[sender], graph.names[receiver]): value for sender, receiver, value in ends}


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "largest", "communities"),
    [
        ("email-Eu-core.txt", 1005, 16064, 986, 42),
        ("football.gml", 115, 613, 115, 12),
        ("Abilene.graphml", 11, 14, 11, 0),
        ("Geant2012.graphml", 40, 39, 31, 0),
        ("karate.mtx", 34, 78, 34, 0),
        ("36_nodes.edges", 36, 109, 36, 0),
    ],
)
def test_public_graphs(public_data, name, nodes, edges, largest, communities):
    folder = public_data / "graphs"
    labels = folder / "email-Eu-core-department-labels.txt" if "email" in name else None
    spec = GraphFile(path=folder / name, labels=labels, largest_component=True)
    whole = read_graph(spec)
    assert (whole.nodes, whole.edges, len(whole.community_names)) == (nodes, edges, communities)
    assert build_graph(spec, 0).nodes == largest


def test_public_positions_and_latencies(public_data):
    path = public_data / "positions" / "mote_locs.txt"
    with pytest.raises(InputError, match=r"range to 5\.657m"):
        build_graph(Positions(path=path, range="5.65m"), 0)
    graph = build_graph(Positions(path=path, range="5.657m"), 0)
    assert graph.nodes == 54
    matrix = public_data / "latency" / "PlanetLabData_1"
    expected = np.loadtxt(matrix)[graph.senders, graph.receivers]
    assert (read_link_values(matrix, graph) == expected).all()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10 9\n9 200\n", [9, 10, 200]),
        ("3\n1 2\n2 3\n", [1, 2, 3]),
        ("# FromNodeId\tToNodeId\n1\t2\n2\t3\n", [1, 2, 3]),
        ("Source,Target\nNew York,Rome\nRome,Bern\n", ["New York", "Rome", "Bern"]),
        ("node1 node2\nnode2 node3\n", ["node1", "node2", "node3"]),
        ("node1,node2\nz,y\ny,x\n", ["z", "y", "x"]),
        ("hub 1\nhub 2\n", ["hub", "1", "2"]),
        ("hub 1 2\nhub 2 5\n", ["hub", "1", "2"]),
        ("source target delay\nhub 1 2\nhub 2 1\n", ["hub", "1", "2"]),
        ("source target\na b\nb 1\n", ["a", "b", "1"]),
        (",a,b\n0,5,6\n1,6,7\n", [5, 6, 7]),
        ("0 1 {}\n1 2 {'weight': 2, 'kind': 'a b'}\n", [0, 1, 2]),
        ("0 1 0\n1 0 1\n0 1 0\n", [0, 1, 2]),
        ("%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 5\n3 2 1\n1 3 0", [1, 2, 3]),
    ],
)
def test_a_path_of_three_nodes_in_many_forms(read, text, names):
    graph = read(text)
    assert (list(graph.names), graph.edges) == (names, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n7 8\n", r"2 components.*3 nodes \(1, 2, 3\); 2 nodes \(7, 8\).*largest_comp"),
        ("4\n0 1\n1 2\n", r"1 node \(3\)"),
        ("9\na b\nb c\n", "count above this row is 9"),
        ("5 4\n0 1\n1 2\n2 3\n3 4\n", "line 1: could be an edge"),
        ("0.5 1.5\n1 2\n", "line 1: 0.5 is not a node's id"),
        ("1 2\n2 3\n3 4\n4 5\nthe end\n", "line 5: has words"),
        ("a b\nb 1\nb 2\n1 2\n2 3\n3 4\n4 5\n", "look like edges too"),
        ("Network 1\n1 2\n2 3\n", "line 1: has words"),
        ("1 2\n2 NA\n2 3\n", "line 2: column 2 holds 'NA'"),
        ("1\n2\n", "two nodes"),
        ("a -> b\na -> c\n", "'->' is in every row"),
        ("p edge 3 2\ne 1 2\ne 2 3\n", "'e' is in every row"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix with ids"),
        ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", "adjacency matrix with ids"),
        (",1,2,3\n1,0,5,0\n2,5,0,7\n3,0,7,0\n", "adjacency matrix with ids"),
        ("graph [ node [ id 0 ]", "not valid GML"),
        ("<graphml><graph>", "not valid GraphML"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 7\n", "Line 3"),
        ("%%MatrixMarket matrix coordinate pattern general\n9000000 9000000 0\n", "limit"),
        ('{"nodes": []}', "save it as an edge list"),
    ],
)
def test_bad_graph_files_get_a_message(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
    assert gc.isenabled()


def test_weighted_edges_are_not_taken_for_a_matrix_with_ids(read):
    assert read("0 1 5\n0 3 5\n2 0 5\n2 1 0\n").edges == 4


def test_a_note_names_the_ends_under_unknown_headings(read):
    assert "Edges join column 1 (id) and column 2 (u)." in read("id,u,v\n0,1,2\n1,2,3\n").notes


def test_a_note_tells_of_names_that_differ_only_in_letter_case(read):
    assert read("ann bob\nbob Ann\n").notes == ("'ann' and 'Ann' are read as two nodes.",)


def test_directed_and_repeated_edges(read):
    graph = read("from,to,latency\na,b,1ms\nb,a,2ms\na,b,9ms\nb,c,3\nc,b,\nc,c,4\nc,d,\n")
    assert by_link(graph, graph.link_attributes["latency"]) == {
        **{("a", "b"): "1ms", ("b", "a"): "2ms", ("b", "c"): 3, ("c", "b"): 3},
        **{("c", "d"): None, ("d", "c"): None},
    }
    assert [note.split()[0] for note in graph.notes] == ["Self-loops", "Repeated", "Edges"]
    assert list(read("1 2 5 x\n2 3 6 y\n").link_attributes) == ["column3", "column4"]


@pytest.mark.parametrize(("labels", "names"), [("ba", ["a", "b"]), ("aa", [0, 1]), ("01", [0, 1])])
def test_gml_labels_name_nodes_unless_they_could_mislead(read, labels, names):
    nodes = 'node [ id 1 label "{}" ] node [ id 0 label "{}" ]'.format(*labels)
    assert read(f"graph [ {nodes} {'edge [ source 0 target 1 ] ' * 2}]").names == names


def test_compressed_graphml_with_a_named_attribute(tmp_path):
    source = nx.path_graph([10, 2, 1])
    nx.set_node_attributes(source, {10: "east", 2: "west", 1: "west"}, "site")
    path = tmp_path / "net.xml.gz"
    path.write_bytes(gzip.compress("\n".join(nx.generate_graphml(source)).encode()))
    graph = build_graph(GraphFile(path=path, communities="site"), 0)
    assert (graph.names, graph.communities.tolist()) == ([1, 2, 10], [0, 0, 1])
    with pytest.raises(InputError, match="it has: site"):
        build_graph(GraphFile(path=path, communities="town"), 0)


def test_labels_must_name_each_node_once(read, file):
    graph = read("a b\nb c\n", labels=file("node;group\nc;x\nb;y\na;y\n"))
    assert [graph.community_names[index] for index in graph.communities] == ["y", "y", "x"]
    with pytest.raises(InputError, match="no row for node c"):
        read("a b\nb c\n", labels=file("a 1\nb 1\n"))
    with pytest.raises(InputError, match="line 3: node a is already on line 1"):
        read("a b\n", labels=file("a 1\nb 1\na 2\n"))


@pytest.mark.parametrize(
    "text", ["0 0.5\n3 4.5\n", "8 3 4.5\n7 0 0.5\n", "Y (m);X (m);name\n0,5;0;a\n4,5;3;b\n"]
)
def test_positions_in_several_forms(file, text):
    graph = read_positions(Positions(path=file(text), range="5m"))
    assert (graph.positions.tolist(), graph.edges) == ([[0, 0.5], [3, 4.5]], 1)


@pytest.mark.parametrize("text", ["0.5 1 2\n1.5 1 2\n", "id lat lon\n1 2 3\n", "x_km y_km\n1 2\n"])
def test_unclear_positions_are_refused(file, text):
    with pytest.raises(InputError, match="header"):
        read_positions(Positions(path=file(text), range="5m"))


@pytest.mark.parametrize(
    "text", ["9\n9\n1.5\n2\n", "1.5\n2\n", "1.5 2\n", "id,value\n6,2\n5,1.5\n", "value\n1.5\n2\n"]
)
def test_node_values_follow_the_kept_nodes(read, file, text):
    graph = read("5 6\n1 1\n2 2\n", largest_component=True)
    assert read_node_values(file(text), graph).tolist() == [[1.5], [2]]


def test_node_values_from_npy_and_their_errors(read, file, tmp_path):
    graph = read("0 1\n")
    np.save(tmp_path / "values.npy", np.eye(2, 3, dtype=int))
    assert (read_node_values(tmp_path / "values.npy", graph) == np.eye(2, 3)).all()
    for text, message in [("1\n2\n3\n", "3 rows, but .* 2 nodes"), ("1,5\n2,5\n", "one number or")]:
        with pytest.raises(InputError, match=message):
            read_node_values(file(text), graph)


@pytest.mark.parametrize(("part", "damaged"), [(b"(2, 2)", b"(2, 2 "), (b"<f8", b",f8")])
def test_a_damaged_npy_file_gets_a_message(read, tmp_path, part, damaged):
    path = tmp_path / "values.npy"
    np.save(path, np.eye(2))
    path.write_bytes(path.read_bytes().replace(part, damaged))
    with pytest.raises(InputError, match="cannot be read"):
        read_node_values(path, read("0 1\n"))


@pytest.mark.parametrize(
    "text",
    [
        "0 1 0\n2 0 0\n0 3 0\n",
        ",1,\n2,,NA\n,3,\n",
        "0 1 0 7\n2 0 0 7\n0 3 0 7\n7 7 7 0\n",
        ",2,1,0\n2,0,3,0\n1,0,0,2\n0,0,1,0\n",
        "node 0 1 2\n0 0 1 0\n1 2 0 0\n2 0 3 0\n",
        ",a,b,c\na,0,1,0\nb,2,0,0\nc,0,3,0\n",
    ],
)
def test_link_values_run_from_row_to_column(read, file, text):
    graph = read("0 1\n1 2\n2 0\n")
    values = by_link(graph, np.nan_to_num(read_link_values(file(text), graph), nan=-1))
    assert values == {(0, 1): 1, (1, 0): 2, (1, 2): 3, (2, 1): 3, (0, 2): -1, (2, 0): -1}


def test_link_values_match_names(read, file):
    graph = read("b a\n")
    values = read_link_values(file("to,a,b\na,0,1\nb,2,0\n"), graph)
    assert by_link(graph, values) == {("a", "b"): 1, ("b", "a"): 2}
    with pytest.raises(InputError, match="no row for node b"):
        read_link_values(file(",a,c\na,0,1\nc,2,0\n"), graph)


TEXTS = st.text("ab1=-'\"#, \n\ré", max_size=3)


@st.composite
def sources(draw):
    ids = draw(st.sampled_from([st.integers(-(10**17), 10**17), TEXTS]))
    nodes = draw(st.lists(ids, min_size=1, max_size=6, unique=True))
    source = nx.MultiDiGraph()
    source.add_nodes_from((node, {"group": draw(TEXTS)}) for node in nodes)
    data = st.dictionaries(st.sampled_from(["=a", "source"]), TEXTS | st.floats())
    ends = st.sampled_from(nodes)
    source.add_edges_from(draw(st.lists(st.tuples(ends, ends, data), max_size=10)))
    return source


def assert_round_trip(graph, folder):
    section = save_graph(graph, folder)
    again = build_graph(Saved.model_validate(section, context={"folder": folder}), 0)
    assert (again.adjacency != graph.adjacency).nnz == 0
    assert list(again.names) == list(graph.names)
    assert again.link_attributes.keys() == graph.link_attributes.keys()
    for key, values in graph.link_attributes.items():
        assert again.link_attributes[key].tolist() == values.tolist()
    for field in ("communities", "community_names", "positions", "source_rows", "source_nodes"):
        np.testing.assert_array_equal(getattr(again, field), getattr(graph, field))
    assert (again.draws, again.notes) == (graph.draws, graph.notes)


@given(source=sources())
def test_a_saved_graph_reads_back_the_same(tmp_path_factory, source):
    graph = build_graph(InMemory(graph=source, communities="group", largest_component=True), 0)
    assert_round_trip(graph, tmp_path_factory.mktemp("run"))


def test_saved_positions_keep_every_digit(file, tmp_path):
    path = file(f"x y z\n{1 / 3} 0 1e-9\n0 {2 / 3} 0\n")
    assert_round_trip(build_graph(Positions(path=path, range="1m"), 0), tmp_path)
