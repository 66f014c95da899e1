"""Graphs, and plain iterations of the protocols, against which predictions are checked."""

import networkx as nx
import numpy as np
from scipy import sparse

from emulator.links.table import LinkTable
from emulator.networks.graph import Graph, adjacency_from_edges


def as_graph(network):
    network = network.subgraph(max(nx.connected_components(network), key=len))
    network = nx.convert_node_labels_to_integers(network, ordering="sorted")
    first, second = np.array(network.edges, dtype=int).reshape(-1, 2).T
    return Graph(adjacency_from_edges(len(network), first, second), range(len(network)))


def planted(sizes, p_in, p_out):
    return p_out + (p_in - p_out) * np.eye(len(sizes))


def link_table(
    graph, latency=0.0, jitter=0.0, bandwidth=np.inf, loss=0.0, uplink=np.inf, compute=0.0
):
    per_link = (np.broadcast_to(x, 2 * graph.edges) for x in (latency, jitter, bandwidth, loss))
    return LinkTable(
        *per_link, uplink, np.broadcast_to(compute, graph.nodes), np.zeros(graph.nodes)
    )


def mixing_matrix(graph, mixing, lazy=False):
    adjacency, degrees = graph.adjacency, graph.degrees
    identity = sparse.eye_array(graph.nodes)
    if mixing == "neighbour":
        matrix = sparse.diags_array(1 / degrees) @ adjacency
    elif mixing == "push-sum":
        matrix = (adjacency + identity) @ sparse.diags_array(1 / (degrees + 1))
    else:
        matrix = adjacency.copy()
        matrix.data = 1 / (1 + np.maximum(degrees[graph.senders], degrees[graph.receivers]))
        matrix = matrix + sparse.diags_array(1 - matrix.sum(axis=1))
    return sparse.csr_array((matrix + identity) / 2 if lazy else matrix)


def iterate(graph, mixing, initial, epsilon, lazy=False):
    """The relative error of every round, up to the first within epsilon."""
    matrix = mixing_matrix(graph, mixing, lazy)
    influence = graph.degrees if mixing == "neighbour" else None
    sums = initial - np.average(initial, axis=0, weights=influence)
    sums /= np.abs(sums).max()
    weights, errors = np.ones((graph.nodes, 1)), [1.0]
    while errors[-1] > epsilon:
        sums, weights = matrix @ sums, matrix @ weights
        errors.append(np.abs(sums / weights).max())
    return np.array(errors)
