"""What a round costs: stated by a method, or found by trying its node code for a few rounds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from emulator.links.table import LinkTable
from emulator.runtime.assignment import Settings
from emulator.runtime.job import Job
from emulator.runtime.round_engine import RoundEngine
from emulator.runtime.user_code import installed
from emulator.tasks.base import Setup, Task
from emulator.theory.airtime import Flow
from emulator.theory.seconds import EVERY_ROUND, Seconds, Steps

REHEARSED_ROUNDS = 10


class Costs(NamedTuple):
    bits: float
    """The payload of one message."""
    steps: Steps = EVERY_ROUND
    """Which rounds are charged the compute time, and how often."""
    broadcasts: bool = True
    """Whether each node sends to all its neighbours in a round. If not, it sends to one."""
    regular: bool = True
    """Whether these costs hold for every round. If not, they are upper bounds."""
    seconds: Callable[[LinkTable, int, Steps], Seconds] | None = None
    """The method's own theory of how long so many rounds take, if they are more than one hop."""
    flows: Sequence[Flow] = ()
    """The traffic of a round, for a method that has its own `seconds`."""


def rehearse(setup: Setup, task: Task, protocol: str, parameters: Any) -> Costs:
    """Measure a round protocol's costs by running its first rounds, with all links up."""
    graph, model = setup.graph, task.model.recipe.for_hosts() if task.model else None
    settings = Settings(
        protocol, parameters, setup.scenario.seed, graph.nodes, task.stop, False, model
    )
    job, seen, broadcasts = Job(settings, graph, setup.links, task.node_data), set(), True
    with installed(setup.modules), suppress(Exception):  # The run will show the error.
        engine = RoundEngine(next(job.assignments([np.arange(graph.nodes)])))
        while engine.step < min(REHEARSED_ROUNDS, task.stop.last_step):
            engine.advance()
            seen |= set(product(np.unique(engine.bits).tolist(), np.unique(engine.work).tolist()))
            copies = engine.counters.messages - engine.counters.resent
            broadcasts &= copies == 2 * graph.edges * engine.step
    bits, work = map(max, zip(*seen or [(task.bits, 1)], strict=True))
    return Costs(bits, Steps(work), regular=broadcasts and len(seen) == 1)
