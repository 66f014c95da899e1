"""The links that a method lays between a network's nodes, in place of the network's own."""

from dataclasses import replace

import numpy as np

from emulator.arrays import Ints
from emulator.errors import InputError
from emulator.networks.directions import with_directions
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.topology import Topology, fixed_topology

SERVER = "server"


def star(graph: Graph) -> Topology:
    """Link every node to an added node, the server, which is a community of its own."""
    if graph.names[-1] == SERVER and graph.nodes > 1:  # As in the network that a run has stored.
        graph = without_server(replace(graph, has_server=True))
    if SERVER in graph.names:
        raise InputError(f"network: a node is called {SERVER}, as is the method's own; rename it")
    clients, names = np.arange(graph.nodes), [*map(str, graph.names), SERVER]
    star = relinked(graph, graph.nodes + 1, clients, np.full(graph.nodes, graph.nodes))
    star = replace(star, names=names, positions=None, source_rows=None, has_server=True)
    if graph.communities is not None:
        communities = np.append(graph.communities, len(graph.community_names))
        star = replace(
            star, communities=communities, community_names=[*graph.community_names, SERVER]
        )
    return Topology(star.with_notes(_note("a link from each to a server")))


def without_server(graph: Graph) -> Graph:
    if not graph.has_server:
        return graph
    communities = None if graph.communities is None else graph.communities[:-1]
    named = graph.community_names[: 0 if communities is None else int(communities.max()) + 1]
    return Graph(graph.adjacency[:-1, :-1], graph.names[:-1], communities, named)


def ring(graph: Graph) -> Topology:
    """Link the nodes into a directed ring, in the order of their ids."""
    nodes = np.arange(graph.nodes)
    ring = relinked(graph, graph.nodes, nodes, np.roll(nodes, 1))
    forwards = (ring.senders + 1) % graph.nodes == ring.receivers
    return fixed_topology(
        with_directions(ring, forwards).with_notes(_note("a ring in their order"))
    )


def relinked(graph: Graph, nodes: int, first: Ints, second: Ints) -> Graph:
    """A copy of the graph with other edges, and without link attributes or directions."""
    graph = with_directions(graph, np.ones(0, bool))
    return replace(graph, adjacency=adjacency_from_edges(nodes, first, second), link_attributes={})


def _note(links: str) -> str:
    return f"The network gives only the nodes, since the method has its own links: {links}."
