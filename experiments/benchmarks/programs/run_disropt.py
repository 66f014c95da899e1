"""disropt's consensus, with an MPI process for each node. Arguments: GIVEN.npz ANSWER.npz."""

import os
import sys
import time
from threading import Event
from typing import Any

import numpy as np
from disropt.agents import Agent
from disropt.algorithms import Consensus
from disropt.communicators import MPICommunicator
from mpi4py import MPI


class Yielding(Event):
    def is_set(self) -> bool:
        os.sched_yield()
        return False


class PoliteCommunicator(MPICommunicator):
    """disropt polls for messages, which starves the senders when processes outnumber CPUs.

    It asks a stop event once in each sweep over the neighbours, which is the place to yield.
    """

    def neighbors_receive(self, neighbors: list[int], stop_event: Event | None = None) -> Any:
        return super().neighbors_receive(neighbors, YIELDING)


YIELDING = Yielding()
world, given = MPI.COMM_WORLD, np.load(sys.argv[1])
weights, initial, rounds = given["weights"][world.rank], given["initial"], int(given["rounds"])
neighbours = np.flatnonzero(weights).tolist()
agent = Agent(
    in_neighbors=neighbours,
    out_neighbors=neighbours,
    in_weights=weights.tolist(),
    auto_local=False,
    communicator=PoliteCommunicator(),
)

seconds = []
for _ in range(given["repeats"]):
    consensus = Consensus(agent, initial[world.rank].copy())
    world.Barrier()
    began = time.monotonic()
    consensus.run(rounds)
    spans = np.array(world.allgather((began, time.monotonic())))
    seconds.append(spans.max() - spans.min())

values = world.gather(consensus.get_result())
if world.rank == 0:
    np.savez(sys.argv[2], seconds=seconds, values=values)
