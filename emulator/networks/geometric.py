"""Nodes in space, with an edge wherever two are in range."""

import math
import re
from decimal import ROUND_CEILING, Context

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import Delaunay, KDTree

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.files.cells import simplify
from emulator.files.table import Table, read_table
from emulator.networks.communities import COMMUNITY_HEADINGS, with_communities
from emulator.networks.components import KEEP_LARGEST, describe_components, is_connected
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.ids import ID_HEADINGS, distinct_ids, number_ids
from emulator.networks.limits import check_size, draws_allowed, is_hopeless
from emulator.scenario.networks import Geometric, Positions

_SLACK = 1 + 1e-12
"""Nodes exactly one range apart stay neighbours, whatever the rounding of their coordinates."""
_AXIS = r"(?:pos|position|coord)?{}(?:pos|position|coord|coordinate|location)?(?:m|metres|meters)?"


def draw_geometric(spec: Geometric, rng: np.random.Generator) -> Graph:
    check_size("network.nodes", spec.nodes)
    reach = min(spec.range / spec.side, 1.0)
    share_in_range = math.pi * reach**2 - 8 / 3 * reach**3 + reach**4 / 2  # of pairs in a square
    edges = spec.nodes * (spec.nodes - 1) / 2 * share_in_range
    check_size("network", spec.nodes, edges)

    allowed = draws_allowed(4 * (spec.nodes + edges))
    lone_nodes = spec.nodes * (1 - share_in_range) ** (spec.nodes - 1)
    if not is_hopeless(math.exp(-lone_nodes), allowed):
        for draw in range(1, allowed + 1):
            positions = rng.uniform(0, spec.side, (spec.nodes, 2))
            adjacency = _in_range(KDTree(positions), spec.range)
            if is_connected(adjacency):
                return Graph(adjacency, range(spec.nodes), positions=positions, draws=draw)
    enough = spec.side * math.sqrt((math.log(spec.nodes) + 4) / (math.pi * spec.nodes))
    raise InputError(
        f"network.range: {spec.nodes:,} nodes in this square are too far apart to come out"
        f" connected. Raise the range to about {_round_up(enough, 2)}m, or shorten network.side"
    )


def read_positions(spec: Positions) -> Graph:
    """The graph in range, which is disconnected only if its largest component is wanted."""
    table = read_table(spec.path, headings=(*ID_HEADINGS, "x", "y", "z"))
    check_size(spec.path, table.rows)
    id_column, axes = _columns(table)
    ids = np.arange(table.rows) if id_column is None else distinct_ids(table, id_column)
    names, places = number_ids(ids)
    rows = np.argsort(places)
    positions = table.numbers(axes)[rows]
    if np.abs(positions).max() > 1e15:
        raise table.error(rows[np.abs(positions).max(axis=1).argmax()], "is too far for metres")

    tree = KDTree(positions)
    check_size("network.range", table.rows, (tree.count_neighbors(tree, spec.range) - tree.n) / 2)
    graph = Graph(_in_range(tree, spec.range), names, positions=positions)
    if not spec.largest_component and not is_connected(graph.adjacency):
        raise InputError(
            f"{spec.path}: {describe_components(graph)}. {KEEP_LARGEST}, or raise network.range to"
            f" {_round_up(least_connecting_range(positions), 4)}m, the least that connects all"
        )
    community = table.find(*COMMUNITY_HEADINGS)
    return graph if community is None else with_communities(graph, table.ids(community)[rows, 0])


def least_connecting_range(positions: Floats) -> float:
    """The longest edge of a minimum spanning tree, which is part of the Delaunay triangulation."""
    points = np.unique(positions, axis=0)
    if len(points) < 10:
        cells = np.arange(len(points))[np.newaxis]
    else:
        # Joggling lets Qhull triangulate grids and straight lines too.
        cells = Delaunay(points - points.mean(axis=0), qhull_options="QJ").simplices
    first, second = (cells[:, corner].ravel() for corner in np.triu_indices(cells.shape[1], 1))
    lengths = adjacency_from_edges(len(points), first, second).tocoo()
    lengths.data = np.linalg.norm(points[lengths.row] - points[lengths.col], axis=1)
    return float(csgraph.minimum_spanning_tree(lengths).max())


def _in_range(tree: KDTree, distance: float) -> sparse.csr_array:
    pairs = tree.query_pairs(distance * _SLACK, output_type="ndarray")
    return adjacency_from_edges(tree.n, pairs[:, 0], pairs[:, 1])


def _columns(table: Table) -> tuple[int | None, list[int]]:
    """The column of ids, if there is one, and those of the coordinates."""
    if table.header is None:
        if table.width == 2:
            return None, [0, 1]
        if table.width == 3 and not table.fractional(0).any():
            return 0, [1, 2]
        raise table.error(
            0, "is neither `x y` nor `id x y`; put a header such as `id x y z` above the rows"
        )
    x, y, z = (_find_axis(table.header, axis) for axis in "xyz")
    if x is None or y is None:
        raise InputError(
            f"{table.path}: the header ({', '.join(table.header)}) needs columns x and y, in"
            " metres. Convert other units, and project latitude and longitude first"
        )
    axes = [x, y] if z is None else [x, y, z]
    id_column = table.find(*ID_HEADINGS)
    if id_column is None and 0 not in (*axes, table.find(*COMMUNITY_HEADINGS)):
        return 0, axes
    return id_column, axes


def _find_axis(header: tuple[str, ...], axis: str) -> int | None:
    matches = (re.fullmatch(_AXIS.format(axis), simplify(heading)) for heading in header)
    return next((column for column, match in enumerate(matches) if match), None)


def _round_up(length: float, digits: int) -> str:
    return f"{Context(digits, ROUND_CEILING).create_decimal(length / _SLACK).normalize():f}"
