"""The link of each contact, which both directions share."""

from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.table import LinkTable
from emulator.links.timing import LinkNoise
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.graph import Graph
from emulator.networks.lookup import links_between


class ContactLinks(NamedTuple):
    latency: Floats
    seconds_per_bit: Floats


def refuse_unsuited(table: LinkTable) -> None:
    if np.isfinite(table.uplink):
        raise InputError(
            "links.uplink: each contact has a link of its own, and nothing is shared between them;"
            " set links.bandwidth"
        )
    if table.measures_compute:
        raise InputError("compute: over contacts it cannot be measured; state a time, such as 5ms")


def contact_links(plan: ContactPlan, graph: Graph, table: LinkTable, seed: int) -> ContactLinks:
    """From the table of the pairs that meet. Jitter and loss are drawn once for a whole contact.

    The slower direction sets the latency, and the slower node's compute time comes on top.
    """
    link = links_between(graph, plan.first, plan.second)
    back = graph.reverse[link]
    links = table.select(np.where(table.latency[back] > table.latency[link], back, link), slice(0))
    noise = LinkNoise(links, np.arange(plan.contacts), seed)
    latency, seconds_per_bit = noise.delays(0), 1 / links.bandwidth
    if (failures := noise.failures(0)) is not None:
        latency = latency + 2 * failures * links.latency
        seconds_per_bit *= 1 + failures
    compute = np.maximum(table.compute[plan.first], table.compute[plan.second])
    return ContactLinks(latency + compute, seconds_per_bit)
