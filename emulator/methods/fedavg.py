"""Federated averaging: the method with a server, against which gossip is measured."""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from emulator.errors import InputError
from emulator.methods.base import Needs, Program
from emulator.methods.costs import Costs
from emulator.methods.patterns import Pattern
from emulator.methods.training import TrainingMethod
from emulator.networks.overlays import star
from emulator.networks.topology import Topology
from emulator.results.summary import Sections, joined
from emulator.scenario.parts import Aggregate, Compression
from emulator.scenario.units import Share
from emulator.tasks.base import Setup
from emulator.tasks.training import TrainingSpec
from emulator.theory.airtime import Flow
from emulator.theory.collectives import federated_seconds

_ROW_COUNT_BITS = 32


class FedAvgSpec(TrainingSpec):
    """A server sends its model to some of the network's nodes, and averages their results."""

    kind: Literal["fedavg"] = "fedavg"
    share: Annotated[Share, Field(gt=0)] = 1.0
    """The share of the clients that take part, drawn anew for each round."""
    compression: Compression | None = None
    """Clients upload compressed changes."""
    aggregate: Aggregate = None
    """A robust aggregator, in place of the `mean` weighted by numbers of rows."""


class FedAvgMethod(TrainingMethod):
    Spec = FedAvgSpec

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if getattr(self.compression, "step", None):
            raise InputError("protocol.compression.step: has no effect without gossip; remove it")
        if setup.links.limited and not setup.links.shared:
            setup.notes.append(
                "The server has the whole bandwidth to each client at once, which favours FedAvg;"
                " links.uplink and downlink limit each node and the server as a whole."
            )
        self.clients = max(round(self.spec.share * self.graph.clients), 1)
        sizes = self.task.bits, self.bits + _ROW_COUNT_BITS
        theory = partial(federated_seconds, self.clients, *sizes, setup.scenario.seed)
        drawn = self.clients / self.graph.clients
        downwards = drawn * (self.graph.senders == self.graph.clients)
        flows = Flow(downwards, sizes[0], self.clients), Flow(drawn - downwards, sizes[1])
        self.costs = Costs(self.task.bits, self.steps, seconds=theory, flows=flows)

    @classmethod
    def needs(cls, spec: FedAvgSpec) -> Needs:
        return Needs(fixed="every client has its link to the server")

    @classmethod
    def overlay(cls, topology: Topology) -> Topology:
        return topology if topology.contacts else star(topology.graph)

    def program(self) -> Program:
        parameters = self.parts | {"clients": self.clients}
        return Program("emulator.protocols.training.fedavg:FedAvg", parameters)

    def describe(self) -> Sections:
        return joined({"protocol": {"clients": self.clients}}, super().describe())

    def pattern(self) -> Pattern:
        return Pattern("exact", uncalibrated="they count all nodes alike, and score each")
