"""Push-sum: sums and masses spread alike, so their ratio tends to the true mean."""

import numpy as np

from emulator.arrays import Bools, Floats
from emulator.protocols.rounds import Inbox, Mixing, Nodes, RoundProtocol

_LEAST_MASS = 1e-4


class PushSum(RoundProtocol):
    """Each node keeps one share of what it holds, and sends one to each neighbour."""

    checkpointed = ("held",)

    def __init__(self, nodes: Nodes, held: Floats | None = None) -> None:
        super().__init__(nodes)
        self.held = with_mass(nodes.data["initial"]) if held is None else held
        """Per row: the sums, and the mass last."""

    def rewire(self, nodes: Nodes) -> None:
        self.share = 1 / (nodes.out_degrees[:, None] + 1)
        self.gather = Mixing(nodes, links=1, own=1)

    def send(self, step: int) -> Floats:
        return self.held * self.share

    def receive(self, step: int, inbox: Inbox) -> None:
        self.held = self.gather(inbox)

    def estimates(self) -> Floats:
        return ratios(self.held)


class RunningSums(RoundProtocol):
    """Push-sum in which nodes send the total of all their shares so far, so that any message makes
    up for lost ones."""

    resends = False
    checkpointed = ("held", "total")
    checkpointed_links = ("last_heard",)
    checkpointed_heard = ("earlier_totals",)

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        self.held = with_mass(nodes.data["initial"])
        self.share = 1 / (nodes.out_degrees[:, None] + 1)
        self.total = np.zeros_like(self.held)
        self.last_heard = np.zeros((len(nodes.senders), self.held.shape[1]))
        self.earlier_totals: Floats | None = None

    def send(self, step: int) -> Floats:
        # A node that has heard nothing for long stops giving, before its mass is lost in rounding.
        given = self.held * self.share * (self.held[:, -1:] > _LEAST_MASS)
        earlier, self.total = self.total, self.total + given
        # What the total really grew by, rounding included, so that nothing leaks.
        self.held = self.held - self.nodes.out_degrees[:, None] * (self.total - earlier)
        return self.total

    def receive(self, step: int, inbox: Inbox) -> None:
        if inbox.severed is not None:
            self._take_back(inbox.severed, inbox.values)
        self.earlier_totals = inbox.values.copy()
        heard = inbox.values[self.nodes.senders]
        if inbox.arrived is not None:
            heard[~inbox.arrived] = self.last_heard[~inbox.arrived]
        self.held += self.nodes.reduce(np.add, heard - self.last_heard)
        self.last_heard = heard

    def estimates(self) -> Floats:
        return ratios(self.held)

    def _take_back(self, severed: Bools, totals: Floats) -> None:
        """Return the shares of cut links to their senders, as if each link had its own total.

        Shares that piled up on it instead would drain the nodes of all their mass.
        """
        shares = totals if self.earlier_totals is None else totals - self.earlier_totals
        self.last_heard[severed] += shares[self.nodes.senders[severed]]
        self.held += self.nodes.total(severed.astype(float))[:, None] * shares[: len(self.held)]


def with_mass(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])


def ratios(held: Floats) -> Floats:
    return held[:, :-1] / held[:, -1:]
