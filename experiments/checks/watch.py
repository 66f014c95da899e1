"""Checks that a run takes the same measured seconds with its live view open in a browser.

    python -m experiments.checks.watch [PAIRS]

It needs Chromium and an idle machine, takes about three minutes, and fails if the median of a
scenario's runs moves by 1% or more.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium
from tests.support.processes import COMMAND

EXPERIMENTS = Path(__file__).parents[1]
SCENARIOS = {
    "consensus, 12 actors": [EXPERIMENTS / "demo.yaml"],
    "GADGET, 100 nodes": [EXPERIMENTS / "learning" / "gadget.yaml"],
}


def measure(arguments, page=None):
    """The measured seconds, and how many different pages the browser was sent."""
    versions = set()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *COMMAND,
            "run",
            *arguments,
            "--json",
            "--out",
            folder,
            *["--watch"] * bool(page),
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as run:
            if page:
                page.on("response", lambda sent: versions.add(sent.headers.get("x-version")))
                page.goto(run.stderr.readline().split()[-1], timeout=120_000)
            printed, complaints = run.communicate()
    if run.returncode:
        sys.exit(complaints)
    if page:
        page.wait_for_selector(".status.converged")
        page.close()
    return json.loads(printed)["measured"]["time_s"], len(versions)


def main(pairs="3"):
    changes = []
    with chromium() as browser:
        for name, arguments in SCENARIOS.items():
            alone, watched = [], []
            for _ in range(int(pairs)):
                alone.append(measure(arguments)[0])
                seconds, pages = measure(arguments, browser.new_page())
                watched.append(seconds)
                print(f"{name}: {alone[-1]:.4f} s alone, {seconds:.4f} s with {pages} pages shown")
            changes.append(statistics.median(watched) / statistics.median(alone) - 1)
            print(f"{name}: the median changes by {changes[-1]:+.3%}")
    return max(map(abs, changes)) >= 0.01


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
