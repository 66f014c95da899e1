"""The settings of every link and node, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.links.medium import Airtime, Medium
from emulator.links.tcp import Transfer, transfer


@dataclass(frozen=True, eq=False)
class LinkTable:
    """Per-link arrays in the graph's link order, and per-node arrays. Seconds and bits a second.

    A setting that is the same everywhere is a broadcast view, which takes no memory.
    """

    latency: Floats
    """Mean one-way delay."""
    jitter: Floats
    """A delay is `latency - jitter` plus an exponential time of mean `jitter`."""
    bandwidth: Floats
    """Infinite where no limit is set."""
    loss: Floats
    """The chance that one attempt is lost. It is repeated after a wait of twice the latency."""
    packet_loss: Floats
    """The chance that a packet is lost, which TCP then sends again."""
    uplink: float
    """The rate that all of a node's outgoing links share, or infinity."""
    compute: Floats
    """Per node: the stated time of one step."""
    processor_factor: Floats
    """Per node: emulated seconds for each second of real processor time that a step takes."""
    downlink: float = np.inf
    """The rate that all of a node's incoming links share."""
    medium: Medium | None = None
    """The air that all links share, unless they are separate."""

    @property
    def measures_compute(self) -> bool:
        return bool(self.processor_factor.any())

    @property
    def random(self) -> bool:
        return bool(self.jitter.any() or self.loss.any()) or self.drops_packets

    @cached_property
    def drops_packets(self) -> bool:
        return bool(self.packet_loss.any())

    @property
    def computes(self) -> bool:
        """Whether a step takes time."""
        return bool(self.compute.any()) or self.measures_compute

    @property
    def shared(self) -> bool:
        """Whether links share a rate, at a node or on the air."""
        return min(self.uplink, self.downlink) < np.inf or self.medium is not None

    @cached_property
    def limited(self) -> bool:
        """Whether a message's size matters."""
        return self.shared or self.drops_packets or bool(np.isfinite(self.bandwidth).any())

    @property
    def shaped(self) -> bool:
        """Whether anything takes emulated time."""
        return bool(self.latency.any()) or self.limited or self.computes

    def transfer(self, bits: Floats | float) -> Transfer:
        """The time that a message of this size takes on each link, if that is otherwise idle."""
        if self.drops_packets:
            return transfer(bits, self.latency, self.bandwidth, self.packet_loss)
        never = np.broadcast_to(0.0, self.latency.shape)
        return Transfer(bits / self.bandwidth, never, never)

    def on_air(self, bits: Floats | float) -> Floats:
        """For how long a radio sends so many bits on each separate link."""
        return bits / self.bandwidth / (1 - self.packet_loss)

    def airtime(self, bits: Floats | float, attempts: Any) -> Airtime:
        """What so many attempts on each link need of the medium."""
        assert self.medium
        return self.medium.airtime(bits, self.bandwidth, attempts / (1 - self.packet_loss))

    def refuse_idle_loss(self) -> None:
        """Refuse loss on links that take no time, where sending again would cost nothing."""
        instant = (self.latency == 0) & np.isinf(self.bandwidth) & np.isinf(self.uplink)
        if self.loss.any() and instant[self.loss > 0].all():
            raise InputError(
                "links.loss: a lost message is sent again, which costs nothing on links without"
                " latency or bandwidth; set one of them"
            )

    def select(self, links: Ints | slice, nodes: Ints | slice) -> "LinkTable":
        """The table of some links and nodes."""
        return replace(
            self,
            latency=self.latency[links],
            jitter=self.jitter[links],
            bandwidth=self.bandwidth[links],
            loss=self.loss[links],
            packet_loss=self.packet_loss[links],
            compute=self.compute[nodes],
            processor_factor=self.processor_factor[nodes],
        )
