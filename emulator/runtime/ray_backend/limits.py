"""Checks the system's limits before Ray meets them, as its own errors say only that it died."""

import os
import sys
from pathlib import Path

from emulator.errors import RunError
from emulator.machine import free_threads, raise_file_limit

ACTOR_THREADS, _ACTOR_FILES = 35, 4
_RAY_THREADS, _RAY_FILES = 140, 80
"""What Ray takes before any actor: threads in all, and open files in its busiest process."""
_SOCKET = "session_YYYY-MM-DD_hh-mm-ss_micros_{pid}/sockets/plasma_store"
_SOCKET_BYTES = 103 if sys.platform == "darwin" else 107


def check_start(folder: Path) -> None:
    """Refuse to start Ray with its files in this folder, if it would fail."""
    socket = folder / _SOCKET.format(pid=os.getpid())
    if (excess := len(bytes(socket)) - _SOCKET_BYTES) > 0:
        raise RunError(
            f"RAY_TMPDIR is too long for the paths of Ray's sockets: {folder.parent} has"
            f" {len(bytes(folder.parent))} bytes; name a folder, or a link to this one, with at"
            f" most {len(bytes(folder.parent)) - excess}"
        )
    _require("its own processes", _RAY_THREADS, _RAY_FILES)


def check_actors(count: int, running: int) -> None:
    """Refuse this many actors, if they do not fit beside a Ray that has started."""
    _require(
        f"{count:,} actors", ACTOR_THREADS * (count - running), _RAY_FILES + _ACTOR_FILES * count
    )


def _require(what: str, threads: int, files: int) -> None:
    hard = raise_file_limit()  # `ray.init` does so too, but a cluster's machines do not call it.
    if 0 <= hard < files:
        raise RunError(f"{what} need {files:,} open files, and `ulimit -n` allows {hard:,}")
    if threads > (free := free_threads()):
        raise RunError(
            f"{what} need {threads:,} more threads, and `ulimit -u` or the container's limit on"
            f" processes leaves {free:,}"
        )
