"""The driver: runs an engine on real sockets and the real clock.

engine.advance  ->  send its frames  ->  receive what it awaits  ->  sleep until it is due
"""

import asyncio
import math
import time
from collections.abc import Callable, Sequence

from emulator.runtime import wire
from emulator.runtime.engine import Outgoing, Wait
from emulator.runtime.journal import Journal
from emulator.runtime.pace import Pace, Silences, Stretch
from emulator.runtime.routes import Route
from emulator.runtime.wakeup import Wakeup

_LONG_WORK = 0.01
"""Seconds of computing that would hold up the host's networking."""
_TRIAL_CALLS = 4


class Driver:
    """Drives one attempt of a run on one host."""

    def __init__(self, journal: Journal, route: Route, report: Callable[[], None]) -> None:
        self.attempt, self.journal = route.attempt, journal
        self.pace = Pace()
        self._engine = journal.engine
        self._route = route
        self._report = report
        self._silences = Silences(journal.settings.silences)
        self._alarm = Wakeup()
        self._calls, self._longest_work = 0, 0.0
        self._woken = False
        """Whether frames have reached a free-running engine since it last advanced."""
        self._sending: asyncio.Task[None] | None = None

    async def drive(self) -> None:
        await self._sleep_until(self._engine.time)
        listeners = map(self._listen, self._route.peers if self._engine.free_running else ())
        tasks = [asyncio.create_task(each) for each in listeners]
        try:
            while await self._record():
                await self._take_step()
        finally:
            for task in filter(None, [*tasks, self._sending]):
                task.cancel()

    def add_stretch(self, stretch: Stretch) -> None:
        self.pace.stretches.append(stretch)
        self._alarm.ring()

    def release(self, step: int) -> None:
        self.journal.release(step)
        self._alarm.ring()

    async def _take_step(self) -> None:
        engine, route, wait, paused = self._engine, self._route, Wait(), False
        while not wait.stepped:
            # Long work goes to a thread, but a free-running engine is fed by other tasks meanwhile.
            slow = self._calls < _TRIAL_CALLS or self._longest_work > _LONG_WORK
            threaded = slow and not engine.free_running
            wait = await asyncio.to_thread(self._advance) if threaded else self._advance()
            sent = self._send(engine.outgoing())
            route.flush(wait.hosts)
            if sent or engine.free_running or (wait.stepped and not paused):
                paused = True
                await asyncio.sleep(0)  # Lets frames leave, even if all others are already here.
            for host in wait.hosts:
                while not engine.accept(host, await route.receive(host)):
                    pass
            if self._sending:
                await self._sending
                self._sending = None
            if engine.free_running:
                await self._nap(0 if self._woken else wait.until)
            elif wait.until:
                await self._sleep_until(wait.until)

    def _advance(self) -> Wait:
        self._woken, began = False, time.thread_time()
        reading = self.pace.emulated_at(time.monotonic()) if self._engine.free_running else 0
        wait = self._engine.advance(reading)
        self._longest_work = max(time.thread_time() - began, self._longest_work * 0.99)
        self._calls += 1
        return wait

    def _send(self, frames: Outgoing) -> bool:
        """Send frames, and return whether there were any. Long messages go on in the background."""
        sent = False
        for hosts, frame in frames:
            sent = True
            self._hand_over(hosts, frame)
            if isinstance(frame, wire.Rows) and not frame.last:
                self._sending = asyncio.create_task(self._send_as_drained(frames))
                break
        return sent

    async def _send_as_drained(self, frames: Outgoing) -> None:
        """Send each frame as the last one leaves, so that a long message is never copied whole."""
        for hosts, frame in frames:
            self._hand_over(hosts, frame)
            self._route.flush()
            await self._route.drain(1)

    def _hand_over(self, hosts: Sequence[int], frame: wire.Frame) -> None:
        frame.attempt, counters = self.attempt, self._engine.counters
        counters.grpc_frames += len(hosts)
        counters.grpc_bytes += len(hosts) * self._route.send(hosts, frame)

    async def _listen(self, host: int) -> None:
        while True:
            self._engine.accept(host, await self._route.receive(host))
            self._woken = True
            self._alarm.ring()

    async def _sleep_until(self, emulated: float) -> None:
        while await self._nap(emulated):
            pass

    async def _nap(self, emulated: float) -> bool:
        """Sleep towards this emulated time, or until woken. False if it has already come."""
        remaining = self.pace.real_at(self._silences.paced(emulated)) - time.monotonic()
        if remaining <= 0:
            return False
        # The loop counts whole milliseconds, and would spin on less.
        await self._alarm.wait_at_most(math.ceil(remaining * 1000) / 1000)
        return True

    async def _record(self) -> bool:
        """Note the step just taken. Returns whether there is another, once it may begin."""
        now = time.monotonic()
        if self.journal.examines:  # That holds up the loop, and peers may need our last frames.
            await self._route.drain()
        self.journal.record(now)
        if self.journal.full or self.journal.finished:
            self._report()
        while self.journal.full and not self.journal.finished:
            await self._alarm.wait_at_most(1)
        return not self.journal.finished
