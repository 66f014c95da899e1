import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from emulator.errors import InputError
from emulator.learning.dataset import Dataset, load_dataset
from emulator.learning.partition import label_skew, partition_rows
from emulator.learning.shard import Rows, Shard
from emulator.scenario.data import Data

BLOCKS = np.repeat([0, 1], [30, 70])


def divide(counts, communities=BLOCKS, seed=1, **settings):
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = Rows(np.zeros((len(labels), 1)), labels, len(counts))
    dataset = Dataset(rows, rows, (), ())
    names = range(len(communities))
    return labels, partition_rows(Data(**settings), dataset, seed, names, communities, ("a", "b"))


@given(
    st.lists(st.integers(20, 60), min_size=2, max_size=5),
    st.lists(st.integers(1, 9), min_size=2, max_size=2),
    st.sampled_from(["shuffled", "community", "dirichlet", {"kind": "dirichlet", "alpha": 0.001}]),
    st.integers(0, 99),
)
def test_every_row_has_one_node_and_every_node_a_row(counts, sizes, plan, seed):
    labels, found = divide(counts, np.repeat([0, 1], sizes), seed, partition=plan, split_test=True)
    for shares in (found.train, found.test):
        assert len(shares) == sum(sizes)
        assert min(map(len, shares)) > 0
        assert sorted(np.concatenate(shares)) == list(range(len(labels)))


@pytest.mark.parametrize(("options", "holders"), [({}, 30), ({"community": "a", "nodes": 10}, 10)])
def test_positives_stay_in_one_community_and_shards_stay_even(options, holders):
    labels, found = divide([3600, 400], partition={"kind": "community", **options})
    assert [node for node, held in enumerate(found.train) if labels[held].any()] == [
        *range(holders)
    ]
    assert set(map(len, found.train)) == {40}
    assert found.community_skew == pytest.approx(1 - 800 / 3600)


def test_many_classes_are_dealt_to_the_communities():
    labels, found = divide([200] * 4, partition="community")
    assert set(labels[np.concatenate(found.train[:30])]) == {0, 2}
    assert set(labels[np.concatenate(found.train[30:])]) == {1, 3}


def test_skew_falls_as_alpha_grows():
    plans = [{"kind": "dirichlet", "alpha": alpha} for alpha in (0.05, 1, 100)]
    skews = [divide([5000, 5000], partition=plan)[1].node_skew for plan in plans]
    assert skews[0] > 0.8 > skews[1] > 0.4 > 0.15 > skews[2]
    assert label_skew(np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])) == 0
    assert label_skew(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2])) == 1


@pytest.mark.parametrize(
    ("counts", "communities", "plan", "message"),
    [
        ([40, 40], BLOCKS, {"kind": "shuffled"}, "100 nodes need a training row each"),
        ([40, 40], np.zeros(4, int), {"kind": "community"}, "no communities"),
        ([40, 400], BLOCKS, {"kind": "community"}, "leaves 30 nodes without"),
        ([99, 99], BLOCKS, {"kind": "community", "community": 5}, "use one of a, b"),
        ([99, 99], BLOCKS, {"kind": "community", "nodes": 31}, "has 30 nodes"),
        ([99, 99, 99], BLOCKS, {"kind": "community", "nodes": 3}, "set data.positive"),
    ],
)
def test_impossible_partitions_are_refused(counts, communities, plan, message):
    with pytest.raises(InputError, match=message):
        divide(counts, communities, partition=plan)


def values_held(data, names):
    dataset = load_dataset(data, 1)
    found = partition_rows(data, dataset, 1, names)
    return [set(dataset.train.features[held, 0]) for held in found.train]


def test_rows_follow_their_column(tmp_path):
    rows = [f"s{site},{site},{row % 2}" for site in (10, 2, 1) for row in range(site)]
    (tmp_path / "data.csv").write_text("\n".join(["site,a,y", *rows]))
    plan = {"kind": "column", "column": "site"}
    data = Data(path=tmp_path / "data.csv", partition=plan, scale="none", test=0.8)
    assert values_held(data, ["s2", "s10", "s1"]) == [{2}, {10}, {1}]
    assert values_held(data, range(3)) == [{1}, {2}, {10}]
    assert sorted(value for held in values_held(data, range(2)) for value in held) == [1, 2, 10]


def test_each_file_goes_to_one_node(tmp_path):
    for node in (1, 2, 10):
        (tmp_path / f"pi{node}.csv").write_text("a,y\n" + f"{node},0\n{node},1\n" * 3)
    (tmp_path / "README.md").write_text("Three devices.")
    data = Data(path=tmp_path, partition="files", scale="none")
    assert values_held(data, range(3)) == [{1}, {2}, {10}]
    with pytest.raises(InputError, match="use a network of 3 nodes"):
        values_held(data, range(4))


@given(st.sampled_from([np.array, sparse.csr_array]), st.permutations(range(4)), st.integers(1, 4))
def test_a_shard_carries_its_own_nodes_rows_as_plain_arrays(kind, order, count):
    features, labels = np.arange(30.0).reshape(10, 3) % 4, np.arange(10) % 3
    partition, nodes = np.array_split(np.arange(10)[::-1], 4), np.array(order[:count])
    arrays = Shard.gather(Rows(kind(features), labels, 3), partition, nodes).to_arrays("train.")
    assert all(type(array) is np.ndarray and array.dtype.kind in "if" for array in arrays.values())
    shard = Shard.from_arrays(arrays, "train.")
    assert shard.sizes.tolist() == [len(partition[node]) for node in nodes]
    for place, node in enumerate(shard.nodes):
        held = shard.held_by(place)
        np.testing.assert_array_equal(held.features @ np.eye(3), features[partition[node]])
        np.testing.assert_array_equal(held.labels, labels[partition[node]])
