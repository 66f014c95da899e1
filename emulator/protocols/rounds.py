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
from emulator.learning.model import Trainer

_BYTES_AT_ONCE = 2**19
"""A block of columns that stays in the processor's cache while it is mixed."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one host, and their incoming links, ordered by receiver and then by sender."""

    ids: Ints
    """Per row: the node's index in the whole network."""
    degrees: Ints
    """Per row: how many links reach it."""
    out_degrees: Ints
    """Per row: how many links leave it. The two differ only where links run one way."""
    senders: Ints
    """Per link: the row of `Inbox.values` that it delivers."""
    sender_ids: Ints
    """Per link: its sender's index in the whole network."""
    sender_degrees: Ints
    """Per link: how many links leave its sender."""
    places: Ints
    """Per link: its place among those, from 0."""
    network_size: int
    seed: int
    data: Mapping[str, Array]
    """What the scenario gave these nodes, such as their `initial` values. Read-only."""
    model: Trainer | None = None
    """Trains the scenario's model on these nodes' rows, if the scenario has one."""

    @cached_property
    def receivers(self) -> Ints:
        """Per link: the row that it reaches."""
        return np.repeat(np.arange(len(self.ids)), self.degrees)

    @cached_property
    def first_links(self) -> Ints:
        """Per row: where its links begin."""
        return np.cumsum(self.degrees) - self.degrees

    def total(self, per_link: Floats) -> Floats:
        """Per row: the sum over its links."""
        if np.ndim(per_link) > 1:
            return self.reduce(np.add, per_link)
        return np.bincount(self.receivers, per_link, len(self.ids)).astype(float)

    def reduce(self, operation: np.ufunc, per_link: Floats) -> Floats:
        """Per row: its links' values combined by `np.add` or the like, or 0 if it has none."""
        if (linked := self._linked) is None:
            return operation.reduceat(per_link, self.first_links)
        combined = np.zeros((len(self.ids), *per_link.shape[1:]))
        combined[linked] = operation.reduceat(per_link, self.first_links[linked])
        return combined

    @cached_property
    def _linked(self) -> Ints | None:
        return None if self.degrees.all() else np.flatnonzero(self.degrees)


@dataclass(slots=True)
class Message:
    """What a host's nodes send in one round."""

    arrays: Mapping[str, Array]
    """By name, of any numeric type, with a row for each node."""
    bits: Ints | int | None = None
    """What the links charge each node. Left out: the size of its rows."""


@dataclass(slots=True)
class Inbox:
    """What a host's nodes heard in one round. It is valid until `receive` returns."""

    arrays: Mapping[str, Array]
    """The rows that this host's nodes sent, followed by those of neighbours elsewhere."""
    arrived: Bools | None = None
    """Per link: whether its message came. None means that all did."""
    severed: Bools | None = None
    """Per link: whether it is down in this round, which both ends know."""

    @property
    def values(self) -> Array:
        """The rows of a protocol that sends a plain array."""
        return self.arrays["values"]


class Mixing:
    """Weighted sums over each node's links: `Mixing(nodes, links, own)(inbox)` has a row a node.

    The weight of a severed link goes to the node's own row. A row's terms are added in the same
    order on any host, so results agree to the last bit.
    """

    def __init__(self, nodes: Nodes, links: Floats | float, own: Floats | float = 0) -> None:
        self._nodes = nodes
        self._links = np.broadcast_to(np.asarray(links, float), nodes.senders.shape)
        self._own = own
        self._narrow: sparse.csr_array | None = None
        self._severed: Bools | None = None
        self._matrix = self._build(self._links, own)

    def __call__(self, inbox: Inbox, name: str = "values", out: Array | None = None) -> Array:
        """Mix the rows that were heard. `out` takes the result, and may be their first rows."""
        if inbox.severed is not self._severed:
            self._severed = inbox.severed
            cut = self._links * (False if inbox.severed is None else inbox.severed)
            self._matrix = self._build(self._links - cut, self._own + self._nodes.total(cut))
        matrix, heard = self._matrix, inbox.arrays[name][: self._matrix.shape[1]]
        if heard.dtype == np.float32:  # Or the product would widen them, at thrice the memory.
            if self._narrow is None:  # Not `astype`, which would reorder the terms.
                weights = matrix.data.astype(np.float32)
                self._narrow = sparse.csr_array(
                    (weights, matrix.indices, matrix.indptr), matrix.shape
                )
            matrix = self._narrow
        if out is None:
            return matrix @ heard.astype(matrix.dtype, copy=False)
        width = max(_BYTES_AT_ONCE // heard[:, 0].nbytes, 256)
        for start in range(0, heard.shape[1], width):
            out[:, start : start + width] = matrix @ heard[:, start : start + width]
        return out

    def _build(self, links: Floats, own: Floats | float) -> sparse.csr_array:
        nodes = self._nodes
        self._narrow = None
        rows = np.arange(len(nodes.ids))
        weights = np.insert(links, nodes.first_links, own)
        columns = np.insert(nodes.senders, nodes.first_links, rows).astype(np.int32)
        pointers = np.append(nodes.first_links + rows, len(weights)).astype(np.int32)
        matrix = sparse.csr_array((weights, columns, pointers))
        matrix.eliminate_zeros()
        return matrix


class RoundProtocol(ABC):
    """The base class of round protocols. Parameters follow `nodes` as keyword arguments."""

    resends = True
    """Whether a lost message is sent again. If not, `Inbox.arrived` shows the gaps."""
    hops = 1
    """How often nodes send and receive in a round. A `step` then counts these hops."""
    mixes_in_place = False
    """Whether the inbox may hold the very arrays that were sent, which spares their copy."""
    present: Bools | None = None
    """Per row, if nodes arrive and leave: whether it is there in this round."""
    checkpointed: tuple[str, ...] | None = None
    """The attributes that rounds change: arrays with a row a node, or numbers that all nodes share.
    Unless a class names them itself, its runs recover by starting again."""
    checkpointed_links: tuple[str, ...] = ()
    """The changing attributes that have a row a link."""
    checkpointed_heard: tuple[str, ...] = ()
    """The changing attributes that have the rows of an `Inbox`, alike on every host."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes

    def rewire(self, nodes: Nodes) -> None:  # noqa: B027
        """Set up for the links of `nodes`, before the first round and whenever links change.

        A protocol that leaves this out keeps every link that may ever exist, and those that are
        down in a round count as severed.
        """

    def attend(self, present: Bools) -> None:
        """Set which nodes are present. Absent ones have no links, and do not train."""
        self.present = present
        if self.nodes.model:
            self.nodes.model.present = present

    @abstractmethod
    def send(self, step: int) -> Array | Message:
        """One row a node, for all its neighbours. Steps count from 1."""

    @abstractmethod
    def receive(self, step: int, inbox: Inbox) -> None:
        """Update the nodes from what they heard."""

    @abstractmethod
    def estimates(self) -> Floats:
        """One row a node: what it now holds to be the answer."""

    def chosen_links(self, step: int) -> Bools | None:
        """Per link, if nodes send to only some of their neighbours: whether it carries a copy."""
        return None

    def work(self, step: int) -> float | Ints:
        """How often the round just taken is charged the compute time, for all or for each."""
        return self.nodes.model.take_steps() if self.nodes.model else 1

    def assess(self, estimates: Floats) -> dict[str, Array]:
        """Further figures about these estimates, one row a node, taken at sampled steps."""
        return {}
