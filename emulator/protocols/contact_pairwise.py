"""Pairwise gossip between nodes that meet: each contact is one chance to average.

The two values cross the shared link in turn. Both nodes adopt the mean in the instant that the
second has arrived, and neither does if the contact ends sooner, so the sum holds at any time.
A node that is still in one exchange lets another contact pass.
"""

from typing import Any

from emulator.arrays import Floats
from emulator.protocols.events import Contact, EventProtocol, Node

_FREE, _BUSY = b"free", b""


class ContactPairwise(EventProtocol):
    def __init__(self, node: Node, value: Floats | None = None) -> None:
        super().__init__(node)
        self.value: Floats = node.data["initial"] if value is None else value
        self.sent = self.value
        self.busy_until = 0.0
        self.completes = False

    def digest(self, now: float) -> bytes:
        return _FREE if now >= self.busy_until else _BUSY

    def on_contact(self, now: float, contact: Contact) -> None:
        if _BUSY in (contact.own_digest, contact.peer_digest):
            return
        bits = 64 * len(self.value)
        turn = bits * contact.seconds_per_bit
        self.node.transfer("value", self.value, bits, wait=turn * (self.node.id > contact.peer))
        both_arrived = contact.arrival(bits, wait=turn)
        self.sent, self.completes = self.value, both_arrived <= contact.end
        self.busy_until = min(both_arrived, contact.end)

    def on_message(self, now: float, sender: int, kind: str, payload: Any) -> None:
        if self.completes:
            self.node.set_timer(self.busy_until, (payload - self.sent) / 2)

    def on_timer(self, now: float, tag: Any) -> None:
        """The exchange is complete. Adding the change keeps whatever was learnt meanwhile."""
        self.value = self.value + tag

    def estimate(self, now: float) -> Floats:
        return self.value
