"""What can be said of a run with scripted faults."""

import numpy as np

from emulator.links.faults import Faults, FaultScript
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.theory.seconds import predict_seconds

_SETTLED = 200
"""Rounds after which their length is steady."""


def round_length(graph: Graph, links: LinkTable, bits: float, seed: int) -> float:
    return predict_seconds(graph, links, bits, _SETTLED, seed).time / _SETTLED


def seconds_under_speed_changes(
    graph: Graph, links: LinkTable, script: FaultScript, bits: float, rounds: int, seed: int
) -> float:
    """Between two changes rounds have a steady length, and one that has begun keeps it."""
    faults = Faults(script, graph.receivers, graph.senders, seed)
    changes = np.concatenate([script.start, script.end])
    in_rounds = np.tile(script.in_rounds, 2)
    done, time = 0, 0.0
    while done < rounds:
        length = round_length(graph, faults.speeds(links, time, done), bits, seed)
        with np.errstate(divide="ignore", invalid="ignore"):
            ahead = np.ceil(np.where(in_rounds, changes - done, (changes - time) / length))
        steady = int(ahead[ahead > 0].min(initial=rounds - done))
        done, time = done + steady, time + steady * length
    return time
