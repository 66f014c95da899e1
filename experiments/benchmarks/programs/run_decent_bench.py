"""decent-bench's gradient descent on zero costs, which is averaging. Arguments as for disropt."""

import sys
import time

import networkx as nx
import numpy as np
from decent_array import interoperability as iop
from decent_array.types import Devices, Frameworks
from decent_bench.agents import Agent
from decent_bench.algorithms.p2p import DGD
from decent_bench.benchmark import configure
from decent_bench.costs import ZeroCost
from decent_bench.networks import P2PNetwork

configure(Frameworks.NUMPY, Devices.CPU)
given = np.load(sys.argv[1])
weights, initial, rounds = given["weights"], given["initial"], int(given["rounds"])
agents = [Agent(ZeroCost(row.shape), state_snapshot_period=rounds) for row in initial]
network = P2PNetwork(nx.from_numpy_array(weights), agents)
network.weights = iop.from_numpy(weights)
averaging = DGD(x0=dict(zip(agents, map(iop.from_numpy, initial), strict=True)))

seconds = []
for _ in range(given["repeats"]):
    began = time.perf_counter()
    averaging.run(network, rounds)
    seconds.append(time.perf_counter() - began)

np.savez(sys.argv[2], seconds=seconds, values=[iop.to_numpy(agent.x) for agent in agents])
