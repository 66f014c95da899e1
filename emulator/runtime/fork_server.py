"""The launcher behind `ProcessPool`: it imports what hosts need once, and forks each of them.

It never uses gRPC itself, which does not survive a fork.
"""

import asyncio
import gc
import importlib
import os
import signal
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from typing import NoReturn

from emulator.errors import LostError
from emulator.machine import raise_file_limit
from emulator.runtime.launcher import Launcher


class ForkServer(Launcher):
    def _start(self) -> None:
        gc.disable()  # Until a host listens: collecting would write to pages that all share.
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # As Ray does for its actors.
        raise_file_limit()  # A switch has a socket for each host.
        self.preload(["uvloop", "emulator.runtime.host"])
        self._lifeline = os.pipe()
        """Only this process keeps the writing end, so hosts notice if it is killed."""
        self._announcements: list[int] = []
        """For each host, the pipe to which it writes its address."""

    def preload(self, modules: list[str]) -> None:
        for module in modules:
            importlib.import_module(module)

    def start_hosts(self, count: int, key: str) -> None:
        while len(self._announcements) < count:
            reading, writing = os.pipe()
            if not os.fork():
                self._become_host(key, writing)
            os.close(writing)
            self._announcements.append(reading)

    def tell_addresses(self, count: int) -> None:
        self._answer(result=[_read_address(pipe) for pipe in self._announcements[:count]])

    def _requests(self) -> Iterable[str]:
        return sys.stdin  # No call takes long, and a process with threads cannot fork safely.

    def _become_host(self, key: str, announcement: int) -> NoReturn:
        try:
            import uvloop

            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            for descriptor in 0, self._answers.fileno(), self._lifeline[1]:
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            uvloop.run(_serve(key, announcement, self._lifeline[0]))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


async def _serve(key: str, announcement: int, lifeline: int) -> None:
    from emulator.runtime.host import Host
    from emulator.runtime.transport import LOOPBACK

    asyncio.get_running_loop().add_reader(lifeline, os._exit, 1)
    host = Host(key)
    os.write(announcement, (await host.listen(LOOPBACK)).encode())
    os.close(announcement)
    await asyncio.Future()


@cache
def _read_address(pipe: int) -> str:
    if not (address := os.read(pipe, 256)):
        raise LostError("a host ended as it started")
    return address.decode()


if __name__ == "__main__":
    ForkServer().serve()
