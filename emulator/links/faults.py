"""Scripted faults, as masks over links that are read at the nodes' own clocks."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.links.table import LinkTable
from emulator.randomness import KeyedUniform

Times: TypeAlias = Floats | float


@dataclass(frozen=True, eq=False)
class FaultScript:
    """Faults as arrays, a row a rule. A rule cuts links, changes their speed, or makes liars."""

    start: Floats
    end: Floats
    in_rounds: Bools
    """Whether the rule's times count finished rounds, not seconds."""
    links: Bools
    """A matrix of rules by links: which links each rule touches."""
    latency: Floats
    """The rule's new latency, or NaN if it sets none. Likewise `bandwidth`."""
    bandwidth: Floats
    away: Floats
    """For churn, the chance that a node misses a session; otherwise 0."""
    session: Floats
    crashes: Bools
    """Rules by nodes: whom the rule takes out for good."""
    liars: Bools
    """Rules by all nodes of the network: whose messages the rule falsifies."""
    deviations: Floats
    """How far below the honest mean its liars claim to be. With 0, they negate their weights.
    NaN unless the rule is a Byzantine one."""
    clients: int
    """The number of nodes without the server, which churn spares."""

    @property
    def changes_speed(self) -> Bools:
        return ~(np.isnan(self.latency) & np.isnan(self.bandwidth))

    @property
    def cuts(self) -> Bools:
        return ~self.changes_speed & ~np.isfinite(self.deviations)

    @property
    def lasting_cuts(self) -> Bools:
        """Per rule: whether it takes its links away for good."""
        return self.cuts & np.isinf(self.end) & (self.away == 0)

    def paces(self, table: LinkTable) -> Bools:
        """Per rule: whether it changes a round's length, as a lasting cut does by freeing air."""
        return self.changes_speed | (self.lasting_cuts & (table.medium is not None))

    def only(self, rules: Bools) -> "FaultScript":
        """The script in which the other rules touch no link."""
        return replace(self, links=self.links & rules[:, None])

    def start_times(self, period: float) -> Floats:
        """Each rule's start in seconds, if a round lasts `period`."""
        return self.start * np.where(self.in_rounds, period, 1)

    def crash_times(self, period: float) -> Floats:
        """Each node's crash time in seconds, or infinity if it survives."""
        return np.where(self.crashes, self.start_times(period)[:, None], np.inf).min(axis=0)

    def in_force(self, time: float, done: float) -> Bools:
        """Whether each rule is in force, at this time and after so many rounds."""
        now = np.where(self.in_rounds, done, time)
        return (self.start <= now) & (now < self.end)

    def rounds_to_change(self, time: float, done: float, round_length: float) -> float:
        """In how many rounds a rule next begins or ends. Infinite if none does."""
        changes = np.array([self.start, self.end])
        with np.errstate(divide="ignore", invalid="ignore"):
            ahead = np.where(self.in_rounds, changes - done, (changes - time) / round_length)
        return float(np.ceil(ahead[ahead > 0].min(initial=np.inf)))

    def shares_up(self, rules: Bools) -> Floats:
        """Per link: for what share of the time it is up while these rules are in force."""
        cutting = rules & self.cuts
        both_present = np.where(self.away, (1 - self.away) ** 2, 0)[cutting, None]
        return np.asarray(np.where(self.links[cutting], both_present, 1).prod(axis=0))

    def select(self, links: Ints | slice, nodes: Ints | slice) -> "FaultScript":
        return replace(self, links=self.links[:, links], crashes=self.crashes[:, nodes])

    def variants(self, table: LinkTable) -> list[LinkTable]:
        """The link table as it is, and a copy under each change of speed."""
        changes = np.flatnonzero(self.changes_speed).tolist()
        return [table, *(self.with_speeds(table, rule, self.links[rule]) for rule in changes)]

    def with_speeds(self, table: LinkTable, rule: int, links: Bools) -> LinkTable:
        """The table with a rule's latency and bandwidth on some links."""
        if not np.isnan(self.latency[rule]):
            latency = np.where(links, self.latency[rule], table.latency)
            table = replace(table, latency=latency, jitter=np.minimum(table.jitter, latency))
        if not np.isnan(self.bandwidth[rule]):
            table = replace(table, bandwidth=np.where(links, self.bandwidth[rule], table.bandwidth))
        return table


class Faults:
    """Evaluates a fault script for some links, given by the nodes at their two ends.

    A time is the clock of each link or node, and the number of rounds that are finished.
    """

    def __init__(self, script: FaultScript, near: Ints, far: Ints, seed: int) -> None:
        self._script = script
        self._cutting = np.flatnonzero(script.cuts).tolist()
        self._changing = np.flatnonzero(script.changes_speed).tolist()
        ends = np.array([near, far])
        self._churn = {
            rule: KeyedUniform(
                seed, f"churn {rule}", np.where(ends < script.clients, ends, ends[::-1])
            )
            for rule in np.flatnonzero(script.away).tolist()
        }

    def severed(self, clocks: Times, rounds: Times, links: Ints | slice = slice(None)) -> Bools:
        """Whether each link is cut. Both of its ends must ask with the same time."""
        script = self._script
        severed = np.zeros_like(script.links[0, links])
        for rule in self._cutting:
            hit = script.links[rule, links] & self._in_force(rule, clocks, rounds)
            if rule in self._churn:
                now = rounds if script.in_rounds[rule] else clocks
                hit &= self._away(rule, now, links).any(axis=0)
            severed |= hit
        return severed

    def speeds(
        self, table: LinkTable, clocks: Times, rounds: Times, links: Ints | slice = slice(None)
    ) -> LinkTable:
        """The link settings under the speed changes in force. Later rules win."""
        for rule in self._changing:
            hit = self._script.links[rule, links] & self._in_force(rule, clocks, rounds)
            if hit.any():
                table = self._script.with_speeds(table, rule, hit)
        return table

    def crashed(self, clocks: Times, rounds: Times) -> Bools:
        """Whether each node has crashed."""
        crashed = np.zeros(self._script.crashes.shape[1], bool)
        for rule in self._cutting:
            crashed |= self._script.crashes[rule] & self._in_force(rule, clocks, rounds)
        return crashed

    def lies(self, senders: Ints, clocks: Times, rounds: Times) -> Floats:
        """For each sender the `deviations` of its lie, or NaN if it tells the truth."""
        script, lies = self._script, np.full(len(senders), np.nan)
        for rule in np.flatnonzero(script.liars.any(axis=1)).tolist():
            hit = script.liars[rule, senders] & self._in_force(rule, clocks, rounds)
            lies[hit] = script.deviations[rule]
        return lies

    def _in_force(self, rule: int, clocks: Times, rounds: Times) -> Bools:
        now = rounds if self._script.in_rounds[rule] else clocks
        return (self._script.start[rule] <= now) & (now < self._script.end[rule])

    def _away(self, rule: int, now: Times, links: Ints | slice) -> Bools:
        draws = self._churn[rule]
        phases = draws.at(0, links)  # So that nodes do not all come and go at once.
        sessions = (now / self._script.session[rule] + phases).astype(np.int64)
        return draws.at(sessions + 1, links) < self._script.away[rule]
