"""Tuning how the kernel schedules a host's threads, and how the C library keeps its memory."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path


def tune_process(addresses: Sequence[str], host: int, flat_out: bool) -> None:
    """Set scheduling policy and CPU affinity before a run. `flat_out` runs have no deadlines."""
    if sys.platform != "linux":
        return
    _keep_freed_memory()
    machines = [address.rpartition(":")[0] for address in addresses]
    here, cores = machines.count(machines[host]), _given_cores()
    # Where hosts outnumber cores, a thread that preempts another for each message wastes both.
    # With a core each, not preempting would be faster too, but thrice as slow beside other work.
    policy = os.SCHED_BATCH if here > len(cores) else os.SCHED_OTHER
    # A message passes through three threads, and waking one on another core is slow. A host that
    # is tied to a core cannot dodge other programs, though, and would miss deadlines.
    if flat_out and here == len(cores):
        cores = [cores[machines[:host].count(machines[host])]]
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            os.sched_setscheduler(int(thread.name), policy, os.sched_param(0))
            os.sched_setaffinity(int(thread.name), cores)


@cache  # A second such block would come from the heap, and really take up its 32 MiB.
def _keep_freed_memory() -> None:
    """Stop glibc from handing back the memory of each long message, as fresh pages are slow.

    It keeps up to twice the largest block that it has seen freed, if that is below 32 MiB.
    """
    bytes(2**25 - 2**16)


@cache
def _given_cores() -> list[int]:
    """The cores that the process could use before its first run changed its affinity."""
    return sorted(os.sched_getaffinity(0))
