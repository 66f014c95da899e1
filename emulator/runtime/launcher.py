"""The child process behind a `Pool`, which starts the hosts and ends all that it started."""

import ctypes
import json
import os
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from emulator.errors import LostError
from emulator.runtime.scratch import enter_scratch_folder

RAY_DAEMONS = {"gcs_server", "raylet"}
"""The processes that Ray needs. If one dies, Ray waits without a word."""
_PR_SET_CHILD_SUBREAPER = 36


class Launcher:
    """Reads calls of its methods as lines of JSON, and answers some, until its input closes."""

    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # What Ray and users' protocols print must not pass for an answer.
        self._folder = settle()

    def serve(self) -> NoReturn:
        requests = self._requests()
        try:
            self._start()
            signal.signal(signal.SIGTERM, lambda *_: end_all(self._folder))
            for method, arguments in map(json.loads, requests):
                getattr(self, method)(**arguments)
        except LostError as error:
            self._answer(lost=str(error))
        except Exception as error:
            self._answer(error=str(error))
        finally:
            end_all(self._folder)

    def _start(self) -> None:
        """Get ready for the first call."""

    def _answer(self, **answer: object) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(answer), file=self._answers, flush=True)

    def _requests(self) -> Iterable[str]:
        """The lines of input, read on a thread to notice their end even during a long call."""
        lines: queue.SimpleQueue[str] = queue.SimpleQueue()

        def read() -> None:
            for line in sys.stdin:
                lines.put(line)
            end_all(self._folder)

        threading.Thread(target=read, daemon=True).start()
        return iter(lines.get, "")


def settle() -> Path:
    """Adopt orphaned descendants, and move into a new folder for their files. Returns that."""
    if sys.platform == "linux":  # Orphans become ours, and can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if token_file := os.environ.get("RAY_AUTH_TOKEN_PATH"):
        os.environ["RAY_AUTH_TOKEN_PATH"] = str(Path(token_file).resolve())
    return enter_scratch_folder()  # Workers import from the driver's folder, so it is empty.


def end_all(folder: Path, status: int = 0) -> NoReturn:
    """Kill all descendants and exit. Ray's own shutdown takes seconds and leaves workers."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Ray would report each death.
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ChildProcessError):
            for _ in descendants:
                os.wait()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(status)
