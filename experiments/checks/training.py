"""Checks the methods that train PyTorch models against what the field has found.

    python -m experiments.checks.training MNIST [CHECK ...]

MNIST is a folder with its 10,000 test images. All checks take about twenty minutes. `peer` installs
decent-bench as the benchmarks do.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

import emulator
from emulator.planning.plan import plan
from experiments.benchmarks.peers import peer_program
from experiments.benchmarks.processes import PROGRAMS

NETS = Path(__file__).parents[1] / "learning"
SEEDS = range(5)
SKEW = {"data.partition": {"kind": "dirichlet", "alpha": 0.1}}


def regular(degree):
    return {"kind": "networkx", "generator": "random_regular", "args": [degree, 32]}


def scenario(mnist, changes):
    sections = {
        "network": regular(4),
        "data": {"path": mnist},
        "model": {"name": "nets:mlp", "optimizer": {"lr": 0.1}, "batch": 16},
        "protocol": {"kind": "d-psgd", "rounds": 600},
        "evaluate": {"baselines": False},
        "runtime": {"backend": "sim"},
    }
    return emulator.Scenario.from_mapping(sections, NETS).changed(changes)


def over_seeds(mnist, changes, key="accuracy"):
    runs = [emulator.run(scenario(mnist, changes | {"seed": seed})) for seed in SEEDS]
    return np.array([run.measured[key] for run in runs], float), runs


def span(values):
    return f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"


def tracking(mnist):
    """Gradient tracking beats D-PSGD on a ring at Dirichlet 0.1."""
    ring = SKEW | {"network": {"kind": "networkx", "generator": "cycle", "args": [32]}}
    plain, _ = over_seeds(mnist, ring)
    tracked, _ = over_seeds(mnist, ring | {"protocol.kind": "gradient-tracking"})
    yield (tracked > plain).all(), f"{span(tracked)} against {span(plain)}"


def compression(mnist):
    """Top-k at 3% sends under a fifteenth of the bytes, and loses at most 0.02."""
    whole, [uncompressed, *_] = over_seeds(mnist, {})
    top_k = {"protocol.compression": {"kind": "top-k", "share": "3%"}}
    sparse, [compressed, *_] = over_seeds(mnist, top_k)
    saving = uncompressed.summary["traffic"]["bytes"] / compressed.summary["traffic"]["bytes"]
    yield saving > 15, f"1/{saving:.1f} of the bytes"
    yield (whole - sparse).max() <= 0.02, f"{span(sparse)} against {span(whole)}"


def byzantine(mnist):
    """3 sign-flipping nodes of 32 ruin the mean, and cost the median at most 0.04."""
    dense = {"network": regular(10), "protocol.rounds": 300}
    attacked = dense | {"faults": [{"kind": "byzantine", "fraction": 3 / 32}]}
    honest, mean = (over_seeds(mnist, changes)[0] for changes in (dense, attacked))
    yield mean.max() < 0.3, f"mean: {span(mean)}, without liars {span(honest)}"
    for aggregate in "median", "trimmed-mean", "clipped":
        robust, _ = over_seeds(mnist, attacked | {"protocol.aggregate": aggregate})
        yield (honest - robust).max() <= 0.04, f"{aggregate}: {span(robust)}"


def stragglers(mnist):
    """AD-PSGD reaches 85% sooner than D-PSGD when a tenth of the nodes are ten times slower."""
    slow = {
        "links": {"latency": "2ms", "bandwidth": "100Mbps"},
        "compute": {"time": "20ms", "slow": {"fraction": "10%", "factor": 10}},
        "evaluate.target": 0.85,
    }
    waiting, free = (
        over_seeds(mnist, slow | {"protocol": protocol}, "time_to_target_s")[0]
        for protocol in ({"kind": "d-psgd", "rounds": 200}, {"kind": "ad-psgd", "duration": "10s"})
    )
    yield (free < waiting).all(), f"{span(free)} s against {span(waiting)} s"


def placement(mnist):
    """How far the weights on three actors are from those of `sim` after 100 rounds."""
    for net, most in ("regularized", 0), ("mlp", 1e-4), ("cnn", 0):
        given = scenario(mnist, SKEW | {"model.name": f"nets:{net}", "protocol.rounds": 100})
        simulated, real = map(emulator.run, (given, given.changed({"runtime": {"actors": 3}})))
        apart = np.abs(simulated.models - real.models).max()
        accuracy = abs(simulated.measured["accuracy"] - real.measured["accuracy"])
        yield apart <= most, f"{net}: weights {apart:.2g} apart, accuracies {accuracy:.2g}"


def peer(_):
    """With full batches on logistic regression, the weights are those of decent-bench."""
    graph, rounds = nx.lollipop_graph(5, 4), 200
    changes = {"network": graph, "data": {"name": "breast_cancer"}, "protocol.rounds": rounds}
    given = scenario(NETS, changes | {"model.name": "nets:logistic", "model.batch": 1000})
    task = plan(given).task
    train = task.data.dataset.train
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "question.npz"), Path(folder, "answer.npz")
        np.savez(
            question,
            features=np.column_stack([train.features, np.ones(len(train))]),
            labels=train.labels,
            holders=task.data.holders,
            adjacency=nx.to_numpy_array(graph, sorted(graph)),
            initial=task.model.initial_weights.astype(float),
            rate=0.1,
            rounds=rounds,
        )
        program = [peer_program("python"), PROGRAMS / "train_decent_bench.py"]
        subprocess.run([*program, question, answer], check=True)
        theirs = dict(np.load(answer))
    for kind, weights in theirs.items():
        result = emulator.run(given.changed({"protocol.kind": kind}))
        apart = np.abs(result.models - weights).max()
        yield apart < 1e-4, f"{kind}: {apart:.2g} apart, of weights up to {abs(weights).max():.2f}"


CHECKS = {
    each.__name__: each for each in (tracking, compression, byzantine, stragglers, placement, peer)
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mnist", type=Path)
    parser.add_argument("checks", nargs="*", help=f"some of {', '.join(CHECKS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"there is no check {min(unknown)}; use {', '.join(CHECKS)}")
    failures = 0
    for name in arguments.checks or CHECKS:
        print(f"{name}: {CHECKS[name].__doc__}")
        for passed, figures in CHECKS[name](arguments.mnist.resolve()):
            print(f"  {'ok' if passed else 'FAILED'}  {figures}", flush=True)
            failures += not passed
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
