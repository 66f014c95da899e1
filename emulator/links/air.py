"""The queues for a shared medium's air. One host keeps them for the whole network.

Each neighbourhood works off its members' airtime without a pause, and a message has left once all
the neighbourhoods of its sender have carried it.
"""

from functools import cached_property
from heapq import heappop, heappush

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.links.channels import service_ends
from emulator.links.medium import DUTY_WINDOW, Airtime, Medium

_TICK = 2.0**-36
"""The grid for airtimes. Sums on it are exact, however the hosts split them."""


def in_ticks(seconds: Floats) -> Floats:
    return np.rint(seconds / _TICK) * _TICK


def demand(
    medium: Medium, senders: Ints, receivers: Ints, ready: Floats, airtime: Airtime
) -> Floats:
    """The airtime that messages need: a row for each field of `Airtime`, and one of ready times."""
    asked = np.zeros((len(airtime) + 1, medium.nodes))
    gather = np.maximum if medium.slotted else np.add  # One broadcast serves all receivers.
    *own, answering = map(in_ticks, airtime)
    for row, seconds in zip(asked, own, strict=False):
        gather.at(row, senders, seconds)
    np.add.at(asked[len(own)], receivers, answering)
    np.maximum.at(asked[-1], senders, ready)
    return asked


class Air:
    checkpointed = ("_free", "_allowed", "_under_way")

    def __init__(self, medium: Medium, radio: Floats) -> None:
        """Each node's time sending is added to the first row of `radio`, and on a schedule its time
        receiving to the second."""
        self._medium, self._sending, self._answering = medium, radio[0], radio[int(medium.slotted)]
        self._under_way: list[tuple[float, int, int, float, float]] = []
        """A heap of messages: when each will have left, its ends, and their radios' times."""
        self._free = np.zeros(len(medium.sizes))
        self._allowed = np.zeros(medium.nodes)
        """Per node: the time by which its duty cycle allows all that it has sent."""

    def carry_round(self, demands: Floats) -> Floats:
        """When each node's messages of a round have left, given every host's `demand`.

        Senders that wait at the same time take turns frame by frame, and so finish together.
        """
        medium = self._medium
        ready, parts = demands[:, -1].max(axis=0), demands[:, :-1]
        airtime = Airtime(*(parts.max(axis=0) if medium.slotted else parts.sum(axis=0)))
        nodes, queues = medium.memberships
        waiting = np.flatnonzero(airtime.busy[nodes])
        waiting = waiting[np.lexsort((ready[nodes[waiting]], queues[waiting]))]
        nodes, queues = nodes[waiting], queues[waiting]
        crowd = np.bincount(queues)[queues] - 1, medium.hidden[queues]
        takes = medium.occupancy(Airtime(*(each[nodes] for each in airtime)), *crowd)
        starts = np.maximum(ready[nodes], self._free[queues])
        ends = service_ends(queues, starts, takes)
        pauses = np.ones(len(ends), bool)
        pauses[:-1] = (queues[1:] != queues[:-1]) | (starts[1:] > ends[:-1])
        ends = ends[pauses][pauses.cumsum() - pauses]
        np.maximum.at(self._free, queues, ends)
        left = np.zeros(medium.nodes)
        np.maximum.at(left, nodes, ends)

        repeats = np.ones(medium.nodes)
        np.maximum.at(repeats, nodes, medium.repeats(*crowd))
        self._sending += airtime.sending * repeats
        self._answering += airtime.answering
        if medium.duty_cycle == 1:
            return left
        np.maximum(self._allowed, ready - DUTY_WINDOW, out=self._allowed)
        self._allowed += airtime.sending / medium.duty_cycle
        return np.maximum(left, self._allowed)

    def carry(self, sender: int, receiver: int, ready: float, airtime: Airtime) -> float:
        """When one message has left. Messages must come in the order in which they are ready."""
        medium, free, left, worst = self._medium, self._free.data, ready, (0.0, 0.0)
        for queue, hidden, size in self._queues_of[sender]:
            start = max(ready, free[queue])
            # As many rivals are taken to wait as there are such messages ahead.
            crowd = min((start - ready) / airtime.busy, size - 1), hidden
            free[queue] = end = start + medium.occupancy(airtime, *crowd)
            if end > left:
                left, worst = end, crowd
        if medium.duty_cycle < 1:
            allowed = max(self._allowed.item(sender), ready - DUTY_WINDOW)
            self._allowed[sender] = allowed = allowed + airtime.sending / medium.duty_cycle
            left = max(left, allowed)
        sending = airtime.sending * medium.repeats(*worst)
        heappush(self._under_way, (left, sender, receiver, sending, airtime.answering))
        return left

    def count_until(self, now: float) -> None:
        """Add the radios' times for the messages that have left by now."""
        while self._under_way and self._under_way[0][0] <= now:
            _, sender, receiver, sending, answering = heappop(self._under_way)
            self._sending[sender] += sending
            self._answering[receiver] += answering

    @cached_property
    def _queues_of(self) -> list[list[tuple[int, float, int]]]:
        """Each node's queues, as Python numbers, since NumPy is slow on so few."""
        medium = self._medium
        facts = medium.hidden.tolist(), medium.sizes.tolist()
        queues = list(zip(range(len(self._free)), *facts, strict=True))
        joined: list[list[tuple[int, float, int]]] = [[] for _ in range(medium.nodes)]
        for node, queue in zip(*(each.tolist() for each in medium.memberships), strict=True):
            joined[node].append(queues[queue])
        return joined
