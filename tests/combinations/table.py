"""Writes docs/reference/combinations.md from the tested scenarios: `make reference`."""

import tempfile
from pathlib import Path

import emulator
from tests.combinations import matrix

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "combinations.md"
METHODS = {
    "consensus": "`consensus`",
    "chebyshev": "`consensus` with Chebyshev acceleration",
    "push-sum": "`push-sum`",
    "running-sums": "`push-sum` with running sums",
    "pairwise": "`pairwise`",
    "pairwise-model": "`pairwise` with a model",
    "tracking": "`tracking`",
    "gadget": "`gadget`",
    "gadget-to-one": "`gadget`, pushing to one neighbour",
    "model-averaging": "`model-averaging`",
    "compressed": "`model-averaging` with compression",
    "median": "`model-averaging` with a robust aggregate",
    "gradient-tracking": "`gradient-tracking`",
    "sgp": "`sgp`",
    "fedavg": "`fedavg`",
    "all-reduce": "`all-reduce`",
    "gossip-learning": "`gossip-learning`",
    "ad-psgd": "`ad-psgd`",
    "floating": "`floating-gossip`",
    "floating-model": "`floating-gossip` with a model",
    "own-rounds": "your `RoundProtocol`",
    "own-model": "your `RoundProtocol` with a model",
    "own-timers": "your `EventProtocol`",
}
TOPOLOGIES = {
    "sbm": "Fixed",
    "redrawn": "Redrawn",
    "exponential": "Directed",
    "one-peer": "Directed and changing",
    "mobility": "Moving nodes",
}
CONDITIONS = {"none": "no", "crash": "if no link is cut", "leave": "if no cut link returns"}
INTRODUCTION = """\
# What combines

<!-- Written by tests/combinations/table.py. -->

Any method runs on any topology, with or without [faults](faults.md), unless the method itself rules
that out. Every "yes" below is tested to give the same result on `sim` and over real sockets.

Fixed topologies are the [networks](networks.md) that are drawn once or read from a file. The
directed ones here are `exponential`, without and with `one_peer`. Moving nodes are in
[contacts](contacts.md).
`fedavg` and `all-reduce` take only the nodes from a network, and lay their own links.
"""


def refusal(folder, *combination):
    """The reason, or None if the combination runs."""
    try:
        emulator.inspect(matrix.scenario(folder, *combination))
    except emulator.InputError as error:
        return str(error).partition(" here: ")[2] or error
    return None


def page(folder):
    reasons = {}

    def cell(*pair):
        for fault, verdict in CONDITIONS.items():
            if reason := refusal(folder, *pair, fault):
                return f"{verdict} ({reasons.setdefault(reason, len(reasons) + 1)})"
        return "yes"

    rows = [["Method", *TOPOLOGIES.values()], ["---"] * (len(TOPOLOGIES) + 1)]
    rows += [[name, *(cell(key, each) for each in TOPOLOGIES)] for key, name in METHODS.items()]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    notes = "".join(f"{n}. {why[0].upper()}{why[1:]}.\n" for why, n in reasons.items())
    return f"{INTRODUCTION}\n{table}\n{notes}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as inputs:
        matrix.write_inputs(Path(inputs))
        PAGE.write_text(page(Path(inputs)), encoding="utf-8")
