"""The topology of a run: every link that may ever exist, and when each is up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from emulator.arrays import Ints
from emulator.errors import InputError
from emulator.networks.build import build_graph
from emulator.networks.contacts.build import build_contacts
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.visits import Attendance
from emulator.networks.contacts.zone import Zone
from emulator.networks.directions import DirectedGraph
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.networks.limits import check_size
from emulator.networks.schedules import RandomRegular, Schedule, Timetable
from emulator.scenario.contacts import ContactNetwork, MobilityNetwork
from emulator.scenario.schedules import Exponential, Redrawn
from emulator.scenario.schema import AnyNetwork

_FEWEST_GRAPHS = 32
"""Enough for their union to be connected, whatever the degree."""


@dataclass(frozen=True, eq=False)
class Topology:
    """A graph and its schedule or contacts. With neither, all links are always up both ways."""

    graph: Graph
    schedule: Schedule | None = None
    """Which links are up in each round."""
    one_way: bool = False
    """Whether a link may be up without the link back."""
    contacts: ContactPlan | None = None
    """When moving nodes can reach each other."""
    zone: Zone | None = None
    """The zone in which a contact counts, if there is one."""
    period: float = 0
    """Among moving nodes: the time that counts as a round."""
    rounds: int | None = None
    """Among moving nodes: how many rounds the contacts cover."""

    @property
    def changes(self) -> bool:
        return bool(self.contacts or (self.schedule and self.schedule.cycle != 1))

    @property
    def plain(self) -> bool:
        """Whether it is one undirected graph, which is what most theory needs."""
        return not (self.contacts or self.schedule)

    @property
    def unbalanced(self) -> bool:
        """Whether links run one way, and nodes differ in how many they send or hear on."""
        if not (self.one_way and self.schedule):
            return False
        ends = np.divmod(self.schedule.active(1), self.graph.nodes)
        return bool(np.ptp([np.bincount(each, minlength=self.graph.nodes) for each in ends]))

    @property
    def usable_contacts(self) -> ContactPlan | None:
        return self.zone.plan if self.zone else self.contacts

    @cached_property
    def attendance(self) -> Attendance | None:
        """Who takes part when, if nodes arrive and leave. A zone has its own visits instead."""
        presence = None if self.zone or not self.contacts else self.contacts.presence
        return Attendance(presence, self.graph.nodes, self.period) if presence else None

    @property
    def pictured(self) -> Graph:
        """The graph to store and draw: of a network that is redrawn, that of the first round."""
        if not isinstance(self.schedule, RandomRegular):
            return self.graph
        return round_graph(self.schedule, 1)

    def describe(self) -> dict[str, object]:
        """What a schedule or absences add to the summary's `network`, or change in it."""
        if self.contacts and self.contacts.presence:
            return {"present": self.contacts.node_time / self.contacts.duration}
        facts: dict[str, object] = {"one_way": self.one_way, "changes": self.changes}
        if isinstance(drawn := self.schedule, RandomRegular):
            degree = dict.fromkeys(("least", "mean", "most"), drawn.degree)
            facts |= {"edges": drawn.nodes * drawn.degree // 2, "degree": degree, "redrawn": True}
            facts |= {"graphs": drawn.graphs} if drawn.graphs else {}
        return facts if self.schedule else {}


def build_topology(
    network: AnyNetwork,
    seed: int,
    period: float | None,
    rounds: Callable[[MobilityNetwork | Redrawn, float], int],
) -> Topology:
    """Build the topology. Motion and graphs are drawn for `rounds`; a recording is read whole.

    Without a `period`, a round among moving nodes is the mean time between a node's contacts.
    """
    if isinstance(network, Exponential):
        return _exponential(network)
    if isinstance(network, Redrawn):
        return _redrawn(network, seed, rounds(network, period or 0))
    if not isinstance(network, ContactNetwork):
        return fixed_topology(build_graph(network, seed))
    if isinstance(network, MobilityNetwork):
        period = period or time_between_contacts(network)
        covered = rounds(network, period)
        plan = build_contacts(network, seed, max(covered, 1) * period)
    else:
        plan = build_contacts(network, seed)
        period = period or _rounded(plan.node_time / (2 * max(plan.contacts, 1)))
        if not period:
            raise InputError("network.path: the recording lasts 0 s; use a longer one")
        covered = math.floor(plan.duration / period) + 1
    return Topology(plan.graph, contacts=plan, period=period, rounds=covered)


def fixed_topology(graph: Graph) -> Topology:
    if not isinstance(graph, DirectedGraph):
        return Topology(graph)
    keys = graph.link_keys[graph.carries]
    rounds = np.ones_like(keys)
    return Topology(graph, Timetable(keys, rounds, rounds, cycle=1), one_way=True)


def _exponential(network: Exponential) -> Topology:
    nodes, hops = network.nodes, (network.nodes - 1).bit_length()
    check_size("network.nodes", nodes, hops * nodes)
    hop, senders = np.divmod(np.arange(hops * nodes), nodes)
    receivers = (senders + 2**hop) % nodes
    graph = Graph(adjacency_from_edges(nodes, senders, receivers), range(nodes))
    rounds, cycle = (hop + 1, hops) if network.one_peer else (np.ones_like(hop), 1)
    schedule = Timetable(receivers * nodes + senders, rounds, rounds, cycle)
    return Topology(graph, schedule, one_way=True)


def _redrawn(network: Redrawn, seed: int, rounds: int) -> Topology:
    """Any two nodes may be linked, but in a large network most never are, and need no link."""
    nodes, degree, graphs = network.nodes, network.degree, max(rounds, _FEWEST_GRAPHS)
    if 2 * graphs * degree >= nodes:
        cause = f"network.nodes: any two of {nodes:,} nodes may be linked in some round"
        check_size(cause, nodes, math.comb(nodes, 2))
        complete = Graph(sparse.csr_array(1 - np.eye(nodes)), range(nodes))
        return Topology(complete, RandomRegular.of(nodes, degree, seed))
    check_size(f"network.nodes: over {graphs:,} rounds", nodes, graphs * nodes * degree // 2)
    schedule = RandomRegular.of(nodes, degree, seed, graphs)
    return Topology(_linking(nodes, schedule.keys), schedule)


def round_graph(schedule: RandomRegular, step: int) -> Graph:
    return _linking(schedule.nodes, schedule.active(step))


def _linking(nodes: int, keys: Ints) -> Graph:
    return Graph(adjacency_from_edges(nodes, *np.divmod(keys, nodes)), range(nodes))


def time_between_contacts(network: MobilityNetwork) -> float:
    """Estimate the mean time between a node's contacts, as if nodes were spread evenly."""
    swept = 8 / math.pi * network.range * network.speed
    return _rounded(network.side**2 / (swept * (network.nodes - 1)))


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.2g}")
