"""Scripted faults on a network of contacts, which change the plan before the run."""

from dataclasses import replace

import numpy as np

from emulator.coordinator.job import Job
from emulator.links.faults import Faults, FaultScript
from emulator.networks.lookup import links_between
from emulator.runtime.assignment import Contacts


def disturb(job: Job, contacts: Contacts, script: FaultScript) -> Contacts:
    """A contact that begins on a cut link does not happen, and a cut that begins ends one.

    Churn and speed changes are read as the contact begins.
    """
    settings, links = job.settings, links_between(job.graph, contacts.first, contacts.second)
    script, table = script.select(links, slice(None)), job.links.select(links, slice(0))
    faults = Faults(script, contacts.first, contacts.second, settings.seed)
    rounds = contacts.start / settings.interval

    end = contacts.end
    for rule in np.flatnonzero(script.cuts & (script.away == 0)):
        begins = script.start[rule] * (settings.interval if script.in_rounds[rule] else 1)
        end = np.where(script.links[rule] & (contacts.start < begins), np.minimum(end, begins), end)

    # What jitter, loss and compute time have added to a contact's link stays.
    changed = faults.speeds(table, contacts.start, rounds)
    latency = np.maximum(contacts.latency + (changed.latency - table.latency), 0)
    seconds_per_bit = contacts.seconds_per_bit + (1 / changed.bandwidth - 1 / table.bandwidth)

    contacts = replace(contacts, end=end, latency=latency, seconds_per_bit=seconds_per_bit)
    happen = ~faults.severed(contacts.start, rounds)
    return Contacts(**{name: column[happen] for name, column in vars(contacts).items()})
