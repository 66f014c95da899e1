import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emulator
from emulator.protocols.training.aggregation import Clipped, Median, TrimmedMean
from emulator.protocols.training.compression import Quantize, RandomK, TopK
from tests.training.study import run, scenario

PAGE = (Path(__file__).parents[2] / "docs/reference/training.md").read_text()
SEEDS, SIZES, SHARES = st.integers(0, 999), st.integers(1, 700), st.floats(0.001, 1)
COMPRESSORS = st.one_of(
    st.builds(TopK, SHARES), st.builds(RandomK, SHARES), st.builds(Quantize, st.integers(1, 16))
)


@given(COMPRESSORS, SEEDS, SIZES, st.sampled_from([0, 1e-20, 1, 1e10]))
def test_a_compressor_never_leaves_more_than_it_was_given(compressor, seed, size, scale):
    random = np.random.default_rng(seed)
    change = (scale * random.normal(size=size)).astype(np.float32)
    left = change - compressor.decode(compressor.encode(change, random), size)
    assert left.dtype == np.float32
    assert np.linalg.norm(left.astype(float)) <= np.linalg.norm(change.astype(float))


@given(st.integers(3, 16), SEEDS, SIZES)
def test_quantization_has_the_size_and_the_error_of_its_bits(bits, seed, size):
    change, quantize = np.random.default_rng(seed).normal(size=size), Quantize(bits)
    sent = quantize.encode(change, None)
    assert sum(each.nbytes for each in sent.values()) == -(-bits * size // 8) + 4 * -(-size // 256)
    assert abs(quantize.decode(sent, size) - change).max() <= 1.02 * abs(change).max() / (
        2**bits - 1
    )


@given(st.sampled_from([Median(), TrimmedMean()]), SEEDS, st.integers(3, 12))
def test_a_few_liars_cannot_leave_the_honest_range(aggregate, seed, count):
    random = np.random.default_rng(seed)
    models = random.normal(size=(count, 20))
    models[: count // 3] = random.choice([-1e9, 1e9, np.nan], (count // 3, 20))
    honest, result = models[count // 3 :], aggregate(models, models[-1])
    assert (honest.min(axis=0) <= result).all()
    assert (result <= honest.max(axis=0)).all()


def test_clipping_gives_a_liar_no_more_pull_than_a_usual_neighbour():
    models = np.array([[0.0, 0], [1, 0], [0, 1], [-1e9, 0]])
    assert Clipped()(models, models[0]) == pytest.approx([0, 0.25])


@pytest.mark.parametrize("kind", ["d-psgd", "fedavg"])
@pytest.mark.parametrize(
    "compression",
    [
        {"kind": "top-k", "share": "5%"},
        {"kind": "random-k", "share": "10%"},
        {"kind": "quantize", "bits": 1},
    ],
)
def test_compression_learns_by_default(kind, compression):
    protocol = {"kind": kind, "rounds": 120, "compression": compression}
    result = run(protocol, data={"name": "wine"})
    assert result.measured["accuracy"] > 0.9
    assert result.summary["protocol"]["compressed_to"] < 0.15


def test_the_manuals_part_adds_noise(tmp_path):
    [code] = [each for each in re.findall(r"```py\n(.*?)```", PAGE, re.DOTALL) if "Noisy" in each]
    (tmp_path / "privacy.py").write_text(code)
    errors = []
    for noise in 1e-4, 1e-2:
        part = {"kind": "privacy:Noisy", "parameters": {"noise": noise}}
        protocol = {"kind": "d-psgd", "rounds": 30, "compression": part}
        result = run(protocol, folder=tmp_path, data={"name": "wine"}, model={})
        errors.append(result.measured["error"])
        assert result.measured["accuracy"] > 0.8
    assert errors[1] > 1.5 * errors[0]


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"compression": {"kind": "top-k"}}, "protocol.compression.share: this key is required"),
        ({"compression": {"kind": "zip"}}, "no kind 'zip'; use one of 'top-k'"),
        ({"compression": "missing:Part"}, "protocol.compression: missing:Part failed"),
        ({"compression": "builtins:dict"}, "derive it from"),
        ({"aggregate": "mode"}, "no kind 'mode'"),
        ({"kind": "sgp", "aggregate": "median"}, "protocol.aggregate: unknown key"),
        (
            {"kind": "fedavg", "compression": {"kind": "quantize", "bits": 4, "step": 0.5}},
            "step: has no effect",
        ),
    ],
)
def test_unusable_parts_are_refused(protocol, message):
    with pytest.raises(emulator.InputError, match=message):
        emulator.inspect(scenario({"kind": "d-psgd"} | protocol))


@pytest.mark.parametrize(
    ("protocol", "fault", "message"),
    [
        ("ad-psgd", {"attack": "little-is-enough"}, "use sign-flip"),
        ("all-reduce", {"attack": "little-is-enough"}, "use sign-flip"),
        ("d-psgd", {"attack": "label-flip", "at": "3 rounds"}, "whole run"),
        ("d-psgd", {"z": 2}, "z has no effect"),
        ("d-psgd", {"nodes": list(range(7))}, "no honest node"),
    ],
)
def test_attacks_that_make_no_sense_are_refused(protocol, fault, message):
    with pytest.raises(emulator.InputError, match=message):
        emulator.inspect(scenario(protocol, faults=[{"kind": "byzantine", "nodes": [0]} | fault]))


@pytest.mark.parametrize("kind", ["gossip-learning", "ad-psgd", "sgp", "fedavg", "gadget"])
def test_sign_flipping_harms_any_method(kind):
    sections = {"data": {"name": "wine"}} | ({"model": None} if kind == "gadget" else {})
    protocol = {"kind": kind} | ({"steps": 100} if kind == "gadget" else {})
    honest = run(protocol, **sections)
    liars = [{"kind": "byzantine", "nodes": [0, 4], "until": "100 rounds"}]
    attacked = run(protocol, faults=liars, **sections)
    assert abs(attacked.models[2]).sum() < 0.6 * abs(honest.models[2]).sum()


@pytest.mark.parametrize(
    "protocol",
    [{"kind": "d-psgd", "compression": {"kind": "quantize", "bits": 4}}, {"kind": "all-reduce"}],
)
def test_messages_of_a_single_float_are_falsified_too(protocol):
    given = protocol | {"rounds": 10}, nx.complete_graph(13)
    honest, attacked = run(*given), run(*given, faults=[{"kind": "byzantine", "nodes": [0]}])
    assert not np.allclose(honest.models[1:], attacked.models[1:], atol=1e-3)


def test_parts_may_change_their_arguments(tmp_path):
    (tmp_path / "parts.py").write_text(
        "from emulator.protocols.training.compression import Compressor\n"
        "class Clip(Compressor):\n"
        "    def __init__(self, place): self.place = place\n"
        "    def encode(self, x, random):\n"
        "        return {'values': x.clip(-0.01, 0.01, out=x if self.place else None)}\n"
        "class Mean:\n"
        "    def __init__(self, place): self.place = place\n"
        "    def __call__(self, models, own):\n"
        "        return models.mean(axis=0, out=own if self.place else None)\n"
    )
    for kind, key, name in ("fedavg", "compression", "Clip"), ("d-psgd", "aggregate", "Mean"):
        parts = ({"kind": f"parts:{name}", "parameters": {"place": each}} for each in (0, 1))
        runs = (run({"kind": kind, "rounds": 4, key: p}, folder=tmp_path, model={}) for p in parts)
        assert np.array_equal(*(each.models for each in runs))
