"""The time and peak memory of a command, with all the processes that it starts."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from emulator.errors import RunError
from experiments.benchmarks.workloads import Sections

COMMAND = (sys.executable, "-m", "emulator")
PROGRAMS = Path(__file__).parent / "programs"
_SAMPLING_SHARE = 0.05
"""Of one CPU. Reading the PSS of a hundred processes is slow, so they are sampled less often."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    pss_mb: float
    """The peak of the summed proportional set sizes, which count a shared page once."""
    rss_mb: float
    """The peak of the summed resident set sizes, which count it in every process."""
    output: str

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


def watch(command: Sequence[str | Path]) -> Usage:
    """Run a command to its end. Raises if it fails."""
    pss = rss = 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors) as process:
            root = psutil.Process(process.pid)
            while process.poll() is None:
                before = time.thread_time()
                now_pss, now_rss = _megabytes(root)
                pss, rss = max(pss, now_pss), max(rss, now_rss)
                with suppress(subprocess.TimeoutExpired):
                    process.wait((time.thread_time() - before) / _SAMPLING_SHARE)
        seconds = time.perf_counter() - began
        if process.returncode:
            errors.seek(0)
            raise RunError(f"{command} ended with status {process.returncode}:\n{errors.read()}")
        output.seek(0)
        return Usage(seconds, pss, rss, output.read())


def watch_scenario(verb: str, scenario: Sections) -> Usage:
    """`gossip-emu VERB` in a fresh process."""
    with tempfile.TemporaryDirectory() as folder:
        file = save(scenario, Path(folder, "scenario.yaml"))
        out = ["--out", f"{folder}/run"] if verb == "run" else []
        return watch([*COMMAND, verb, file, "--json", *out])


def save(scenario: Sections, file: Path) -> Path:
    file.write_text(json.dumps(scenario, default=str))
    return file


def _megabytes(root: psutil.Process) -> tuple[float, float]:
    pss = rss = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # It has just ended.
            memory = process.memory_full_info()
            pss, rss = pss + memory.pss, rss + memory.rss
    return pss / 1e6, rss / 1e6
