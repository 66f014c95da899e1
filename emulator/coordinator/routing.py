"""Whether a run's frames are quicker through switches or on direct streams.

The costs are processor seconds, measured with a process for each node. Only their ratios matter.
"""

import numpy as np

from emulator.runtime.job import Job
from emulator.runtime.placement import host_of_nodes, place

_MESSAGE, _BYTE = 130e-6, 1.2e-9
"""What a gRPC message and each of its bytes cost, at both ends together."""
_SORTED_FRAME, _SWITCHED_BYTE = 5e-6, 2e-9
_CORES_FOR_A_SWITCH = 3
"""A switch does a third of the work of its hosts' messages, and does it on one core."""
_WORTHWHILE = 0.85
"""Switches must cut the cost to this share, to be worth another process."""
_FEWEST_HOSTS = 4


def switches_pay(job: Job, hosts: int, row_bytes: float, cores: float) -> bool:
    """Whether switches are quicker, for a node's `row_bytes` and each machine's `cores`."""
    # Events wait for one message after another, so a second hop costs more than it saves.
    if hosts < _FEWEST_HOSTS or not job.settings.in_rounds:
        return False
    graph, host_of = job.graph, host_of_nodes(place(job.graph, hosts))
    receivers, senders = graph.receivers, graph.senders
    if job.schedule:
        receivers, senders = np.divmod(job.schedule.active(1), graph.nodes)
    crossing = host_of[senders] != host_of[receivers]
    rows = np.unique(senders[crossing].astype(np.int64) * hosts + host_of[receivers[crossing]])
    frames = len(np.unique(host_of[rows // hosts].astype(np.int64) * hosts + rows % hosts))
    # A host with one node has the same frame for all, which goes to the switch once.
    uploaded = hosts if hosts == graph.nodes else len(rows)
    direct = frames * _MESSAGE + len(rows) * row_bytes * _BYTE
    switched = 2 * hosts * _MESSAGE + frames * _SORTED_FRAME
    switched += (uploaded + len(rows)) * row_bytes * _SWITCHED_BYTE
    cores = min(cores, hosts)
    return switched / min(cores, _CORES_FOR_A_SWITCH) < _WORTHWHILE * direct / cores
