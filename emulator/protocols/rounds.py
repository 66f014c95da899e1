"""What a round protocol is: all nodes broadcast, hear their neighbours, and step.

One instance serves all nodes of a host, as the rows of its arrays: one row, or ten thousand.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from emulator.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one host, and their incoming links, ordered by receiver and then by sender."""

    ids: Ints
    """Per row: the node's index in the whole network."""
    degrees: Ints
    """Per row."""
    senders: Ints
    """Per link: the row of `Inbox.values` that it delivers."""
    sender_ids: Ints
    """Per link."""
    sender_degrees: Ints
    """Per link."""
    places: Ints
    """Per link: the receiver's place among the sender's neighbours, from 0."""
    network_size: int
    seed: int
    data: Mapping[str, Array]
    """What the scenario gave these nodes, such as their `initial` values. Read-only."""

    @cached_property
    def receivers(self) -> Ints:
        """Per link: the row that it reaches."""
        return np.repeat(np.arange(len(self.ids)), self.degrees)

    def total(self, per_link: Floats) -> Floats:
        """Per row: the sum over its links."""
        return np.bincount(self.receivers, per_link, len(self.ids)).astype(float)


@dataclass(slots=True)
class Inbox:
    """What a host's nodes heard in one round. It is valid until `receive` returns."""

    values: Floats
    """The rows that this host's nodes sent, followed by those of neighbours elsewhere."""
    arrived: Bools | None = None
    """Per link: whether its message came. None means that all did."""
    severed: Bools | None = None
    """Per link: whether a scripted fault cuts it in this round, which both ends know."""


class Mixing:
    """Weighted sums over each node's links: `Mixing(nodes, links, own)(inbox)` has a row a node.

    The weight of a severed link goes to the node's own row. A row's terms are added in the same
    order on any host, so results agree to the last bit.
    """

    def __init__(self, nodes: Nodes, links: Floats | float, own: Floats | float = 0) -> None:
        self._nodes = nodes
        self._links = np.broadcast_to(np.asarray(links, float), nodes.senders.shape)
        self._own = own
        self._severed: Bools | None = None
        self._matrix = self._build(self._links, own)

    def __call__(self, inbox: Inbox) -> Floats:
        if inbox.severed is not self._severed:
            self._severed = inbox.severed
            cut = self._links * (False if inbox.severed is None else inbox.severed)
            self._matrix = self._build(self._links - cut, self._own + self._nodes.total(cut))
        return self._matrix @ inbox.values

    def _build(self, links: Floats, own: Floats | float) -> sparse.csr_array:
        nodes = self._nodes
        rows = np.arange(len(nodes.ids))
        starts = np.concatenate([[0], np.cumsum(nodes.degrees)])
        weights = np.insert(links, starts[:-1], own)
        columns = np.insert(nodes.senders, starts[:-1], rows).astype(np.int32)
        pointers = (starts + np.arange(len(starts))).astype(np.int32)
        matrix = sparse.csr_array((weights, columns, pointers))
        matrix.eliminate_zeros()
        return matrix


class RoundProtocol(ABC):
    """Subclasses take the scenario's parameters as keyword arguments after `nodes`."""

    resends = True
    """Whether a lost message is sent again. If not, `Inbox.arrived` shows the gaps."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes

    @abstractmethod
    def send(self, step: int) -> Floats:
        """One row a node, for all its neighbours. Steps count from 1."""

    @abstractmethod
    def receive(self, step: int, inbox: Inbox) -> None:
        """Take the step."""

    @abstractmethod
    def estimates(self) -> Floats:
        """One row a node: what it now holds to be the answer."""

    def chosen_links(self, step: int) -> Bools | None:
        """Per link, if each node sends to one neighbour only: whether this is the one."""
        return None

    def assess(self, estimates: Floats) -> dict[str, Array]:
        """Further figures about these estimates, one row a node, taken at sampled steps."""
        return {}
