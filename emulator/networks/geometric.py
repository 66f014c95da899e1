"""Geometric graphs: random or given positions, with an edge between nodes in range."""

import math
from decimal import ROUND_CEILING, Context

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import Delaunay, KDTree

from emulator.arrays import Array, Floats
from emulator.errors import InputError
from emulator.files.table_files import read_table
from emulator.networks.columns import ColumnRoles, find_columns, headings_for
from emulator.networks.communities import with_communities
from emulator.networks.components import KEEP_LARGEST, describe_components, is_connected
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.ids import could_be_ids, distinct_ids, number_ids
from emulator.networks.limits import check_size, draws_allowed, is_hopeless
from emulator.networks.places import GLOBE, PLACE_ROLES, PLANE, read_places
from emulator.scenario.networks import Geometric, Positions

_SLACK = 1 + 1e-12
"""A margin on the range, so that rounding does not part nodes exactly one range apart."""
_ROLES = (*PLACE_ROLES, "id", "community")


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
            adjacency = in_range(KDTree(positions), spec.range)
            if is_connected(adjacency):
                return Graph(adjacency, range(spec.nodes), positions=positions, draws=draw)
    enough = spec.side * math.sqrt((math.log(spec.nodes) + 4) / (math.pi * spec.nodes))
    raise InputError(
        f"network.range: {spec.nodes:,} nodes in this square are too far apart to come out"
        f" connected. Raise the range to about {round_up(enough, 2)}m, or shorten network.side"
    )


def read_positions(spec: Positions) -> Graph:
    """The graph of the nodes in range. It is connected, unless its largest component is wanted."""
    table = read_table(spec.path, headings=headings_for(_ROLES, spec.columns))
    check_size(spec.path, table.rows)
    columns = _in_usual_order(find_columns(table, _ROLES, spec.columns, "network.columns"))
    positions = read_places(columns, spec.range)
    if "z" in columns:
        positions = np.column_stack((positions, table.numbers(columns["z"]) * columns.scale("z")))
    names, places = number_ids(_ids(columns))
    rows = np.argsort(places)
    positions = positions[rows]
    if np.abs(positions).max() > 1e15:
        raise table.error(rows[np.abs(positions).max(axis=1).argmax()], "is too far for metres")

    tree = KDTree(positions)
    check_size("network.range", table.rows, (tree.count_neighbors(tree, spec.range) - tree.n) / 2)
    graph = Graph(in_range(tree, spec.range), names, positions=positions, notes=(*columns.notes,))
    if not spec.largest_component and not is_connected(graph.adjacency):
        raise InputError(
            f"{spec.path}: {describe_components(graph)}. {KEEP_LARGEST}, or raise network.range to"
            f" {round_up(least_connecting_range(positions), 4)}m, the least that connects all"
        )
    if "community" in columns:
        return with_communities(graph, table.ids(columns["community"])[rows, 0])
    return graph


def least_connecting_range(positions: Floats) -> float:
    """The least range that connects all: the longest edge of a minimum spanning tree."""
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


def in_range(tree: KDTree, distance: float) -> sparse.csr_array:
    pairs = tree.query_pairs(distance * _SLACK, output_type="ndarray")
    return adjacency_from_edges(tree.n, pairs[:, 0], pairs[:, 1])


def _in_usual_order(columns: ColumnRoles) -> ColumnRoles:
    """Assign roles to a table without a header, whose rows are `x y` or `id x y`."""
    table = columns.table
    if columns.positional and table.width == 2:
        return columns.in_order(*PLANE)
    if columns.positional and table.width == 3 and not table.fractional(0).any():
        return columns.in_order("id", *PLANE)
    return columns


def _ids(columns: ColumnRoles) -> Array:
    """The nodes' ids. They count from 0 if no column could hold them."""
    table = columns.table
    if "id" in columns:
        return distinct_ids(table, columns["id"])
    for column in () if columns.stated else columns.unused:
        if could_be_ids(table, column):
            doubt = f"leaves open whether {table.describe(column)} holds the nodes' ids"
            raise columns.having(id=column).question(
                doubt, ["id"], PLANE if "x" in columns else GLOBE
            )
    return np.arange(table.rows)


def round_up(length: float, digits: int) -> str:
    return f"{Context(digits, ROUND_CEILING).create_decimal(length / _SLACK).normalize():f}"
