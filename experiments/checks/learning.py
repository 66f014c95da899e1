"""Checks learning by gossip against centralized learning and against theory.

    python experiments/checks/learning.py DATA [CHECK ...]

DATA is a folder with `heart_scale`, `winequality-red.csv` and `mnist/`, which holds MNIST's 10,000
test images. All checks together take about fifteen minutes. Run `speed` on an idle machine.
"""

import argparse
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import emulator
from emulator.files.reading import files_in
from emulator.learning.readers import read_files
from emulator.learning.tables import Columns

EXAMPLES = Path(__file__).parents[1] / "learning"
FIGURE_5 = np.geomspace(0.001, 0.9, 15)
SIM, RAY = {"backend": "sim"}, {"backend": "ray", "actors": 2}


def data_sets(folder):
    return {
        "mnist": {"path": folder / "mnist", "positive": 8},
        "heart_scale": {"path": folder / "heart_scale"},
        "wine": {"path": folder / "winequality-red.csv", "label": "quality", "positive": ">= 6"},
        "digits": {"name": "digits", "positive": 8},
        "breast_cancer": {"name": "breast_cancer"},
    }


def gadget(data, p_out, seed=0, runtime=SIM):
    network = {"kind": "sbm", "sizes": [30, 70], "p_in": 0.9, "p_out": float(p_out)}
    return {
        "seed": seed,
        "network": network,
        "protocol": "gadget",
        "data": data,
        "runtime": runtime,
    }


def against_centralized(results, key):
    """The measured and the centralized figure of each run."""
    return np.transpose(
        [(each.measured[key], each.summary["baselines"]["centralized"][key]) for each in results]
    )


def quality(folder):
    """In the mean of ten splits, the objective is within 5% and accuracy within 0.015."""
    for name, data in data_sets(folder).items():
        results = [emulator.run(gadget(data, 0.01, seed)) for seed in range(10)]
        excess = np.divide(*against_centralized(results, "objective")) - 1
        accuracy, centralized = against_centralized(results, "accuracy").mean(axis=1)
        yield (
            excess.mean() <= 0.05 and abs(accuracy - centralized) <= 0.015,
            f"{name}: objective {excess.mean():+.1%} (worst {excess.max():+.1%}),"
            f" accuracy {accuracy:.4f} against {centralized:.4f}",
        )


def placement(folder):
    """Ray gives the very models of `sim`."""
    with emulator.Session() as session:
        for name, data in data_sets(folder).items():
            on_sim, on_ray = (session.run(gadget(data, 0.1, runtime=each)) for each in (SIM, RAY))
            yield np.array_equal(on_sim.models, on_ray.models), name


def settling(folder):
    """Settling takes within 10%, or 2 rounds, of what is predicted before the run."""
    for p_out in FIGURE_5:
        result = emulator.run(gadget(data_sets(folder)["mnist"] | {"pca": 123}, p_out))
        measured, predicted = result.measured["settling_rounds"], result.predicted
        expected = predicted["settling_rounds"]
        yield (
            abs(measured - expected) <= max(2, 0.1 * expected),
            f"p_out {p_out:.4f}: {measured} rounds, predicted {expected}"
            f" ({measured / expected - 1:+.1%}),"
            f" conditional {predicted['conditional_settling_rounds']}",
        )


def skew(folder):
    """With all positives in one community, balanced accuracy is within 0.04 in the median."""
    data = data_sets(folder)["mnist"] | {"pca": 123, "partition": "community"}
    results = [emulator.run(gadget(data, 0.01, seed)) for seed in range(5)]
    differences = np.subtract(*against_centralized(results, "balanced_accuracy"))
    mixing = [each.summary["protocol"]["mixing"] for each in results]
    median = np.median(differences)
    yield median >= -0.04, f"median {median:+.3f} of {differences.round(3)}, mixing {mixing}"


def speed(folder):
    """100 nodes take 2,000 steps on 10,000 images in under 15 s on Ray."""
    with Usage() as usage:
        result = emulator.run(gadget(data_sets(folder)["mnist"], 0.02, runtime={"backend": "ray"}))
    yield (
        usage.seconds < 15,
        f"{usage.seconds:.1f} s in all, {result.measured['wall_s']:.1f} s of it gossip;"
        f" {sum(usage.processor.values()):.1f} s of processor time",
    )


def memory(folder):
    """Ten times the rows take no more than ten times the memory."""
    images = read_files(files_in(folder / "mnist"), Columns(None), {})
    peaks = []
    for rows in (1000, 10_000, 100_000):
        taken = np.arange(rows) % len(images.labels)
        data = {"features": images.numbers[taken], "labels": images.labels[taken], "positive": 8}
        with Usage() as usage:
            emulator.run(gadget(data, 0.1, runtime=RAY))
        peaks.append(usage.peak / 2**20)
    # The first size is little but the processes themselves.
    growth = (peaks[2] - peaks[0]) / (100_000 - 1000) * 2**20 / (8 * images.numbers.shape[1])
    yield (
        peaks[2] <= 10 * peaks[1],
        f"{np.round(peaks)} MiB for 1,000, 10,000 and 100,000 rows: {growth:.1f} copies of a row",
    )


def mlp(folder):
    """30 nodes on Ray come within 0.03 of a good centralized MLP, and beat learning alone."""
    result = emulator.run(emulator.load(EXAMPLES / "mlp.yaml", {"runtime": RAY}))
    accuracy = result.measured["accuracy"]
    centralized, alone = (
        result.summary["baselines"][name]["accuracy"] for name in ("centralized", "alone")
    )
    yield (
        centralized >= 0.96 and accuracy >= centralized - 0.03 and accuracy > alone,
        f"mean node {accuracy:.3f}, centralized {centralized:.3f}, alone {alone:.3f}",
    )


class Usage:
    """The time, processor time and peak resident memory of this process and those it starts."""

    def __enter__(self):
        self.peak, self.processor = 0, {}
        self._began, self._used = time.monotonic(), time.process_time()
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self.seconds = time.monotonic() - self._began
        self._done.set()
        self._watcher.join()
        self.processor["own"] = time.process_time() - self._used

    def _watch(self):
        own = psutil.Process()
        while not self._done.wait(0.2):
            resident = own.memory_info().rss
            for child in own.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    resident += child.memory_info().rss
                    self.processor[child.pid] = sum(child.cpu_times()[:2])
            self.peak = max(self.peak, resident)


CHECKS = {each.__name__: each for each in (speed, quality, placement, settling, skew, memory, mlp)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("checks", nargs="*", help=f"some of {', '.join(CHECKS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"there is no check {min(unknown)}; use {', '.join(CHECKS)}")
    failures = 0
    for name in arguments.checks or CHECKS:
        print(f"{name}: {CHECKS[name].__doc__}")
        for passed, figures in CHECKS[name](arguments.data):
            print(f"  {'ok' if passed else 'FAILED'}  {figures}", flush=True)
            failures += not passed
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
