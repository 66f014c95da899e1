"""One step of gossip on a matrix with a row for each node, plain or compressed."""

from collections.abc import Mapping

import numpy as np

from emulator.arrays import Array, Bools
from emulator.protocols.consensus import averaging
from emulator.protocols.rounds import Inbox, Nodes
from emulator.protocols.training.aggregation import Aggregator
from emulator.protocols.training.compression import Codec


class Gossip:
    """X <- W X with Metropolis weights, or each node aggregates its row with those it hears."""

    checkpointed: tuple[str, ...] = ("aggregate",)

    def __init__(self, aggregate: Aggregator | None) -> None:
        self.aggregate = aggregate

    def rewire(self, nodes: Nodes) -> None:
        self.nodes, self.mixing = nodes, averaging(nodes)

    def share(self, rows: Array) -> Mapping[str, Array]:
        return {"values": rows}

    def mix(self, rows: Array, inbox: Inbox) -> Array:
        """Mix, writing the new rows into the inbox, where the next round needs them."""
        return self.combine(inbox.values, inbox.severed, out=inbox.values[: len(rows)])

    def combine(self, heard: Array, severed: Bools | None, out: Array) -> Array:
        if not self.aggregate:
            return self.mixing(Inbox({"values": heard}, None, severed), out=out)
        senders = (
            self.nodes.senders if severed is None else np.where(severed, -1, self.nodes.senders)
        )
        combined = np.empty_like(out)
        for row, others in enumerate(np.split(senders, self.nodes.first_links[1:])):
            combined[row] = self.aggregate(heard[[row, *others[others >= 0]]], heard[row].copy())
        return combined


class CompressedGossip(Gossip):
    """CHOCO gossip (Koloskova, Stich and Jaggi, 2019). Neighbours follow a node's public copy P:

        P += C(X - P)        X += step (W - I) P

    Whatever C leaves out remains in X - P, and is sent later. That is the error feedback.
    """

    checkpointed = ("aggregate", "codec")
    checkpointed_heard = ("public",)

    def __init__(self, aggregate: Aggregator | None, codec: Codec, start: Array) -> None:
        super().__init__(aggregate)
        self.codec = codec
        self.public = start[None].copy()
        """The public copies of the host's nodes, then of their neighbours. At first, one row."""

    def share(self, rows: Array) -> Mapping[str, Array]:
        return self.codec.encode(rows - self.public[: len(rows)])

    def mix(self, rows: Array, inbox: Inbox) -> Array:
        if len(self.public) < (heard := len(next(iter(inbox.arrays.values())))):
            self.public = self.public.repeat(heard, axis=0)
        for row, public in enumerate(self.public):
            public += self.codec.decode(inbox.arrays, row)
        pull = self.combine(self.public, inbox.severed, out=np.empty_like(rows))
        pull -= self.public[: len(rows)]
        pull *= self.codec.step
        rows += pull
        return rows
