"""From the scenario's `faults` to the links and nodes that they hit."""

from collections.abc import Sequence

import numpy as np

from emulator.arrays import Bools
from emulator.errors import InputError
from emulator.links.faults import FaultScript
from emulator.machine import check_memory
from emulator.networks.graph import Graph
from emulator.networks.lookup import choose_nodes, find_edges, joins_communities
from emulator.scenario.faults import (
    Byzantine,
    Churn,
    Crash,
    Fault,
    Leave,
    LinkFailure,
    SpeedChange,
    Split,
)

_LITTLE = 1.5
"""The default `z` of little-is-enough: within the honest spread, so that trimming misses it."""


def build_script(faults: Sequence[Fault], graph: Graph, seed: int) -> FaultScript:
    check_memory("faults", "the links that they hit", 4 * len(faults) * len(graph.senders))
    links, crashes = [], np.zeros((len(faults), graph.nodes), bool)
    liars, deviations = np.zeros_like(crashes), np.full(len(faults), np.nan)
    for rule, fault in enumerate(faults):
        key = f"faults.{rule}"
        if isinstance(fault, Byzantine):
            chosen = choose_nodes(graph, fault.nodes, fault.fraction, seed, key)
            liars[rule] = chosen & (fault.attack != "label-flip")
            deviations[rule] = (fault.z or _LITTLE) * (fault.attack == "little-is-enough")
            links.append(np.zeros(len(graph.senders), bool))
        elif isinstance(fault, Crash | Leave):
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
        liars=liars,
        deviations=deviations,
        clients=graph.clients,
    )


def byzantine_nodes(faults: Sequence[Fault], graph: Graph, seed: int, attack: str = "") -> Bools:
    """Mark the nodes that make this attack, or any."""
    chosen = np.zeros(graph.nodes, bool)
    for rule, fault in enumerate(faults):
        if isinstance(fault, Byzantine) and attack in ("", fault.attack):
            chosen |= choose_nodes(graph, fault.nodes, fault.fraction, seed, f"faults.{rule}")
    return chosen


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
