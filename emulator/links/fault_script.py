"""From the scenario's `faults` to the links and nodes that they hit."""

from collections.abc import Sequence

import numpy as np

from emulator.arrays import Bools
from emulator.errors import InputError
from emulator.links.faults import FaultScript
from emulator.machine import check_memory
from emulator.networks.graph import Graph
from emulator.networks.lookup import choose_nodes, find_edges, joins_communities
from emulator.scenario.faults import Churn, Crash, Fault, Leave, LinkFailure, SpeedChange, Split


def build_script(faults: Sequence[Fault], graph: Graph, seed: int) -> FaultScript:
    check_memory("faults", "the links that they hit", 4 * len(faults) * len(graph.senders))
    links, crashes = [], np.zeros((len(faults), graph.nodes), bool)
    for rule, fault in enumerate(faults):
        key = f"faults.{rule}"
        if isinstance(fault, Crash | Leave):
            chosen = choose_nodes(graph, fault.nodes, fault.fraction, seed, key)
            crashes[rule] = chosen & isinstance(fault, Crash)
            links.append(chosen[graph.senders] | chosen[graph.receivers])
        else:
            links.append(_links(fault, graph, seed, key))
    if crashes.any(axis=0).all():
        raise InputError("faults: all nodes crash, and none is left to agree; spare some")

    def column(name: str, otherwise: float) -> np.ndarray:
        given = (getattr(fault, name, None) for fault in faults)
        return np.array([otherwise if x is None else getattr(x, "amount", x) for x in given], float)

    return FaultScript(
        start=column("at", 0),
        end=column("until", np.inf),
        in_rounds=np.array([all(time.in_rounds for time in fault.times) for fault in faults]),
        links=np.array(links),
        latency=column("latency", np.nan),
        bandwidth=column("bandwidth", np.nan),
        away=column("away", 0),
        session=column("session", 0),
        crashes=crashes,
    )


def _links(
    fault: Churn | LinkFailure | Split | SpeedChange, graph: Graph, seed: int, key: str
) -> Bools:
    if isinstance(fault, Split) and fault.nodes:
        side = choose_nodes(graph, fault.nodes, None, seed, key)
        return side[graph.senders] != side[graph.receivers]
    if isinstance(fault, Churn):
        return np.ones(len(graph.senders), bool)
    if isinstance(fault, Split) or fault.edges == "between":
        return joins_communities(graph, key)
    if fault.edges == "all":
        return np.ones(len(graph.senders), bool)
    return find_edges(graph, fault.edges, f"{key}.edges")
