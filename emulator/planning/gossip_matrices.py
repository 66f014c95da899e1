"""The mixing matrix of each round, as theory expects it of a method on a topology under faults."""

import numpy as np
from scipy import sparse

from emulator.arrays import Floats, Ints
from emulator.links.faults import Faults
from emulator.methods.patterns import Pattern
from emulator.randomness import generator
from emulator.tasks.base import Setup


class GossipMatrices:
    """A `Mix` for `theory.drift`. Faults are read as if every round took `round_length`."""

    def __init__(self, setup: Setup, pattern: Pattern, bits: float, round_length: float) -> None:
        graph, topology = setup.graph, setup.topology
        self._graph, self._pattern, self._round_length = graph, pattern, round_length
        self._schedule, self._keys = topology.schedule, graph.link_keys
        if topology.contacts:
            self._schedule = setup.contact_links.timetable(bits, topology.period, graph.nodes)
        self._faults: Faults | None = None
        if setup.faults and setup.cuts:
            self._faults = Faults(setup.faults, graph.receivers, graph.senders, setup.scenario.seed)
        self._partners = 0 if topology.contacts else pattern.partners
        self._changes = bool(topology.changes or self._faults or self._partners)
        self._matrix: sparse.csr_array | Floats | None = None
        self._mass = np.ones((graph.nodes, 1))

    def __call__(self, step: int, rows: Floats) -> Floats:
        if self._pattern.weights == "exact":
            return np.zeros_like(rows) + rows.mean(axis=0)
        for turn in range(self._partners or 1):
            if self._changes or self._matrix is None:
                self._matrix = self._of_round(step, turn)
            if self._pattern.weights == "push":
                mass = self._matrix @ self._mass
                rows, self._mass = self._matrix @ (self._mass * rows) / mass, mass / mass.mean()
            else:
                rows = self._matrix @ rows
        return rows

    def _of_round(self, step: int, turn: int) -> sparse.csr_array | Floats:
        nodes, links = self._graph.nodes, self._links(step, turn)
        receivers, senders = self._graph.receivers[links], self._graph.senders[links]
        heard, told = (np.bincount(ends, minlength=nodes) for ends in (receivers, senders))
        weights = self._pattern.step / (1 + np.maximum(heard[receivers], told[senders]))
        if self._partners:
            weights = np.full(len(links), 0.5)
        elif self._pattern.weights == "push":
            weights = 1 / (1 + told[senders])
        if self._faults:
            weights *= ~self._faults.severed((step - 1) * self._round_length, step - 1, links)
        keepers = senders if self._pattern.weights == "push" else receivers
        own, everyone = 1 - np.bincount(keepers, weights, nodes), np.arange(nodes)
        ends = np.append(receivers, everyone), np.append(senders, everyone)
        matrix = sparse.coo_array((np.append(weights, own), ends), shape=(nodes, nodes))
        return matrix.toarray() if matrix.nnz > nodes**2 / 20 else matrix.tocsr()

    def _links(self, step: int, turn: int) -> Ints:
        """The links that are up in a round, or one for each receiver if nodes meet in pairs."""
        keys, schedule = self._keys, self._schedule
        links = keys.searchsorted(schedule.active(step)) if schedule else np.arange(len(keys))
        if not self._partners:
            return links
        links = generator(0, "partners", step, turn).permutation(links)
        return links[np.unique(self._graph.receivers[links], return_index=True)[1]]
