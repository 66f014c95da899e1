"""A run as the back ends see it, and its division among hosts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emulator.arrays import Array, Ints
from emulator.links.contacts import ContactLinks
from emulator.links.faults import FaultScript
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.networks.schedules import Schedule
from emulator.runtime.assignment import Assignment, HostLinks, Settings
from emulator.runtime.placement import host_of_nodes
from emulator.runtime.user_code import Sources


@dataclass(frozen=True, eq=False)
class Job:
    settings: Settings
    graph: Graph
    links: LinkTable
    data: Callable[[Any], Mapping[str, Array]]
    """What some nodes are given: called with an array of ids for a round protocol, and with one
    id at a time for an event protocol. A host gets nothing else."""
    contacts: ContactLinks | None = None
    schedule: Schedule | None = None
    faults: FaultScript | None = None
    modules: Sources = field(default_factory=dict)
    exam: Callable[[Ints], Mapping[str, Array]] | None = None
    """The test rows that some nodes are scored on during the run."""

    def assignments(self, placement: Sequence[Ints]) -> Iterator[Assignment]:
        host_of = host_of_nodes(placement)
        for host, ids in enumerate(placement):
            layout = _layout(self.graph, ids, host_of)
            if self.links.medium:
                layout = replace(layout, all_hosts=host_of)
            if self.settings.in_rounds:
                links, data = layout.link_ids, dict(self.data(ids))
            else:
                links = self.graph.reverse[layout.link_ids]
                data = {
                    f"{node}/{name}": array
                    for node in ids.tolist()
                    for name, array in self.data(node).items()
                }
            contacts, hosted = self.contacts, host_of == host
            yield Assignment(
                host=host,
                hosts=len(placement),
                settings=self.settings,
                layout=layout,
                links=self.links.select(links, ids),
                data={name: _read_only(array) for name, array in data.items()},
                contacts=contacts
                and contacts.select(hosted[contacts.first] | hosted[contacts.second]),
                schedule=self.schedule,
                faults=self.faults and self.faults.select(links, ids),
                modules=self.modules,
                exam=self.exam(ids) if self.exam else {},
            )


def _layout(graph: Graph, ids: Ints, host_of: Ints) -> HostLinks:
    degrees, starts = graph.degrees[ids], graph.adjacency.indptr
    shifts = starts[ids] - (np.cumsum(degrees) - degrees)
    link_ids = (np.repeat(shifts, degrees) + np.arange(degrees.sum())).astype(np.int32)
    neighbours = graph.senders[link_ids]
    return HostLinks(
        ids=ids,
        degrees=degrees,
        link_ids=link_ids,
        neighbours=neighbours,
        neighbour_hosts=host_of[neighbours],
        neighbour_degrees=graph.degrees[neighbours],
        places=(graph.reverse[link_ids] - starts[neighbours]).astype(np.int32),
    )


def _read_only(array: Array) -> Array:
    """A read-only view, as arrays off the wire are, so that all back ends behave alike."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
