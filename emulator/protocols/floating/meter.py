"""A node's own measurements. Time averages are exact integrals, not samples."""

from dataclasses import astuple, dataclass

import numpy as np

from emulator.arrays import Floats
from emulator.protocols.floating.observations import Calendar, Instance, to_bytes

AGES = 60
"""Into how many equal steps an observation's lifetime is divided."""
_MOST_PENDING = 512


@dataclass(slots=True)
class Totals:
    """Counts and seconds. Sums of them over nodes are the numerators of all metrics."""

    listed: float = 0
    """Instances that the node set out to send."""
    received: float = 0
    discarded: float = 0
    busy_time: float = 0
    merged: float = 0
    merge_delays: float = 0
    observed: float = 0
    trained: float = 0
    train_delays: float = 0
    untrained: float = 0
    """Observations that were still waiting for training when their observer left."""
    kept_time: float = 0
    """For how long instances existed, empty or not."""
    filled_time: float = 0
    """For how long they held a live observation."""
    newest_age: float = 0
    """The age of their newest observation, integrated over that time."""
    stored_time: float = 0
    """For how long they held each live observation."""


class Meter:
    """Collects a node's totals, for one batch of time after another."""

    checkpointed = ("totals", "batches", "_held_at_age", "_pending")

    def __init__(self, calendar: Calendar) -> None:
        self.totals = Totals()
        self.batches: list[Floats] = []
        """For each closed batch: its totals, then how many observations were held at each age."""
        self._calendar = calendar
        self._held_at_age = np.zeros(AGES + 1)
        self._pending: list[tuple[float, float, int, bytes]] = []

    def held(self, instance: Instance, since: float, until: float) -> None:
        """Record that the node kept this instance, unchanged but for expiry, between two times."""
        self.totals.kept_time += until - since
        if instance.observations:
            self._pending.append((since, until, instance.oldest, to_bytes(instance.observations)))
            if len(self._pending) == _MOST_PENDING:
                self._integrate()

    def close_batch(self) -> None:
        if self._pending:
            self._integrate()
        self.batches.append(np.concatenate((astuple(self.totals), self._held_at_age)))
        self.totals, self._held_at_age = Totals(), np.zeros(AGES + 1)

    def _integrate(self) -> None:
        """Add the pending intervals to the totals, by the ages at which observations were held."""
        since, until, oldest, sets = zip(*self._pending, strict=True)
        self._pending = []
        edges = 8 * np.cumsum([0, *map(len, sets)])
        flags = np.unpackbits(np.frombuffer(b"".join(sets), np.uint8), bitorder="little")
        bits = np.flatnonzero(flags.view(bool))
        bounds = np.searchsorted(bits, edges)
        counts = np.diff(bounds)
        births = self._calendar.births[bits + np.repeat(oldest - edges[:-1], counts)]
        ages = np.repeat((since, until), counts, axis=1) - births
        lives = np.minimum(ages / self._calendar.lifetime, 1)

        lifetime, totals = self._calendar.lifetime, self.totals
        totals.stored_time += lifetime * float((lives[1] - lives[0]).sum())
        young, old = lifetime * lives[:, bounds[1:] - 1]
        totals.filled_time += float((old - young).sum())
        totals.newest_age += float((old - young) @ (old + young)) / 2
        gained, lost = (np.bincount(row, minlength=AGES + 1) for row in (lives * AGES).astype(int))
        self._held_at_age[1:] += np.cumsum(gained - lost)[:-1]
