"""Hosts on demand, from a `Launcher` in a child process.

Ray changes the environment, signal handlers and limits of the process that starts it, and allows
one instance there; and a process that has used gRPC cannot fork. A child leaves the user's process,
and any Ray of theirs, alone, and it starts up while the coordinator draws the network. It ends all
hosts as soon as its standard input closes, which holds even if the coordinator is killed.
"""

import json
import queue
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, ClassVar, Self, cast

import psutil

from emulator.errors import LostError, RunError
from emulator.runtime.fleet import Hosts
from emulator.runtime.launcher import RAY_DAEMONS
from emulator.runtime.transport import SILENCE_LIMIT


class Pool:
    """A pool of hosts, which start when they are needed and serve run after run."""

    name: ClassVar[str]
    """What starts the hosts, for messages."""

    def __init__(self, launcher: str, *arguments: str) -> None:
        """Start the `launcher` module in a child process."""
        self.size = 0
        self._key = secrets.token_hex(16)
        self._launcher = subprocess.Popen(
            [sys.executable, "-P", "-m", launcher, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Ctrl-C goes to the coordinator alone, which still needs the hosts for the results.
            start_new_session=True,
        )
        self._requests = cast(IO[str], self._launcher.stdin)
        self._watchdog = Watchdog(self._launcher.pid)
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read_answers, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, count: int, switched: bool = False) -> None:
        """Have this many hosts start, and perhaps their switches, without waiting for them."""
        self._ask("start_hosts", count=count + switched, key=self._key)
        self.size = max(self.size, count + switched)

    def hosts(self, count: int, switched: bool = False) -> Hosts:
        self.prepare(count, switched)
        self._ask("tell_addresses", count=count + switched)
        addresses = self._answer()
        self._watchdog.take_note()
        return Hosts(addresses, self._key, switch_of=[count] * count if switched else ())

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._launcher.wait(1 + self.size / 10)
        if self._launcher.returncode != 0:
            self._watchdog.end_all()
            self._launcher.wait()
        self._reader.join(1)

    def _ask(self, method: str, **arguments: object) -> None:
        with suppress(BrokenPipeError):  # Its last answer says why it is gone.
            print(json.dumps([method, arguments]), file=self._requests, flush=True)

    def _read_answers(self) -> None:
        with cast(IO[str], self._launcher.stdout) as lines:
            for line in lines:
                self._answers.put(line)
        self._answers.put('{"lost": "its launcher has ended"}')

    def _answer(self) -> Any:
        while True:
            try:
                answer = json.loads(self._answers.get(timeout=1))
                break
            except queue.Empty:
                if trouble := self._watchdog.trouble():
                    answer = {"lost": trouble}
                    break
        if "lost" in answer:
            raise LostError(f"{self.name} failed: {answer['lost']}")
        if "error" in answer:
            raise RunError(f"{self.name} failed: {answer['error']}")
        return answer["result"]


class ProcessPool(Pool):
    """Hosts on this machine that are forked from one process, and so share its imports."""

    name = "The fork server"

    def __init__(self) -> None:
        super().__init__("emulator.runtime.fork_server")

    def preload(self, modules: Sequence[str]) -> None:
        """Import these modules for all hosts that are yet to start."""
        self._ask("preload", modules=modules)


class Watchdog:
    """Watches a launcher's processes, to notice and clean up when they die or freeze."""

    def __init__(self, launcher: int) -> None:
        self._launcher = psutil.Process(launcher)
        self._names = {self._launcher: "launcher"}
        self._folder: Path | None = None
        self._stopped_since: dict[psutil.Process, float] = {}

    def trouble(self) -> str | None:
        """Describe a dead or frozen process that would keep the launcher from answering, if any."""
        self.take_note()
        for process, name in self._names.items():
            status = _status(process)
            if status != psutil.STATUS_STOPPED:
                self._stopped_since.pop(process, None)
            elif self._stopped_for(process) > SILENCE_LIMIT:
                return f"its {name}, process {process.pid}, is frozen"
            if name in RAY_DAEMONS and status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
                return f"its {name}, process {process.pid}, has died"
        return None

    def take_note(self) -> None:
        """Remember the launcher's descendants, which cannot be traced once it is gone."""
        with suppress(psutil.Error):
            for process in self._launcher.children(recursive=True):
                with suppress(psutil.Error):
                    self._names[process] = process.name()
            if len(self._names) > 1:  # By then the launcher has moved into a folder of its own.
                self._folder = Path(self._launcher.cwd())

    def end_all(self) -> None:
        """Kill all processes and remove their folder, in case the launcher is dead or frozen."""
        self.take_note()
        for process in self._names:
            with suppress(psutil.Error):
                process.kill()
        if self._folder and self._folder.name.startswith("gossip-emu-"):
            shutil.rmtree(self._folder, ignore_errors=True)

    def _stopped_for(self, process: psutil.Process) -> float:
        return time.monotonic() - self._stopped_since.setdefault(process, time.monotonic())


def _status(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
