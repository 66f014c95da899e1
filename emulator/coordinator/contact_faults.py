"""Scripted faults on a network of contacts, which change the plan before the run."""

from dataclasses import replace

import numpy as np

from emulator.links.faults import Faults, FaultScript
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.runtime.assignment import Contacts, Settings


def disturb(contacts: Contacts, graph: Graph, script: FaultScript, settings: Settings) -> Contacts:
    """A contact that begins on a cut link does not happen, and a cut that begins ends one.

    Churn and speed changes are read as the contact begins.
    """
    pairs = graph.receivers.astype(np.int64) * graph.nodes + graph.senders
    wanted = contacts.first.astype(np.int64) * graph.nodes + contacts.second
    script = script.select(np.searchsorted(pairs, wanted), slice(None))
    faults = Faults(script, contacts.first, contacts.second, settings.seed)
    rounds = contacts.start / settings.interval

    end = contacts.end
    for rule in np.flatnonzero(script.cuts & (script.away == 0)):
        begins = script.start[rule] * (settings.interval if script.in_rounds[rule] else 1)
        end = np.where(script.links[rule] & (contacts.start < begins), np.minimum(end, begins), end)

    none = np.zeros(len(end))
    with np.errstate(divide="ignore"):
        table = LinkTable(contacts.latency, none, 1 / contacts.seconds_per_bit, none, 0, none, none)
    changed = faults.speeds(table, contacts.start, rounds)
    same = changed.bandwidth == table.bandwidth
    seconds_per_bit = np.where(same, contacts.seconds_per_bit, 1 / changed.bandwidth)

    contacts = replace(contacts, end=end, latency=changed.latency, seconds_per_bit=seconds_per_bit)
    happen = ~faults.severed(contacts.start, rounds)
    return Contacts(**{name: column[happen] for name, column in vars(contacts).items()})
