"""disropt and decent-bench on the same graph and values, from an environment of their own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from emulator.errors import RunError
from emulator.machine import cache_folder
from experiments.benchmarks.averaging import REPEATS, Timing, Work, beside_product, by_both_routes
from experiments.benchmarks.processes import PROGRAMS
from experiments.benchmarks.tables import Case, Row

PACKAGES = ("disropt==0.1.9", "decent-bench==0.3.0", "mpi4py==4.1.2", "mpich==5.0.2")
TOLERANCE = 1e-12

_VECTORS = {"disropt": 30_000, "bare-grpc": 30_000, "decent-bench": 300_000}
"""How many a repeat delivers: a second or two of work, which ends before the values agree."""
_SETTINGS = {
    # MPI talks through shared memory alone, and each process computes on one thread.
    "MPIR_CVAR_CH4_NETMOD": "ucx",
    "UCX_TLS": "self,sm",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # A process that waits inside MPI gives its CPU to the others.
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "100",
}


def peer_program(name: str) -> Path:
    """From an environment with the peers and no Ray, which is created on first use."""
    folder, wanted = cache_folder() / "peers", "\n".join(PACKAGES)
    if not (installed := folder / "packages.txt").exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)
        installed.write_text(wanted)
    return folder / "bin" / name


@cache
def by_peer(peer: str, work: Work) -> Timing:
    """The best of the repeats. Raises unless the peer computes the values that we do."""
    rounds = max(min(_VECTORS[peer] // work.weights.nnz, 60), 1)
    program = PROGRAMS / f"run_{peer.replace('-', '_')}.py"
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "given.npz"), Path(folder, "answer.npz")
        weights = work.weights.toarray()
        np.savez(given, weights=weights, initial=work.initial, rounds=rounds, repeats=REPEATS)
        command = [*_python(peer, work.nodes), "-W", "ignore", program, given, answer]
        subprocess.run(list(map(str, command)), env=os.environ | _SETTINGS, check=True)
        with np.load(answer) as arrays:
            crossed = rounds * work.weights.nnz * (peer == "bare-grpc")
            timing = Timing(rounds, float(arrays["seconds"].min()), arrays["values"], crossed)
    if not (difference := work.difference(timing)) <= TOLERANCE:
        raise RunError(f"{peer}'s values differ from ours by {difference:.3g}")
    return timing


def _python(peer: str, nodes: int) -> list[str | Path]:
    if peer == "bare-grpc":
        return [sys.executable]
    # This launcher forks its processes, and opens no port.
    launcher = [peer_program("mpiexec.gforker"), "-n", str(nodes)] * (peer == "disropt")
    return [*launcher, peer_program("python")]


def _a_process_a_node(work: Work) -> Iterator[Row]:
    yield _row(work, "one a node", "disropt, MPI on shared memory", by_peer("disropt", work))
    for runtime, hosts in ("per-node", "Ray actors"), ("processes", "processes"):
        for timing, mark in zip(by_both_routes(work, runtime), (" (chosen)", ""), strict=True):
            route = "through a switch" if timing.switched else "direct streams"
            yield _row(work, "one a node", f"gossip-emu, {hosts}, {route}{mark}", timing)


def _others(work: Work) -> Iterator[Row]:
    shared, bare = beside_product(work.nodes, "shared")
    yield _row(work, "one a node", "bare grpc.aio, direct streams", by_peer("bare-grpc", work))
    yield _row(work, "two, shared", "gossip-emu, gRPC", shared)
    yield _row(work, "one", "decent-bench", by_peer("decent-bench", work))
    yield _row(work, "one", "gossip-emu, sim", beside_product(work.nodes, "sim")[0])
    yield _row(work, "one", "bare SciPy product", bare)


def _row(work: Work, processes: str, tool: str, timing: Timing) -> Row:
    return {
        "processes": processes,
        "tool": tool,
        "vectors a second": work.weights.nnz / timing.round_s,
        "times disropt": by_peer("disropt", work).round_s / timing.round_s,
        "rounds": timing.rounds,
        "messages": timing.rounds * work.weights.nnz,
        "crossed a socket": timing.crossed,
        "values differ from sim by": work.difference(timing),
    }


CASES: dict[str, Case] = {
    "peers-30": partial(_a_process_a_node, Work(30)),
    "peers-100": partial(_a_process_a_node, Work(100)),
    "peers-ring": partial(_a_process_a_node, Work(31, degree=2)),  # An even ring would oscillate.
    "peers-degree-4": partial(_a_process_a_node, Work(30, degree=4)),
    "others-30": partial(_others, Work(30)),
    "others-100": partial(_others, Work(100)),
}
