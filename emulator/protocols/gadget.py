"""GADGET (Dutta and Nataraj, 2018): a linear SVM, by Pegasos steps on the sums of push-sum.

Node i holds M_i rows, a sum s_i and a mass q_i, which starts as M_i. Its model is w_i = s_i / q_i.
With regularization nu, step t draws one of its rows (x, y):

    s_i <- (1 - 1/t) s_i + M_i y x / (nu t)     without the last term if y w_i.x >= 1
    s_i shrinks, if need be, until |w_i| <= 1 / sqrt(nu)

Some rounds of push-sum follow each step. After the last, push-sum goes on alone, and the nodes
settle on sum(s) / sum(q).
"""

from typing import Literal

import numpy as np

from emulator.arrays import Bools, Floats
from emulator.learning import svm
from emulator.learning.shard import Shard
from emulator.protocols.push_sum import PushSum
from emulator.protocols.rounds import Inbox, Mixing, Nodes, RoundProtocol
from emulator.randomness import KeyedUniform

_LEAST_MASS = 1 / 64
"""The share of its first mass below which a node stops sending."""


class Gadget(RoundProtocol):
    checkpointed = ("push_sum",)

    def __init__(
        self,
        nodes: Nodes,
        regularization: float,
        steps: int,
        mixing: int,
        push: Literal["all", "one"],
    ) -> None:
        super().__init__(nodes)
        self.regularization, self.steps, self.mixing = regularization, steps, mixing
        self.shard = shard = Shard.from_arrays(nodes.data)
        self.sizes = shard.sizes
        self.draws = KeyedUniform(nodes.seed, "examples", nodes.ids)
        vectors, length = svm.weight_shape(shard.rows.width, shard.rows.classes)
        self.examples = np.ones((len(nodes.ids), 1, length))
        """Each node's latest row. The last column stays 1, as the constant feature."""
        held = np.column_stack([np.zeros((len(nodes.ids), vectors * length)), self.sizes])
        self.push_sum = PushSum(nodes, held) if push == "all" else PushToOne(nodes, held)

    def rewire(self, nodes: Nodes) -> None:
        self.push_sum.rewire(nodes)

    def work(self, step: int) -> int:
        done, mixed = divmod(step - 1, self.mixing)
        return done < self.steps and not mixed

    def send(self, step: int) -> Floats:
        if self.work(step):
            self._learn((step - 1) // self.mixing + 1)
        return self.push_sum.send(step)

    def chosen_links(self, step: int) -> Bools | None:
        return self.push_sum.chosen_links(step)

    def receive(self, step: int, inbox: Inbox) -> None:
        self.push_sum.receive(step, inbox)

    def estimates(self) -> Floats:
        return self.push_sum.estimates()

    def _learn(self, step: int) -> None:
        """Take a Pegasos step. It avoids BLAS, whose rounding depends on the number of rows."""
        held, examples = self.push_sum.held, self.examples
        sums, masses = held[:, :-1].reshape(len(held), -1, examples.shape[2]), held[:, -1:]
        signs = self._draw(step)
        within_margin = signs * (sums * examples).sum(axis=2) < masses
        if self.present is not None:
            within_margin &= self.present[:, None]
        pull = within_margin * signs * self.sizes[:, None] / (self.regularization * step)
        sums *= 1 - 1 / step
        sums += pull[..., None] * examples
        excess = np.sqrt(self.regularization * np.square(sums).sum(axis=2)) / masses
        outside = excess > 1
        sums[outside] /= excess[outside, None]

    def _draw(self, step: int) -> Floats:
        """Put a random row of each node into `examples`, and return their signs."""
        places = self.shard.offsets[:-1] + (self.draws.at(step) * self.sizes).astype(np.int64)
        rows = self.shard.rows.take(places)
        dense = rows.features if isinstance(rows.features, np.ndarray) else rows.features.toarray()
        self.examples[:, 0, :-1] = dense
        return svm.signs(rows.labels, rows.classes)


class PushToOne(PushSum):
    """Each node keeps half of what it holds, and sends half to one neighbour, drawn at random.

    A node that has seldom been chosen sends zeros, or its mass would halve until it underflows.
    """

    checkpointed = ("held",)

    def __init__(self, nodes: Nodes, held: Floats) -> None:
        super().__init__(nodes, held)
        self.least_mass = held[:, -1:] * _LEAST_MASS
        self.own_draws = KeyedUniform(nodes.seed, "targets", nodes.ids)

    def rewire(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.senders_draws = KeyedUniform(nodes.seed, "targets", nodes.sender_ids)

    def send(self, step: int) -> Floats:
        nodes = self.nodes
        self.chosen = (self.senders_draws.at(step) * nodes.sender_degrees) // 1 == nodes.places
        sending = (self.held[:, -1:] > self.least_mass) & (nodes.out_degrees[:, None] > 0)
        self.share = np.where(sending, 0.5, 0)
        return super().send(step)

    def chosen_links(self, step: int) -> Bools:
        return self.chosen

    def receive(self, step: int, inbox: Inbox) -> None:
        nodes, arrived, returned = self.nodes, self.chosen, np.zeros(len(self.held))
        if inbox.severed is not None:
            targets = nodes.first_links + (self.own_draws.at(step) * nodes.degrees).astype(np.int64)
            arrived = arrived & ~inbox.severed
            returned = np.append(inbox.severed, 0.0)[targets]  # The last row may have no link.
        self.held *= 1 - self.share
        self.held += Mixing(nodes, arrived.astype(float), returned)(Inbox(inbox.arrays))
