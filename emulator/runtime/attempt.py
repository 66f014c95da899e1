"""One start of a run on one host: the real world as the drivers see it."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from emulator.runtime import wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.bell import Bell
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.journal import Journal
from emulator.runtime.pace import Pace, Silences, Stretch
from emulator.runtime.peers import Peer

_Result = TypeVar("_Result")
_LONG_WORK = 0.01
"""Seconds of computing that would hold up the host's networking."""


class Attempt:
    def __init__(
        self,
        number: int,
        assignment: Assignment,
        journal: Journal,
        peers: Mapping[int, Peer],
        report: Callable[[], None],
    ) -> None:
        self.number = number
        self.assignment = assignment
        self.journal = journal
        self.pace = Pace()
        self._peers = peers
        self._report = report
        self._silences = Silences(assignment.settings.silences)
        self._alarm = Bell()
        self._calls = 0
        self._longest_work = 0.0

    def send(self, hosts: Sequence[int], frame: proto.Frame) -> None:
        frame.attempt = self.number
        messages = wire.split(frame)
        for host in hosts:
            self._peers[host].send(messages)
        counters = self.journal.engine.counters
        counters.grpc_frames += len(hosts)
        counters.grpc_bytes += len(hosts) * sum(map(len, messages))

    async def receive(self, host: int) -> proto.Frame:
        peer = self._peers[host]
        while True:
            while not peer.inbox:
                await peer.arrival.wait()
            if (frame := peer.inbox.popleft()).attempt == self.number:
                return frame

    async def work(self, function: Callable[[], _Result]) -> _Result:
        """Call the function: right here if such calls have lately been short, else on a thread."""
        self._calls += 1
        if self._calls <= 2 or self._longest_work > _LONG_WORK:
            result, took = await asyncio.to_thread(_timed, function)
        else:
            result, took = _timed(function)
        self._longest_work = max(took, self._longest_work * 0.99)
        return result

    async def until(self, emulated: float) -> None:
        """Wait for the real time at which this emulated time is due."""
        while await self.nap(emulated):
            pass

    async def nap(self, emulated: float) -> bool:
        """Sleep towards this emulated time, or until woken. False if it has already come."""
        paced = emulated - self._silences.skipped_by(emulated)
        remaining = self.pace.real_at(paced) - time.monotonic()
        if remaining <= 0:
            return False
        # The loop counts whole milliseconds, and would spin on less.
        await self._alarm.wait_at_most(math.ceil(remaining * 1000) / 1000)
        return True

    def wake(self) -> None:
        self._alarm.ring()

    def add_stretch(self, stretch: Stretch) -> None:
        self.pace.stretches.append(stretch)
        self.wake()

    def release(self, step: int) -> None:
        self.journal.release(step)
        self.wake()

    async def record(self) -> bool:
        """Note the step just taken. Returns whether there is another, once it may begin."""
        self.journal.record(time.monotonic())
        if self.journal.full or self.journal.finished:
            self._report()
        while self.journal.full and not self.journal.finished:
            await self._alarm.wait_at_most(1)
        return not self.journal.finished


def _timed(function: Callable[[], _Result]) -> tuple[_Result, float]:
    started = time.thread_time()
    return function(), time.thread_time() - started
