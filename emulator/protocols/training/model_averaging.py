"""D-PSGD (Lian et al., 2017): X <- W (X - eta G(X))."""

from emulator.protocols.rounds import Inbox, Message, Nodes
from emulator.protocols.training.base import Part, RoundTraining, build
from emulator.protocols.training.compression import Codec
from emulator.protocols.training.gossip import CompressedGossip, Gossip


class ModelAveraging(RoundTraining):
    """Nodes train in the first of every `mixing` rounds."""

    checkpointed = ("weights", "gossip")

    def __init__(self, nodes: Nodes, mixing: int, compression: Part, aggregate: Part) -> None:
        super().__init__(nodes)
        self.mixing = mixing
        self.gossip = Gossip(build(aggregate))
        if compression:
            codec = Codec(compression, nodes)
            self.gossip = CompressedGossip(self.gossip.aggregate, codec, self.weights[0])

    def rewire(self, nodes: Nodes) -> None:
        self.gossip.rewire(nodes)

    def send(self, step: int) -> Message:
        if (step - 1) % self.mixing == 0:
            self.model.descend(self.weights)
        return Message(self.gossip.share(self.weights))

    def receive(self, step: int, inbox: Inbox) -> None:
        self.weights = self.gossip.mix(self.weights, inbox)
