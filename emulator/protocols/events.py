"""What an event protocol is: one instance a node, which reacts to messages, timers and contacts.

A handler changes the node's own state, and leaves what to send and schedule with its `Node`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol, TypeAlias

import numpy as np

from emulator.arrays import Array, Floats
from emulator.learning.model import Trainer

Payload: TypeAlias = Array | bytes
"""What can cross the wire: a vector of floats of any width, or bytes. It is charged at its size."""


class Node(Protocol):
    """A node's view of the world."""

    id: int
    """The node's index in the whole network."""
    neighbours: Sequence[int]
    """The ids of all nodes that it can ever send to."""
    random: Random
    """Its own generator, keyed by the seed and its id."""
    network_size: int
    seed: int
    data: Mapping[str, Array]
    """What the scenario gave this node, such as its `initial` values. Read-only."""
    model: Trainer | None
    """Trains the scenario's model on this node's rows, if the scenario has one."""

    def reachable(self) -> Sequence[int]:
        """The neighbours whose links are up now, scripted faults apart."""

    def send(
        self, receiver: int, kind: str, payload: Payload = b"", steps: float | None = None
    ) -> float:
        """Send to a neighbour. Returns the time of arrival, or infinity if it will not arrive.

        The processor first works for `steps` times the compute time: by default once, unless the
        node has a model, whose training is charged instead. A busy downlink may add a wait.
        """

    def transfer(self, kind: str, payload: Payload, bits: float, wait: float = 0) -> None:
        """During `on_contact`, take a turn on the contact's link, which begins after `wait`.

        The turn has the link's whole rate, where `send` leaves half to the peer. `bits` is the
        size that the payload stands for, and is padded to on the wire.
        """

    def compute_time(self, steps: float) -> float:
        """How long so many steps take. If it is measured: how long this handler has taken."""

    def set_timer(self, time: float, tag: Any = None) -> None:
        """Have `on_timer` called with this tag at that time."""


@dataclass(slots=True)
class Contact:
    """A meeting that begins now. Both nodes see the same link, and share it."""

    index: int
    """Its place in the contact plan, to key random choices that both nodes must make alike."""
    peer: int
    start: float
    end: float
    latency: float
    seconds_per_bit: float
    own_digest: Any
    peer_digest: Any

    def arrival(self, bits: float, wait: float = 0) -> float:
        """When a transfer that begins after `wait` is complete, if the contact lasts that long."""
        return self.start + wait + bits * self.seconds_per_bit + self.latency


class EventProtocol:
    """The base class of event protocols. Parameters follow `node` as keyword arguments.

    The constructor runs at time 0, and may send and set timers.
    """

    paces_itself = False
    """Whether the node handles events while its processor is at work. If not, they wait."""
    only_transfers = False
    """Whether it never calls `send` over contacts, so that hosts need wait only at a contact."""
    checkpointed: tuple[str, ...] | None = None
    """The attributes that handlers change. Unless a class names them itself, its runs recover by
    starting again."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        """A message has arrived. Its payload is read-only."""

    def on_missing(self, now: float, sender: int, kind: str) -> None:
        """A message would have arrived now, had its link not been down."""

    def on_timer(self, now: float, tag: Any) -> None:
        """A timer has run out."""

    def digest(self, now: float) -> Payload:
        """A short summary of this node's state, which a peer gets at a contact free of cost."""
        return b""

    def on_contact(self, now: float, contact: Contact) -> None:
        """Another node has come within reach."""

    def estimate(self, now: float) -> Floats:
        """What the node now holds to be the answer."""
        return np.empty(0)

    def sample(self, now: float) -> Mapping[str, Array | float]:
        """Further figures about the node, taken at sampled steps."""
        return {}
