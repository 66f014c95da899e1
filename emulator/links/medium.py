"""A shared medium: who hears whom, and for how long a message takes up the air.

A *neighbourhood* is a node with all that it hears. Its members' frames take turns, so a message
takes up the air in every neighbourhood that its sender belongs to. If all hear all, there is one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.scenario.presets import Framing

DUTY_WINDOW = 3600.0
"""The longest pause that a radio with a duty cycle may make up for."""
_HIDDEN_REPEATS = 2.9
"""How often a frame is sent among rivals that are all hidden from it. Fitted to ns-3."""


class Airtime(NamedTuple):
    """What messages need of the air, in seconds. Each field is a number or an array."""

    backoff: Any
    busy: Any
    """For how long nobody else can send, gaps included."""
    sending: Any
    """For how long the sender transmits."""
    answering: Any
    """For how long the receiver transmits; or on a schedule, for how long it is awake."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Medium(Framing):
    kind: str
    nodes: int
    slots: int
    """On a schedule: how many slots pass until a node has its next."""
    hearers: Ints
    heard: Ints
    """With `hearers` (sorted), the pairs in range, including self-pairs. Empty if all hear all."""
    hidden: Floats
    """Per neighbourhood: the share of pairs of its centre's neighbours that are out of range."""

    @property
    def slotted(self) -> bool:
        return self.kind == "slotted"

    @cached_property
    def memberships(self) -> tuple[Ints, Ints]:
        """Pairs of a node, ascending, and a queue for the air that it joins to send."""
        nodes = np.arange(self.nodes)
        if self.slotted:
            return nodes, nodes
        return (self.hearers, self.heard) if len(self.heard) else (nodes, np.zeros_like(nodes))

    @cached_property
    def sizes(self) -> Ints:
        """How many nodes may join each queue."""
        return np.bincount(self.memberships[1])

    def airtime(self, bits: Any, bandwidth: Any, attempts: Any = 1) -> Airtime:
        frames = np.maximum(np.ceil(bits / self.payload), 1)
        sending = frames * self.preamble + (bits + frames * self.header) / bandwidth
        if self.slotted:  # Broadcasts are not acknowledged.
            own_slots = np.maximum(sending + frames * self.gaps, frames * self.slot)
            busy = attempts * self.slots * own_slots
            return Airtime(0 * busy, busy, attempts * sending, attempts * sending)
        answers = frames // 2 * self.tcp
        answering = answers * (self.preamble + self.header / bandwidth)
        answering += frames * self.acknowledgement
        sending += answers * self.acknowledgement
        busy = sending + answering + (frames + answers) * self.gaps
        crossings = attempts * (2 if self.kind == "access-point" else 1)
        backoff = (frames + answers) * self.backoff
        return Airtime(
            crossings * backoff, crossings * busy, attempts * sending, attempts * answering
        )

    def occupancy(self, airtime: Airtime, rivals: Any = 0, hidden: Any = 0) -> Any:
        """For how long this takes up a neighbourhood, while so many other members contend.

        Their back-offs run down together, and now and then end together. Members that are `hidden`
        from each other do not take turns, but spoil each other's frames.
        """
        if not self.backoff or self.slotted:
            return airtime.busy
        in_turn = airtime.backoff / (1 + rivals) ** 0.5
        in_turn += airtime.busy * (1 + self.crowding * rivals**0.5)
        overlapping = hidden * rivals / (rivals + 2)
        return in_turn + overlapping * (_HIDDEN_REPEATS * hidden * airtime.sending - in_turn)

    def repeats(self, rivals: Any, hidden: Any) -> Any:
        """How often a frame is sent on average, with those that collide."""
        return self.occupancy(Airtime(0, 1, 1, 0), rivals, hidden)
