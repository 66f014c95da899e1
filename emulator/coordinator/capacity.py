"""Refusing a run that cannot fit on this machine, before anything is started or allocated."""

import os
import resource
import sys
from pathlib import Path

import psutil

from emulator.errors import InputError

MOST_STATE_BYTES = 2**30
"""For all nodes' models together. It keeps any one frame within protobuf's limit."""
ACTOR_BYTES = 70 * 2**20
_ACTOR_THREADS = 35
_COPIES_OF_STATE = 12
"""Held by the coordinator and the hosts: kept steps, buffers and frames on their way."""


def cpus() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_state(rows: int, columns: int, key: str) -> None:
    """Whether a run can hold this many rows of floats."""
    size, most = rows * columns * 8, min(MOST_STATE_BYTES, _free_memory() // _COPIES_OF_STATE)
    if size > most:
        raise InputError(
            f"{key}: {rows:,} rows of {columns:,} values take {size / 2**20:,.0f} MiB, and the"
            f" limit with the memory at hand is {most / 2**20:,.0f} MiB; use fewer nodes or values"
        )


def check_actors(count: int) -> None:
    """Whether this many more actors can start."""
    threads = min(_cgroup_room("pids"), _resource_limit(resource.RLIMIT_NPROC))
    room = {"memory": _free_memory() // ACTOR_BYTES, "threads": threads // _ACTOR_THREADS}
    scarce = min(room, key=room.__getitem__)
    if count > room[scarce]:
        raise InputError(
            f"runtime.actors: this machine has the {scarce} for {room[scarce]:,} actors, not"
            f" {count:,}; let nodes share actors, with runtime.actors: auto"
        )


def _free_memory() -> int:
    limits = _cgroup_limit("memory"), _resource_limit(resource.RLIMIT_AS)
    return min(psutil.virtual_memory().available, *limits)


def _resource_limit(which: int) -> int:
    soft, _ = resource.getrlimit(which)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def _cgroup_room(controller: str) -> int:
    limit = _cgroup_limit(controller)
    return limit if limit == sys.maxsize else limit - _cgroup_number(f"{controller}.current")


def _cgroup_limit(controller: str) -> int:
    return _cgroup_number(f"{controller}.max")


def _cgroup_number(name: str) -> int:
    """A container's own figure. There is none outside one, and it is `max` where nothing is set."""
    try:
        return int(Path("/sys/fs/cgroup", name).read_text())
    except (OSError, ValueError):
        return sys.maxsize
