"""Which nodes are absent and which links are cut at each moment that the network picture shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter
from scipy import sparse

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.links.fault_script import build_script
from emulator.links.faults import Faults
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.ids import places_of
from emulator.results.summary import Summary, section
from emulator.scenario.faults import Fault

HERE, AWAY, CRASHED = range(3)
"""The states of a node."""


def outages(
    summary: Summary, graph: Graph, times: Floats, rounds: Floats, edges: Sequence[Ints]
) -> tuple[Array, list[Bools]]:
    """Replay the scripted faults. Per moment: each node's state, and which `edges` are cut."""
    states = np.full((len(times), graph.nodes), HERE, np.uint8)
    if not (stated := section(summary, "faults").get("stated")):
        return states, []
    faults = TypeAdapter(list[Fault]).validate_python(stated)
    nodes, seed = np.arange(graph.nodes), summary["seed"]
    graph = _probe(replace(graph, has_server="clients" in summary["protocol"]), edges, faults)
    script, loops = build_script(faults, graph, seed), graph.links_between(nodes, nodes)
    for server in loops[graph.clients :]:  # Churn spares it.
        script.links[script.away > 0, server] = False
    reader, cuts = Faults(script, graph.receivers, graph.senders, seed), []
    for state, time, done, pairs in zip(states, times, rounds, edges, strict=True):
        state[reader.severed(time, done, loops)] = AWAY
        state[reader.crashed(time, done)] = CRASHED
        cuts.append(reader.severed(time, done, graph.links_between(*pairs.T)))
    return states, cuts


def _probe(graph: Graph, edges: Sequence[Ints], faults: Sequence[Fault]) -> Graph:
    """The edges that are drawn or named, and a loop at each node, which only its absence cuts."""
    named = [each for fault in faults if isinstance(each := getattr(fault, "edges", ""), list)]
    ends = [places_of([name for edge in each for name in edge], graph.names) for each in named]
    pairs = np.concatenate([*edges, *(each.reshape(-1, 2) for each in ends)])
    adjacency = adjacency_from_edges(graph.nodes, *pairs.T) + sparse.eye_array(graph.nodes)
    return replace(graph, adjacency=adjacency.tocsr().sorted_indices())
