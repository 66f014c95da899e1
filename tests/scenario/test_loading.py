import networkx as nx
import numpy as np
import pytest

import emulator
from emulator import InputError, Scenario
from emulator.scenario.yaml_files import parse_settings

CLEAN = """\
seed: 3
network: {kind: sbm, sizes: [5, 7], p_in: 0.9, p_out: 2e-1}
links:
  latency: 20ms
  between: {latency: 80ms}
protocol: {kind: consensus, epsilon: 1e-10}
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, *settings):
        path = tmp_path / "scenario.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return emulator.load(path, parse_settings(settings))

    return write_and_load


def test_file_and_python_give_the_same_scenario(load):
    written = Scenario(
        seed=3,
        network={"kind": "sbm", "sizes": [5, 7], "p_in": 0.9, "p_out": 0.2},
        links={"latency": "0.02s", "between": {"latency": "80ms"}},
        protocol={"epsilon": 1e-10},
    )
    assert load(CLEAN).model_dump() == written.model_dump()


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "# Title\n---\n\n" + CLEAN.replace("20ms", "20 ms  # one way") + "\nruntime:\n",
    ],
)
def test_files_as_people_save_them(load, content):
    assert load(content) == load(CLEAN)


def test_settings_replace_add_and_remove(load):
    scenario = load(CLEAN, "network.sizes.0=9", "runtime.actors=3", "links.between=null")
    assert list(scenario.network.sizes) == [9, 7]
    assert scenario.runtime.actors == 3
    assert scenario.links.between is None


def test_settings_reach_into_shorthands(load):
    scenario = load(CLEAN, "links=lora", "links.latency=1s", "compute=2ms", "compute.factor=3")
    assert scenario.links.settings() == {"latency": 1, "jitter": 0, "bandwidth": 5000}
    assert (scenario.compute.time, scenario.compute.factor) == (0.002, 3)
    scenario = load(CLEAN, "protocol=gadget", "data.partition=dirichlet", "data.partition.alpha=2")
    assert scenario.data.partition.alpha == 2
    scenario = load(CLEAN, "protocol=tracking", "protocol.signal=sine", "protocol.signal.cycle=9")
    assert scenario.protocol.signal.cycle == 9
    training = "protocol={kind: d-psgd, compression: top-k, aggregate: clipped}"
    keys = "protocol.compression.share=5%", "protocol.aggregate.radius=2", "model.optimizer.lr=0.1"
    scenario = load(CLEAN, training, "model.optimizer=Adam", *keys)
    assert (scenario.protocol.compression.share, scenario.protocol.aggregate.radius) == (0.05, 2)
    assert scenario.model.optimizer.model_dump() == {"name": "Adam", "lr": 0.1}


def test_an_empty_protocol_is_the_default(load):
    assert load(CLEAN.partition("protocol")[0] + "protocol:\n").protocol.kind == "consensus"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("links.latncy=5ms", "links.latncy: unknown key; did you mean latency?"),
        ("Seed=1", "Seed: unknown key; did you mean seed?"),
        ("links.bandwidth=100", "links.bandwidth: 100 needs a unit; write it like 10Mbps"),
        ("links.between.loss=1", "links.between.loss: should be less than 1"),
        ("links.preset=pigeon", "links.preset: there is no preset 'pigeon'; use one of ethernet"),
        ("links.compute=5ms", "links.compute: compute stands beside links"),
        ("network.kind=ring", "network.kind: there is no kind 'ring'; use one of 'sbm'"),
        ("network.sizes=null", "network.sizes: this key is required"),
        ("network.sizes=5", "network.sizes: should be a list"),
        ("data.positive=>= 6", "put quotes around"),
        ("network=3", "network: should hold keys and values"),
        ("network.kind=ring", "generator: cycle"),
        ("protocol.local_steps=2", "set model.local_steps"),
        ("links=zigbee", "zigbee is 802.15.4"),
        ("protocol.kind=raft", "protocol.kind: there is no kind 'raft'"),
        ("protocol.push=one", "protocol.push: unknown key"),
        ("protocol.initial=absent.csv", "protocol.initial: .*absent.csv does not exist"),
        ("protocol.initial=[1, .nan]", "protocol.initial: give a finite number"),
        pytest.param(f"protocol.initial=[{10**400}]", "initial: give a finite", id="huge value"),
        pytest.param(
            f"protocol={{kind: floating-gossip, observers: {10**400}}}",
            "protocol.observers: should be less than",
            id="huge count",
        ),
        ("runtime.actors=0", "runtime.actors: use auto, per-node or a whole number"),
        ("seed.x=1", "seed.x: cannot set x inside 3"),
        ("seed", "--set seed: write KEY=VALUE"),
    ],
)
def test_errors_name_the_key_and_the_fix(load, setting, message):
    with pytest.raises(InputError, match=message):
        load(CLEAN, setting)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected lines of `key: value`"),
        (CLEAN + "seed: 4\n", "line 7: found duplicate key"),
        (CLEAN.replace("  latency", "\tlatency"), "line 4: .*spaces, not tabs"),
        ("seed: !!python/object/apply:os.getpid []", "line 1: could not determine a constructor"),
        ("seed: !!bool x", "not readable as YAML"),
        (CLEAN + "---\nseed: 4\n", "line 7: .*remove this line"),
        (b"seed: \xff", "UTF-8"),
        ("a: " + "[" * 5000, "levels of nesting"),
        ("a: &a [*a]", "aliases"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases",
        ),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_and_oversized_files_are_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_paths_are_relative_to_the_scenario(load, tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n")
    assert load("network: {kind: file, path: edges.txt}").network.path == tmp_path / "edges.txt"


def test_python_takes_graphs_and_arrays():
    scenario = Scenario(network=nx.path_graph(3), protocol={"initial": np.arange(3)})
    changed = scenario.changed({"protocol.weights": "metropolis"})
    assert emulator.predict(changed)["predicted"]["value"] == [1]
