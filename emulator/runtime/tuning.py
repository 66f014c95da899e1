"""Settings of a host's process that keep its timing steady."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def tune_process(addresses: Sequence[str], host: int) -> None:
    """Call when a run is set up and about to start."""
    if sys.platform != "linux":
        return
    # Where hosts outnumber cores, a thread that preempts another for each message wastes both.
    machines = [address.rpartition(":")[0] for address in addresses]
    crowded = machines.count(machines[host]) > len(os.sched_getaffinity(0))
    policy = os.SCHED_BATCH if crowded else os.SCHED_OTHER
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            os.sched_setscheduler(int(thread.name), policy, os.sched_param(0))
