"""How many hosts a run has, and which nodes each one holds."""

from collections.abc import Sequence

import numpy as np

from emulator.arrays import Ints
from emulator.errors import InputError
from emulator.networks.graph import Graph

_NODES_PER_CPU = 8


def count_actors(actors: int | str, nodes: int, cpus: int, heavy: bool = False) -> int:
    """The number of hosts. `auto` gives a small network one for each node, unless `heavy`."""
    if isinstance(actors, int):
        if actors > nodes:
            raise InputError(
                f"runtime.actors: {actors} is more than the {nodes} nodes; use per-node or fewer"
            )
        return actors
    few = nodes <= (1 if heavy else _NODES_PER_CPU) * cpus
    return nodes if actors == "per-node" or few else max(cpus, 2)


def place(graph: Graph, hosts: int) -> list[Ints]:
    """Each host's nodes, ascending. Hosts get equal work, and neighbours tend to stay together.

    Hosts next to each other in the list hold nearby parts of the network.
    """
    if hosts == 1:
        return [np.arange(graph.nodes)]
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    order = reverse_cuthill_mckee(graph.adjacency, symmetric_mode=True)
    if graph.communities is not None:
        order = order[np.argsort(graph.communities[order], kind="stable")]
    work = np.cumsum(graph.degrees[order] + 1)
    steps = np.arange(1, hosts)
    cuts = np.searchsorted(work, work[-1] * steps / hosts, side="right")
    # A hub may outweigh a whole share, and yet every host needs a node.
    cuts = np.maximum.accumulate(np.clip(cuts - steps, 0, graph.nodes - hosts)) + steps
    return [np.sort(ids) for ids in np.split(order, cuts)]


def host_of_nodes(placement: Sequence[Ints]) -> Ints:
    hosts = np.empty(sum(map(len, placement)), np.int32)
    for host, ids in enumerate(placement):
        hosts[ids] = host
    return hosts


def place_on_devices(graph: Graph, devices: Sequence[str]) -> dict[str, Ints]:
    """Place nodes on devices, by the devices' names.

    With enough devices, a node runs on the one of its name, or else node k on the k-th.
    """
    placement = place(graph, min(len(devices), graph.nodes))
    if graph.nodes > len(devices):
        return dict(zip(devices, placement, strict=True))
    names = [str(name) for name in graph.names]
    chosen = names if set(names) <= set(devices) else devices
    return {chosen[ids[0]]: ids for ids in placement}
