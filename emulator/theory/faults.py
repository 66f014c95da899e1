"""What can be said of a run with scripted faults."""

from collections.abc import Callable

import numpy as np

from emulator.links.faults import Faults, FaultScript
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph


def seconds_under_speed_changes(
    graph: Graph,
    links: LinkTable,
    script: FaultScript,
    round_length: Callable[[LinkTable], float | None],
    rounds: int,
    seed: int,
) -> float | None:
    """Between two changes rounds have a steady length, and one that has begun keeps it."""
    faults = Faults(script, graph.receivers, graph.senders, seed)
    changes = np.concatenate([script.start, script.end])
    in_rounds = np.tile(script.in_rounds, 2)
    done, time = 0, 0.0
    while done < rounds:
        if (length := round_length(faults.speeds(links, time, done))) is None:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            ahead = np.ceil(np.where(in_rounds, changes - done, (changes - time) / length))
        steady = int(ahead[ahead > 0].min(initial=rounds - done))
        done, time = done + steady, time + steady * length
    return time
