"""The child process behind `RayPool`: it reads calls as lines of JSON, and answers some."""

import ctypes
import json
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil

from emulator.runtime.ray_backend.actor import HostActor, call_by_name
from emulator.runtime.ray_backend.isolation import start_local

_PR_SET_CHILD_SUBREAPER = 36


class Driver:
    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # What Ray and users' protocols print must not pass for an answer.
        # Not the user's TMPDIR: the paths of Ray's sockets may have only 107 bytes.
        parent = os.environ.get("RAY_TMPDIR", "/tmp")
        self._folder = Path(tempfile.mkdtemp(prefix="gossip-emu-", dir=parent))
        self._requests: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._actors: list[Any] = []

    def serve(self) -> NoReturn:
        os.chdir(self._folder)  # Workers import from the driver's folder, so it should be empty.
        if sys.platform == "linux":  # Orphans of Ray's processes become ours, and can be found.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        threading.Thread(target=self._read_requests, daemon=True).start()
        try:
            start_local(self._folder)
            signal.signal(signal.SIGTERM, lambda *_: self._end())
            while True:
                method, arguments = json.loads(self._requests.get())
                getattr(self, method)(**arguments)
        except Exception as error:
            self._answer(error=str(error))
        finally:
            self._end()

    def start_actors(self, count: int, key: str) -> None:
        import ray

        # Actors that each claimed a CPU would wait for ever on a machine with too few.
        actor = ray.remote(num_cpus=0)(HostActor)
        self._actors += [actor.remote(key) for _ in range(count - len(self._actors))]

    def tell_addresses(self, count: int) -> None:
        import ray

        self._answer(result=ray.get([actor.address.remote() for actor in self._actors[:count]]))

    def call_each(self, function: str, arguments: list[Any]) -> None:
        import ray

        task = ray.remote(num_cpus=1)(call_by_name)
        pending = {task.remote(function, each): index for index, each in enumerate(arguments)}
        while pending:
            [done], _ = ray.wait(list(pending))
            self._answer(result=[pending.pop(done), ray.get(done)])

    def _answer(self, **answer: object) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(answer), file=self._answers, flush=True)

    def _read_requests(self) -> None:
        for line in sys.stdin:
            self._requests.put(line)
        self._end()

    def _end(self) -> NoReturn:
        """Nothing in Ray is worth a graceful shutdown, which takes seconds and leaves workers."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Ray would report each death.
        while descendants := psutil.Process().children(recursive=True):
            for process in descendants:
                with suppress(psutil.Error):
                    process.kill()
            with suppress(ChildProcessError):
                for _ in descendants:
                    os.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    Driver().serve()
