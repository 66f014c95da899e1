"""The link of each contact, which both directions share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.links.channels import LinkNoise
from emulator.links.faults import Faults, FaultScript
from emulator.links.table import LinkTable
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.graph import Graph
from emulator.networks.schedules import Timetable


@dataclass(frozen=True, eq=False)
class ContactLinks:
    """Contacts in the order of their plan, each with the settings of its link."""

    index: Ints
    start: Floats
    end: Floats
    first: Ints
    second: Ints
    latency: Floats
    seconds_per_bit: Floats
    compute: Floats
    """The slower node's time for one step."""
    failures: Ints
    """How often each message is lost. `latency` and `seconds_per_bit` include the repeats."""

    @classmethod
    def draw(cls, plan: ContactPlan, graph: Graph, table: LinkTable, seed: int) -> Self:
        """Draw each contact's jitter and loss, once. The slower direction sets its latency."""
        link, index = graph.links_between(plan.first, plan.second), np.arange(plan.contacts)
        back = graph.reverse[link]
        slower = np.where(table.latency[back] > table.latency[link], back, link)
        links = table.select(slower, slice(0))
        noise = LinkNoise(index, seed, links)
        drawn = noise.failures(links, 0)
        failures = np.zeros_like(index) if drawn is None else drawn.astype(int)
        latency = noise.delays(links, 0) + 2 * failures * links.latency
        compute = np.maximum(table.compute[plan.first], table.compute[plan.second])
        meetings = plan.start, plan.end, plan.first, plan.second
        return cls(
            index, *meetings, latency, 1 / links.bandwidth * (1 + failures), compute, failures
        )

    def select(self, contacts: Bools) -> Self:
        return type(self)(*(column[contacts] for column in vars(self).values()))

    def exchange_times(self, bits: float) -> Floats:
        """How long both nodes take to send each other so many bits."""
        return self.latency + 2 * bits * self.seconds_per_bit

    def timetable(self, bits: float, period: float, nodes: int) -> Timetable:
        """The links of each round: those whose contact lasts for an exchange during that round."""
        start, end, needed = self.start, self.end, self.exchange_times(bits)
        begins = np.maximum(np.ceil((start + needed) / period), start // period + 1).astype(int)
        ends = np.maximum(np.floor((end - needed) / period) + 1, 0).astype(int)
        ends -= (ends - 1) * period >= np.maximum(end, np.nextafter(start, np.inf))
        usable = np.flatnonzero((np.minimum(end - start, period) >= needed) & (begins <= ends))
        pairs = np.column_stack([self.first, self.second]).astype(np.int64)[usable]
        keys = (pairs * nodes + pairs[:, ::-1]).ravel()
        return Timetable(keys, begins[usable].repeat(2), ends[usable].repeat(2))

    def under(
        self, script: FaultScript, graph: Graph, table: LinkTable, period: float, seed: int
    ) -> Self:
        """Apply faults: a contact on a cut link is dropped, and a later cut ends a contact.

        Churn and speed changes are read as the contact begins.
        """
        links = graph.links_between(self.first, self.second)
        script, table = script.select(links, slice(None)), table.select(links, slice(0))
        faults, rounds = Faults(script, self.first, self.second, seed), self.start / period
        end, cuts = self.end, script.start_times(period)
        for rule in np.flatnonzero(script.cuts & (script.away == 0)):
            hit = script.links[rule] & (self.start < cuts[rule])
            end = np.where(hit, np.minimum(end, cuts[rule]), end)
        # What jitter and loss have added to a contact's link stays.
        changed = faults.speeds(table, self.start, rounds)
        latency = np.maximum(self.latency + (changed.latency - table.latency), 0)
        seconds_per_bit = self.seconds_per_bit + (1 / changed.bandwidth - 1 / table.bandwidth)
        contacts = replace(self, end=end, latency=latency, seconds_per_bit=seconds_per_bit)
        return contacts.select(~faults.severed(self.start, rounds))
