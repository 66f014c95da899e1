"""Refusing a run that cannot fit on this machine, before anything is started or allocated."""

from emulator.errors import InputError
from emulator.machine import free_memory, free_threads

MOST_STATE_BYTES = 2**30
"""For all nodes' models together. It keeps any one frame within protobuf's limit."""
ACTOR_BYTES = 75 * 2**20
_ACTOR_THREADS = 35
_COPIES_OF_STATE = 12
"""Held by the coordinator and the hosts: kept steps, buffers and frames on their way."""


def check_state(rows: int, columns: int, key: str) -> None:
    """Whether a run can hold this many rows of floats."""
    size, most = rows * columns * 8, min(MOST_STATE_BYTES, free_memory() // _COPIES_OF_STATE)
    if size > most:
        raise InputError(
            f"{key}: {rows:,} rows of {columns:,} values take {size / 2**20:,.0f} MiB, and the"
            f" limit with the memory at hand is {most / 2**20:,.0f} MiB; use fewer nodes or values"
        )


def check_actors(count: int) -> None:
    """Whether this many more actors can start."""
    room = {"memory": free_memory() // ACTOR_BYTES, "threads": free_threads() // _ACTOR_THREADS}
    scarce = min(room, key=room.__getitem__)
    if count > room[scarce]:
        raise InputError(
            f"runtime.actors: this machine has the {scarce} for {room[scarce]:,} actors, not"
            f" {count:,}; let nodes share actors, with runtime.actors: auto"
        )
