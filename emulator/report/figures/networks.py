"""Pictures of a network: its edges, its adjacency matrix and its spectrum."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import linalg

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.report.figures.style import COLOURS, GREY
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.spectrum import BlockSpectrum
from emulator.theory.mixing import averaging_matrix

MOST_LAID_OUT_NODES, MOST_SPECTRUM_NODES = 2_000, 10_000
_MOST_PIXELS = 500


def draw_network(axes: Axes, graph: Graph) -> None:
    """At the nodes' positions, or else by a spring layout. Edges between communities stand out."""
    places, communities = _layout(graph), _communities(graph)
    once = graph.senders < graph.receivers
    ends = np.column_stack([graph.senders[once], graph.receivers[once]])
    crossing = communities[ends[:, 0]] != communities[ends[:, 1]]
    for chosen, colour in (~crossing, GREY), (crossing, "black"):
        faint = float(np.clip(12 / np.sqrt(chosen.sum() + 1), 0.03, 0.6))
        lines = LineCollection(list(places[ends[chosen]]), colors=colour, lw=0.4, alpha=faint)
        axes.add_collection(lines)
    colours = np.array(COLOURS)[communities % len(COLOURS)]
    size = np.clip(2500 / graph.nodes, 4, 40)
    axes.scatter(
        places[:, 0], places[:, 1], s=size, c=colours, edgecolors="white", linewidths=0.3, zorder=2
    )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def draw_adjacency(axes: Axes, graph: Graph) -> None:
    """Nodes in the order of their communities. In a large graph a pixel is a group of them."""
    communities, side = _communities(graph), min(graph.nodes, _MOST_PIXELS)
    pixels = np.argsort(np.argsort(communities, kind="stable")) * side // graph.nodes
    links = pixels[graph.receivers] * side + pixels[graph.senders]
    counts = np.bincount(pixels)
    density = np.bincount(links, minlength=side**2).reshape(side, side) / np.outer(counts, counts)
    extent = 0, graph.nodes, graph.nodes, 0
    axes.imshow(density, cmap="Greys", vmin=0, extent=extent, interpolation="none")
    ends = np.cumsum([0, *np.bincount(communities)])
    for number, (first, last) in enumerate(pairwise(ends)):
        square = [first, last, last, first, first], [first, first, last, last, first]
        axes.plot(*square, color=COLOURS[number % len(COLOURS)], clip_on=False, zorder=3)
    axes.set(xlabel="node", ylabel="node")
    axes.spines[["top", "right"]].set_visible(True)


def draw_spectrum(axes: Axes, graph: Graph, blocks: Blocks) -> None:
    """All eigenvalues of the normalized Laplacian, beside the theory for the block model."""
    values, theory = _eigenvalues(graph), BlockSpectrum(blocks)
    low, high = theory.edges
    width = (high - low) / np.clip(np.sqrt(graph.nodes) / 2, 8, 40)
    bins = np.arange(low - np.ceil(low / width) * width, values[-1] + width, width)
    axes.hist(values, list(bins), density=True, color=COLOURS[5], label="drawn graph")
    grid = np.linspace(low, high, 400)
    density = theory.density(grid)
    axes.plot(grid, density, color="black", label="predicted bulk")

    # A single eigenvalue makes no visible bar, so the isolated ones get marks.
    below, height = len(theory.below), 0.07 * density.max()
    apart = np.append(values[:below], values[len(values) - len(theory.above) :])
    axes.vlines(apart, 0, height, color=COLOURS[0], label="isolated, in the drawn graph")
    for isolated, lift, colour, name in (
        (theory.isolated, 1.3, "black", "predicted"),
        (BlockSpectrum(blocks, "paper").isolated, 1.9, COLOURS[1], "predicted, paper's form"),
    ):
        axes.plot(isolated, [lift * height] * len(isolated), "v", color=colour, label=name)
    axes.set(xlabel="eigenvalue λ of the normalized Laplacian", ylabel="density")
    axes.legend(loc="upper left")


def _communities(graph: Graph) -> Ints:
    return np.zeros(graph.nodes, int) if graph.communities is None else graph.communities


def _layout(graph: Graph) -> Floats:
    if graph.positions is not None:
        return graph.positions[:, :2]
    import networkx as nx

    _check_size(graph, MOST_LAID_OUT_NODES, "a network is laid out")
    places = nx.spring_layout(nx.from_scipy_sparse_array(graph.adjacency), seed=0)
    points = np.array([places[node] for node in range(graph.nodes)])
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]  # The long side lies flat.


def _eigenvalues(graph: Graph) -> Floats:
    _check_size(graph, MOST_SPECTRUM_NODES, "a spectrum is computed")
    # Single precision halves the time, and is far finer than a picture.
    matrix = averaging_matrix(graph, "neighbour").symmetric.astype(np.float32)
    return 1.0 - linalg.eigvalsh(matrix.toarray(), overwrite_a=True, check_finite=False)[::-1]


def _check_size(graph: Graph, most: int, work: str) -> None:
    if graph.nodes > most:
        raise InputError(f"{work} for up to {most:,} nodes, not {graph.nodes:,}")
