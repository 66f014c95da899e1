"""When to take a checkpoint, and gathering it from the hosts while the run goes on."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from emulator.coordinator.checkpoints import Checkpoints
from emulator.coordinator.watch import Watch
from emulator.machine import free_memory
from emulator.runtime.job import Job
from emulator.runtime.snapshot import Snapshot

LEAST_INTERVAL = 2.0
_SHARE = 0.015
"""The share of a run's time for taking and writing checkpoints. Sending costs as much again."""
_BYTES_A_SECOND, _NODES_A_SECOND = 3e8, 2e4
"""Assumed rates for the cost of the first checkpoint. Later ones are timed."""
_NOTICE = 0.3
"""Real seconds by which an order must reach the hosts before they get to its step."""


class Saver:
    """Orders and stores the checkpoints of one attempt."""

    def __init__(self, store: Checkpoints, job: Job, hosts: int, watch: Watch) -> None:
        self._store, self._hosts, self._watch = store, hosts, watch
        settings = job.settings
        self._size = settings.network_size * settings.model_size * settings.dtype.itemsize
        self._cost = self._size / _BYTES_A_SECOND + settings.network_size / _NODES_A_SECOND
        self._notice = _NOTICE + 0.02 * hosts
        self._step = self._awaited = self._gathered = 0
        self._rest()

    def order(self) -> int | None:
        """The step of which the hosts should now be asked for a snapshot, if it is time."""
        if self._step or (now := time.monotonic()) < self._due:
            return None
        # The records are a copy, and need room on the disk beside the run's results.
        if 2 * self._size > min(free_memory(), self._store.free_bytes()):
            self._give_up("there is too little free memory or disk space")
            return None
        since, step = self._since
        ahead = (self._watch.step - step) / (now - since) * self._notice
        self._step = self._watch.step + 2 + math.ceil(ahead)
        self._watch.mark(self._step)
        self._awaited, self._cost, self._gathered = self._hosts, 0, 0
        return self._step

    def take(self, part: Snapshot) -> None:
        if part.step != self._step:
            return
        if part.refusal:
            self._give_up(part.refusal)
            self._due = math.inf
        elif not part.records:
            self._notice *= 2
            self._rest()
        else:
            self._awaited -= part.last
            self._cost += part.seconds
            self._gathered += sum(map(len, part.records.values()))
            self._size = max(self._size, self._gathered)
            with self._writing():
                self._store.add(part.records)

    def finish(self, history: Callable[[int], dict[str, Any]]) -> None:
        """Complete the checkpoint, if all of it is there."""
        if not self._step or self._awaited or self._watch.step < self._step:
            return
        if self._watch.marked:
            with self._writing():
                self._store.commit(self._step, history(self._step) | self._watch.marked)
        self._rest()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except OSError as error:
            self._give_up(f"it could not be written ({error.strerror})")
        self._cost += time.monotonic() - began

    def _give_up(self, reason: str) -> None:
        self._store.notes.append(f"A checkpoint was left out, as {reason}.")
        self._rest()

    def _rest(self) -> None:
        self._store.abandon()
        self._step, self._since = 0, (time.monotonic(), self._watch.step)
        self._due = time.monotonic() + max(LEAST_INTERVAL, self._cost / _SHARE)
