"""Advice on a shared medium, where every link costs airtime: other ranges, and fewer links."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from emulator.advice.protocols import Option, assess
from emulator.errors import InputError
from emulator.links.hearing import link_lengths
from emulator.networks.geometric import in_range, least_connecting_range, round_up
from emulator.networks.graph import Graph
from emulator.results.summary import Values
from emulator.scenario.schema import Scenario
from emulator.theory.modes import MOST_DENSE_NODES
from emulator.theory.pruning import ever_fewer_links

Cost: TypeAlias = Literal["time", "energy"]
_RANGES = 16
_HOPELESS, _CHEAP_EDGES = 3, 5000
"""A search among graphs of more edges ends once time and energy are so many times their least."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The scenario's nodes with other links, and what agreement then costs."""

    graph: Graph
    changes: Values
    """To the scenario's keys."""
    option: Option

    def cost(self, of: Cost) -> float:
        cost = self.option.time_s if of == "time" else self.option.energy_j
        return np.inf if cost is None else cost

    def describe(self) -> Values:
        figures = {key: self.option.describe()[key] for key in ("rounds", "time_s", "energy_j")}
        reach = self.changes.get("network.range")
        return (
            ({"range_m": float(reach[:-1])} if reach else {})
            | {"edges": self.graph.edges}
            | figures
        )


def other_ranges(scenario: Scenario, graph: Graph) -> list[Layout]:
    """From the least range that connects the nodes, to that at which all hear all."""
    if (
        graph.positions is None
        or not hasattr(scenario.network, "range")
        or not np.ptp(graph.positions, axis=0).any()
    ):
        return []
    tree, least = KDTree(graph.positions), least_connecting_range(graph.positions)
    most = scenario.links.range or float(np.linalg.norm(np.ptp(graph.positions, axis=0)))
    ranges = dict.fromkeys(round_up(each, 3) for each in np.geomspace(least, most, _RANGES))
    candidates = (
        (replace(graph, adjacency=in_range(tree, float(each))), {"network.range": f"{each}m"})
        for each in ranges
    )
    return _assessed(scenario, candidates)


def subsets(scenario: Scenario, graph: Graph) -> list[Layout]:
    """Radios disturb each other as far as before, whichever links they use."""
    if graph.nodes > MOST_DENSE_NODES:
        return []
    changes = {}
    if graph.positions is not None and scenario.links.medium != "access-point" and graph.edges:
        reach = scenario.links.range or link_lengths(graph).max()
        changes["links.range"] = f"{reach}m"
    return _assessed(
        scenario.changed(changes), ((each, changes) for each in ever_fewer_links(graph))
    )


def _assessed(scenario: Scenario, candidates: Iterator[tuple[Graph, Values]]) -> list[Layout]:
    found: list[Layout] = []
    with suppress(InputError):  # The next would be larger still.
        for graph, changes in candidates:
            if found and graph.edges == found[-1].graph.edges:
                continue
            found.append(Layout(graph, changes, assess(scenario, scenario.protocol, graph)))
            costs = np.array([(each.cost("time"), each.cost("energy")) for each in found])
            if graph.edges > _CHEAP_EDGES and (costs[-1] >= _HOPELESS * costs.min(axis=0)).all():
                break
    return found
