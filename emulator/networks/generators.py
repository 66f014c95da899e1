"""Graphs from networkx's generators, by name."""

import difflib
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from emulator.errors import InputError
from emulator.networks.components import is_connected
from emulator.networks.conversion import from_networkx
from emulator.networks.generator_sizes import SIZES, GraphSize
from emulator.networks.graph import Graph
from emulator.networks.limits import check_size, draws_allowed
from emulator.scenario.networks import Generated

MOST_GENERATED_EDGES = 5_000_000
"""networkx holds an edge in some hundreds of bytes."""
MOST_PAIRS_TRIED = 200_000_000
_NOT_FOR_USERS = {"create_using", "backend", "backend_kwargs"}
_SLOWNESS = 20
"""About how many edges the block sampler draws while networkx makes one."""


def generate(spec: Generated, rng: np.random.Generator) -> Graph:
    """The first connected draw, or else the last. The largest component needs only one draw."""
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
        graph = replace(from_networkx(source, "network.args", None), draws=draw)
        if is_connected(graph.adjacency):
            break
    return graph


def generator_names() -> list[str]:
    """Those with a size formula, and the famous graphs that take no arguments."""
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
    """A number as a float, which overflows where an integer would grow without end."""
    if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
        raise TypeError(f"{value!r} is not a number")
    return float(value) if isinstance(value, int) else value


def _call(name: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:  # networkx meets unsuitable arguments with errors of every kind
        raise InputError(f"network.args: {name} cannot use these arguments: {error}") from None
