"""Graphs from networkx's generators, by name."""

import difflib
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from emulator.errors import InputError
from emulator.networks.assembly import from_networkx
from emulator.networks.components import all_reach_all
from emulator.networks.graph import Graph
from emulator.networks.limits import check_size, draws_allowed
from emulator.scenario.networks import Generated

MOST_GENERATED_EDGES = 5_000_000
"""A lower limit than for other graphs, as networkx takes hundreds of bytes for an edge."""
MOST_PAIRS_TRIED = 200_000_000
_NOT_FOR_USERS = {"create_using", "backend", "backend_kwargs"}
_SLOWNESS = 20
"""About how many edges the block sampler draws while networkx makes one."""


class GraphSize(NamedTuple):
    nodes: float
    edges: float
    pairs_tried: float = 0


def _degree(nodes: float, degree: float) -> GraphSize:
    return GraphSize(nodes, nodes * degree / 2)


def _density(nodes: float, share: float) -> GraphSize:
    """The size of a graph whose generator tries every pair of nodes."""
    return GraphSize(nodes, nodes**2 / 2 * min(share, 1), nodes**2 / 2)


def _blocks(sizes: Sequence[float], p_in: float, p_out: float) -> GraphSize:
    nodes, within = sum(sizes), sum(size**2 for size in sizes)
    return GraphSize(nodes, (within * p_in + (nodes**2 - within) * p_out) / 2, within / 2)


def _equal_blocks(blocks: float, size: float, p_in: float = 1, p_out: float = 0) -> GraphSize:
    within = blocks * size**2 / 2
    return GraphSize(blocks * size, within * (p_in + (blocks - 1) * p_out), within)


def _lattice(m: int, n: int) -> GraphSize:
    return _degree(2 * (m + 1) * (n + 1), 3)


def _sequence(degrees: Sequence[float]) -> GraphSize:
    return GraphSize(len(degrees), sum(degrees) / 2)


def _each(names: str, formula: Callable[..., GraphSize]) -> dict[str, Callable[..., GraphSize]]:
    return dict.fromkeys(names.split(), formula)


def _matrix(sizes: Sequence[float], p: Any) -> GraphSize:
    edges = sum(a * b * p[i][j] for i, a in enumerate(sizes) for j, b in enumerate(sizes)) / 2
    return GraphSize(sum(sizes), edges, sum(size**2 for size in sizes) / 2)


SIZES: dict[str, Callable[..., GraphSize]] = {
    **_each(
        "path_graph cycle_graph star_graph wheel_graph empty_graph random_labeled_tree gn_graph"
        " gnr_graph random_powerlaw_tree scale_free_graph",
        lambda n: _degree(n, 4),
    ),
    **_each("ladder_graph circular_ladder_graph", lambda n: _degree(2 * n, 3)),
    **_each("complete_graph turan_graph", lambda n: _density(n, 1)),
    **_each("erdos_renyi_graph gnp_random_graph binomial_graph", lambda n, p: _density(n, p)),
    **_each(
        "gnm_random_graph dense_gnm_random_graph hnm_harary_graph", lambda n, m: GraphSize(n, m)
    ),
    **_each("barabasi_albert_graph powerlaw_cluster_graph", lambda n, m: GraphSize(n, n * m)),
    **_each(
        "watts_strogatz_graph connected_watts_strogatz_graph newman_watts_strogatz_graph"
        " hkn_harary_graph",
        lambda n, k: _degree(n, k),
    ),
    **_each("triangular_lattice_graph hexagonal_lattice_graph", _lattice),
    **_each(
        "caveman_graph connected_caveman_graph relaxed_caveman_graph",
        lambda l, k: _equal_blocks(l, k),  # noqa: E741
    ),
    **_each(
        "random_geometric_graph soft_random_geometric_graph",
        lambda n, radius, dim: _degree(n, n * min(1, (1.8 * radius) ** dim)),
    ),
    **_each("configuration_model havel_hakimi_graph", lambda deg_sequence: _sequence(deg_sequence)),
    **_each("margulis_gabber_galil_graph", lambda n: _degree(n * n, 8)),
    "LFR_benchmark_graph": lambda n, average_degree: _degree(n, average_degree or 20),
    "balanced_tree": lambda r, h: _degree(math.pow(r, h) + h, 4),
    "barbell_graph": lambda m1, m2: GraphSize(2 * m1 + m2, m1**2 + m2),
    "binomial_tree": lambda n: _degree(math.pow(2, n), 2),
    "chordal_cycle_graph": lambda p: _degree(p, 6),
    "circulant_graph": lambda n, offsets: GraphSize(n, n * len(offsets)),
    "complete_bipartite_graph": lambda n1, n2: GraphSize(n1 + n2, n1 * n2),
    "complete_multipartite_graph": lambda subset_sizes: _blocks(subset_sizes, 0, 1),
    "dorogovtsev_goltsev_mendes_graph": lambda n: _degree(math.pow(3, n) / 2, 4),
    "dual_barabasi_albert_graph": lambda n, m1, m2: GraphSize(n, n * max(m1, m2)),
    "duplication_divergence_graph": lambda n, p: _density(n, p / 10),
    "expected_degree_graph": lambda w: _sequence(w),
    "extended_barabasi_albert_graph": lambda n, m: GraphSize(n, n * m, n**2),
    "fast_gnp_random_graph": lambda n, p: _degree(n, n * p),
    "full_rary_tree": lambda n: _degree(n, 2),
    "gaussian_random_partition_graph": lambda n, s, p_in, p_out: _equal_blocks(
        n / s, s, p_in, p_out
    ),
    "geographical_threshold_graph": lambda n: _density(n, 0.1),
    "grid_2d_graph": lambda m, n: _degree(m * n, 4),
    "grid_graph": lambda dim: _degree(math.prod(map(float, dim)), 2 * len(dim)),
    "hypercube_graph": lambda n: _degree(math.pow(2, n), n),
    "lollipop_graph": lambda m, n: GraphSize(m + n, m**2 / 2 + n),
    "navigable_small_world_graph": lambda n, dim: _density(math.pow(n, dim), 0.01),
    "paley_graph": lambda p: _density(p, 1),
    "planted_partition_graph": lambda l, k, p_in, p_out: _equal_blocks(l, k, p_in, p_out),  # noqa: E741
    "random_internet_as_graph": lambda n: GraphSize(n, 3 * n, n**2),
    "random_partition_graph": _blocks,
    "random_regular_expander_graph": lambda n, d: _degree(n, d),
    "random_regular_graph": lambda n, d: _degree(n, d),
    "ring_of_cliques": lambda num_cliques, clique_size: _equal_blocks(num_cliques, clique_size),
    "stochastic_block_model": _matrix,
    "tadpole_graph": lambda m, n: _degree(m + n, 2),
    "waxman_graph": lambda n, alpha, beta: _density(n, beta * min(1, 8 * alpha**2)),
    "windmill_graph": lambda n, k: _equal_blocks(n, k),
}
"""For each generator that takes arguments, a formula in its own parameter names that estimates the
graph's size, so that an impossible request is refused before it fills the memory."""


def generate(spec: Generated, rng: np.random.Generator) -> Graph:
    """Draw until the graph is connected or draws run out; just once for `largest_component`."""
    name = _resolve(spec.generator)
    function = getattr(nx, name)
    call = _bind(name, function, spec.args)
    needs_seed = "seed" in call.arguments and call.arguments["seed"] is None
    size = _check_size(name, call) if name in SIZES else GraphSize(0, 0)
    work = _SLOWNESS * (abs(size.nodes) + abs(size.edges) + 100) + size.pairs_tried
    allowed = draws_allowed(work) if needs_seed and not spec.largest_component else 1
    for draw in range(1, allowed + 1):
        if needs_seed:
            call.arguments["seed"] = int(rng.integers(2**32))
        source = _call(name, lambda: function(*call.args, **call.kwargs))
        graph = replace(from_networkx(source, "network.args", None, spec.directed), draws=draw)
        if all_reach_all(graph):
            break
    return graph


def generator_names() -> list[str]:
    """The supported generators: those with a size formula, and those without arguments."""
    famous = [
        name
        for module in (nx.generators.small, nx.generators.social)
        for name in module.__all__
        if set(inspect.signature(getattr(nx, name)).parameters) <= _NOT_FOR_USERS
    ]
    return sorted([*SIZES, *famous, "trivial_graph"])


def _resolve(written: str) -> str:
    names = {name.lower().removesuffix("_graph"): name for name in generator_names()}
    key = written.strip().lower().replace("-", "_").removesuffix("_graph")
    if key in names:
        return names[key]
    close = difflib.get_close_matches(key, names) or ["karate_club", "cycle", "watts_strogatz"]
    raise InputError(
        f"network.generator: {written!r} is not among the supported generators; try"
        f" {' or '.join(close)}. Any other networkx graph can be given as a file, or from Python"
    )


def _bind(
    name: str, function: Callable[..., Any], args: dict[str, Any] | list[Any]
) -> inspect.BoundArguments:
    signature = inspect.signature(function)
    offered = [key for key in signature.parameters if key not in _NOT_FOR_USERS]
    usage = f"{name} takes {', '.join(offered) or 'no arguments'}"
    try:
        call = signature.bind(**args) if isinstance(args, dict) else signature.bind(*args)
    except TypeError as error:
        raise InputError(f"network.args: {error}; {usage}") from None
    if _NOT_FOR_USERS & set(call.arguments):
        raise InputError(f"network.args: {usage}, and nothing else")
    call.apply_defaults()
    return call


def _check_size(name: str, call: inspect.BoundArguments) -> GraphSize:
    formula = SIZES[name]
    size: GraphSize = _call(
        name,
        lambda: formula(
            *(_amount(call.arguments[key]) for key in inspect.signature(formula).parameters)
        ),
    )
    check_size("network.args", size.nodes)
    if size.edges > MOST_GENERATED_EDGES or size.pairs_tried > MOST_PAIRS_TRIED:
        raise InputError(
            f"network.args: networkx is limited to {MOST_GENERATED_EDGES:,} edges, and to trying"
            f" {MOST_PAIRS_TRIED:,} pairs of nodes; use a smaller network, or kind: sbm or"
            " geometric"
        )
    return size


def _amount(value: Any) -> Any:
    """Convert an argument to a float, so that a size formula overflows instead of growing."""
    if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
        raise TypeError(f"{value!r} is not a number")
    return float(value) if isinstance(value, int) else value


def _call(name: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:  # networkx meets unsuitable arguments with errors of every kind
        raise InputError(f"network.args: {name} cannot use these arguments: {error}") from None
