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

    def mixing(self, links: Floats | float, own: Floats | float = 0) -> sparse.csr_array:
        """The matrix with these weights that `@ inbox.values` turns into one row a node.

        A row's terms are added in the same order on any host, so results agree to the last bit.
        """
        rows = np.arange(len(self.ids))
        starts = np.concatenate([[0], np.cumsum(self.degrees)])
        weights = np.insert(np.full(len(self.senders), links, float), starts[:-1], own)
        columns = np.insert(self.senders, starts[:-1], rows)
        width = max(len(rows), self.senders.max(initial=0) + 1)
        matrix = sparse.csr_array(
            (weights, columns.astype(np.int32), (starts + np.arange(len(starts))).astype(np.int32)),
            shape=(len(rows), width),
        )
        matrix.eliminate_zeros()
        return matrix


@dataclass(slots=True)
class Inbox:
    """What a host's nodes heard in one round. It is valid until `receive` returns."""

    values: Floats
    """The rows that this host's nodes sent, followed by those of neighbours elsewhere."""
    arrived: Bools | None = None
    """Per link: whether its message came. None means that all did."""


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
