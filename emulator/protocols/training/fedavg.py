"""Federated averaging (McMahan et al., 2017), on a star whose last node is the server.

first hop     the server sends its model to some clients, and they train it
second hop    they send their results back, which the server averages by their numbers of rows
"""

import numpy as np

from emulator.arrays import Array, Bools, Ints
from emulator.protocols.rounds import Inbox, Message, Nodes
from emulator.protocols.training.base import Part, RoundTraining, build
from emulator.protocols.training.compression import Codec
from emulator.randomness import generator


class FedAvg(RoundTraining):
    """A round is two hops. With compression, clients upload changes, with error feedback."""

    hops = 2
    checkpointed: tuple[str, ...] = ("weights", "aggregate", "codec")

    def __init__(self, nodes: Nodes, clients: int, compression: Part, aggregate: Part) -> None:
        super().__init__(nodes)
        self.clients, self.aggregate = clients, build(aggregate)
        self.codec = Codec(compression, nodes) if compression else None
        self.unsent = np.zeros(self.weights.shape, self.weights.dtype)
        if compression:
            self.checkpointed += ("unsent",)
        self.upwards = nodes.sender_ids < nodes.network_size - 1
        self.client_of_link = np.minimum(nodes.sender_ids, nodes.ids[nodes.receivers])

    def send(self, step: int) -> Array | Message:
        if step % 2:
            random = generator(self.nodes.seed, "clients", step)
            order = random.permutation(self.nodes.network_size - 1)
            self.drawn = order[self.client_of_link] < self.clients
            self.taking_part = self.drawn.copy()
            return self.weights
        results = self.codec.encode(self.unsent) if self.codec else {"values": self.weights}
        return Message(results | {"row count": self.model.sizes[:, None].astype(np.uint32)})

    def chosen_links(self, step: int) -> Bools:
        """The drawn clients' links in this hop's direction. The server waits for cut ones too."""
        return self.drawn & (self.upwards != step % 2)

    def receive(self, step: int, inbox: Inbox) -> None:
        if inbox.severed is not None:
            self.taking_part &= ~inbox.severed
        links = self.chosen_links(step) & self.taking_part
        senders, receivers = self.nodes.senders[links], self.nodes.receivers[links]
        if step % 2:
            self._train(receivers, senders, inbox)
            return
        if len(senders):
            self.weights[-1] = self._average(senders, inbox)
        for row in np.flatnonzero(self.trained).tolist() if self.codec else ():
            self.unsent[row] -= self._change(row, inbox)

    def _train(self, clients: Ints, servers: Ints, inbox: Inbox) -> None:
        self.trained = np.isin(np.arange(len(self.weights)), clients)
        looks_ahead = bool(self.codec and self.codec.looks_ahead)
        for client, server in zip(clients, servers, strict=True):
            self.weights[client] = inbox.values[server]
            if looks_ahead:
                self.weights[client] += self.unsent[client]
                self.unsent[client] = 0
        self.model.descend(self.weights, self.trained)
        if self.codec:
            self.unsent[clients] += self.weights[clients] - inbox.values[servers]

    def _average(self, clients: Ints, inbox: Inbox) -> Array:
        own, rows = self.weights[-1], inbox.arrays["row count"][clients, 0]
        models = (own + self._change(c, inbox) if self.codec else inbox.values[c] for c in clients)
        if self.aggregate:
            return self.aggregate(np.array(list(models)), own.copy())
        return np.asarray(sum(map(np.multiply, (rows / rows.sum()).tolist(), models)))

    def _change(self, row: int, inbox: Inbox) -> Array:
        assert self.codec
        return self.codec.decode(inbox.arrays, row)
