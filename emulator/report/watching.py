"""Starts the live view: a process of the lowest priority that reads the run's folder.

The run itself does nothing for it, and so takes the same time whether or not it is watched.
"""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LONGEST_FAREWELL = 4.0


@contextmanager
def watching(folder: Path) -> Iterator[str]:
    """The address of the live view, which ends with the block, or with this process."""
    token = secrets.token_urlsafe(16)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "emulator.report.live", str(descriptor), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            # Other users can read a command line, but not an environment.
            env=os.environ | {"GOSSIP_EMU_WATCH": token, "OMP_NUM_THREADS": "1"},
            process_group=0,  # After Ctrl-C it still has the last page to show.
        )
    with server:
        try:
            _give_way(server.pid)
            yield f"http://127.0.0.1:{port}/{token}/"
        finally:
            try:
                with suppress(subprocess.TimeoutExpired):
                    server.communicate(timeout=_LONGEST_FAREWELL)
            finally:
                server.kill()


def _give_way(process: int) -> None:
    """Ray's actors are nice themselves, so niceness alone would leave them too little."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process, 19)
        if sys.platform == "linux":
            os.sched_setscheduler(process, os.SCHED_IDLE, os.sched_param(0))
