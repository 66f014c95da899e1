"""Observations by number, and instances as sets of those numbers."""

import json
import math
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from emulator.arrays import Floats
from emulator.randomness import generator

_HEADER = struct.Struct("<IQI")


class Calendar:
    """When each observation is made. Numbers run through one model's stream, then the next one's.

    A number stands in for the time stamp that a real observation would carry.
    """

    def __init__(self, streams: Sequence[Sequence[float] | Floats], lifetime: float) -> None:
        self.lifetime = lifetime
        self.births: Floats = np.concatenate(streams)
        self.starts: list[int] = np.cumsum([0, *map(len, streams)]).tolist()
        """Each model's first number, and the count of all."""
        self._expiries: list[float] = (self.births + lifetime).tolist()

    def oldest(self, model: int, now: float) -> int:
        """The lowest number among the model's observations that has not expired."""
        return bisect_right(self._expiries, now, self.starts[model], self.starts[model + 1])


@lru_cache(maxsize=1)
def shared_calendar(
    seed: int, models: int, rate: float, lifetime: float, end: float, timetable: str
) -> Calendar:
    """The calendar that a process's nodes share, from a `timetable` in JSON or from the seed."""
    if timetable:
        return Calendar(json.loads(timetable), lifetime)
    generators = (generator(seed, "observations", model) for model in range(models))
    return Calendar([poisson_times(each, rate, end) for each in generators], lifetime)


@dataclass(slots=True)
class Instance:
    """A copy of a model, as it was at one moment."""

    model: int
    oldest: int
    observations: int
    """Bit i stands for observation `oldest + i`, so expiry is a shift and a union one `|`."""
    weights: bytes = b""

    def live(self, oldest: int) -> int:
        """The observations that are still live once `oldest` is the oldest live number."""
        return self.observations >> (oldest - self.oldest)

    def encode(self) -> bytes:
        observations = to_bytes(self.observations)
        return (
            _HEADER.pack(self.model, self.oldest, len(observations)) + observations + self.weights
        )

    @classmethod
    def decode(cls, payload: bytes) -> "Instance":
        model, oldest, size = _HEADER.unpack_from(payload)
        end = _HEADER.size + size
        observations = int.from_bytes(payload[_HEADER.size : end], "little")
        return cls(model, oldest, observations, payload[end:])


def to_bytes(observations: int) -> bytes:
    return observations.to_bytes((observations.bit_length() + 7) // 8, "little")


def newest(observations: int, count: int) -> int:
    """The set without all but its `count` newest members."""
    if observations.bit_count() <= count:
        return observations
    shifts = range(observations.bit_length())
    cut = bisect_left(shifts, True, key=lambda shift: (observations >> shift).bit_count() <= count)
    return observations >> cut << cut


def poisson_times(random: np.random.Generator, rate: float, end: float) -> Floats:
    plenty = int(rate * end + 10 * math.sqrt(rate * end) + 50)
    times = np.cumsum(random.exponential(1 / rate, plenty))
    return times[times < end]
