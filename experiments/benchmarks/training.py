"""D-PSGD on a 4-regular graph with batches of 16, beside a tight PyTorch loop. Needs PyTorch."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import emulator
from experiments.benchmarks.processes import COMMAND, Usage, save, watch
from experiments.benchmarks.tables import Case, Row
from experiments.benchmarks.targets import crossed_sockets, judged
from experiments.benchmarks.workloads import NETS, RUNTIMES, Sections

_BATCH, _RATE, _REPEATS = 16, 0.05, 3


class Workload(NamedTuple):
    net: str
    parameters: dict[str, Any]
    nodes: int
    rounds: int
    """About three seconds' worth."""
    runtime: str = "shared"


SMALL_MLP = Workload("mlp", {"hidden": [32]}, 96, 200)
SMALL_MLP_APART = Workload("mlp", {"hidden": [32]}, 32, 150, "processes")
CNN = Workload("cnn", {}, 32, 100)
LARGE_MLP = Workload("mlp", {"hidden": [1024, 1024]}, 16, 20)
HUGE_MLP = Workload("mlp", {"hidden": [2950, 2950]}, 32, 10)


@contextmanager
def on_images(work: Workload, rounds: int) -> Iterator[tuple[Sections, Path]]:
    """With 10,000 noisy images of MNIST's size, in a folder of its own."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=10_000)
    images = 128 * (random.random((10, 28, 28)) < 0.2)[labels] + random.integers(
        128, size=(10_000, 28, 28)
    )
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "images.npz"), x=images.astype(np.uint8), y=labels)
        shutil.copy(NETS, folder)
        sections = {
            "network": {"kind": "networkx", "generator": "random_regular", "args": [4, work.nodes]},
            "data": {"path": "images.npz"},
            "model": {"name": f"nets:{work.net}", "parameters": work.parameters, "batch": _BATCH},
            "protocol": {"kind": "d-psgd", "rounds": rounds},
            "runtime": RUNTIMES[work.runtime],
        }
        yield sections, Path(folder)


def _loop_rate(work: Workload, rounds: int) -> float:
    """Node steps a second on one core: no optimizer objects, and mixing by one matrix product."""
    import torch

    from experiments.learning import nets

    torch.set_num_threads(1)
    images, labels = torch.rand(8000, 1, 28, 28), torch.randint(10, (8000,))
    modules = [getattr(nets, work.net)(**work.parameters) for _ in range(work.nodes)]
    for module in modules:
        module(images[:1])
    parameters = [list(module.parameters()) for module in modules]
    weights = torch.stack(
        [torch.nn.utils.parameters_to_vector(each) for each in parameters]
    ).detach()
    for row, own in zip(weights, parameters, strict=True):
        torch.nn.utils.vector_to_parameters(row, own)
    adjacency = nx.to_numpy_array(nx.random_regular_graph(4, work.nodes, seed=0))
    mixing, mixed = torch.tensor(adjacency + np.eye(work.nodes)).float() / 5, weights.clone()
    began = time.perf_counter()
    for _ in range(rounds):
        batches = torch.randint(len(labels), (work.nodes, _BATCH))
        for module, own, batch in zip(modules, parameters, batches, strict=True):
            loss = torch.nn.functional.cross_entropy(module(images[batch]), labels[batch])
            gradients = torch.autograd.grad(loss, own)
            with torch.no_grad():
                torch._foreach_add_(own, gradients, alpha=-_RATE)
        weights.copy_(torch.mm(mixing, weights, out=mixed))
    return work.nodes * rounds / (time.perf_counter() - began)


def _against_loop(work: Workload, least: float) -> Iterator[Row]:
    """The two take turns, and each one's best repeat counts."""
    loop = ours = 0.0
    with on_images(work, work.rounds) as (sections, folder), emulator.Session() as session:
        for _ in range(_REPEATS):
            loop = max(loop, _loop_rate(work, work.rounds // 3))
            summary = session.run(emulator.Scenario.from_mapping(sections, folder)).summary
            ours = max(ours, work.nodes * work.rounds / summary["measured"]["time_s"])
    detail, crossed = f"{ours:,.0f} and {loop:,.0f} node steps a second", crossed_sockets(summary)
    yield judged("times the loop's rate", ours / loop, crossed, least=least, detail=detail)


def _command(work: Workload, rounds: int) -> Usage:
    with on_images(work, rounds) as (sections, folder):
        file = save(sections, folder / "scenario.yaml")
        return watch([*COMMAND, "run", file, "--json", "--out", folder / "run"])


def _beyond_training(usage: Usage) -> Row:
    summary = usage.summary
    training, rest = summary["measured"]["time_s"], usage.seconds - summary["runtime"]["startup_s"]
    figure, detail = "command, in training times", f"{rest:.1f} s after the start, {training:.1f} s"
    return judged(figure, rest / training, crossed_sockets(summary), most=1.5, detail=detail)


def _long(work: Workload) -> Iterator[Row]:
    yield _beyond_training(_command(work, 7 * work.rounds))


def _short() -> Iterator[Row]:
    usage = _command(CNN, CNN.rounds)
    yield judged("whole command, s", usage.seconds, crossed_sockets(usage.summary), most=25)


def _huge() -> Iterator[Row]:
    usage = _command(HUGE_MLP, HUGE_MLP.rounds)
    detail = f"{usage.summary['model']['weights']:,} weights a node"
    yield judged(
        "peak PSS, MB", usage.pss_mb, crossed_sockets(usage.summary), most=8000, detail=detail
    )
    yield _beyond_training(usage)


CASES: dict[str, Case] = {
    "small-mlp-rate": partial(_against_loop, SMALL_MLP, 2),
    "small-mlp-processes-rate": partial(_against_loop, SMALL_MLP_APART, 0.3),
    "cnn-rate": partial(_against_loop, CNN, 1.7),
    "large-mlp-rate": partial(_against_loop, LARGE_MLP, 0.65),
    "small-mlp-command": partial(_long, SMALL_MLP),
    "cnn-command": partial(_long, CNN),
    "large-mlp-command": partial(_long, LARGE_MLP),
    "short-cnn-command": _short,
    "huge-mlp": _huge,
}
