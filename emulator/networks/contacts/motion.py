"""Piecewise-linear motion in the plane. A point is the complex number x + iy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.networks.contacts.intervals import Complexes, owned


class Track(NamedTuple):
    """One node's waypoints. It stands still before the first and after the last."""

    times: Floats
    points: Complexes


@dataclass(frozen=True, eq=False)
class Motion:
    """Straight segments, sorted by node and time. Each node's segments cover 0 to `duration`."""

    node: Ints
    start: Floats
    end: Floats
    origin: Complexes
    velocity: Complexes
    area: tuple[complex, complex]
    """The lower left and upper right corners of the area."""

    @classmethod
    def from_tracks(
        cls, tracks: Sequence[Track], duration: float, area: tuple[complex, complex]
    ) -> Self:
        times = [np.concatenate(([0], times, [max(duration, times[-1])])) for times, _ in tracks]
        node = np.repeat(np.arange(len(tracks)), [len(each) for each in times])
        time = np.concatenate(times)
        point = np.concatenate([part for _, at in tracks for part in (at[:1], at, at[-1:])])
        # Time steps back between two nodes, and stands still at a jump.
        tail = np.flatnonzero(np.diff(time) > 0)
        velocity = (point[tail + 1] - point[tail]) / (time[tail + 1] - time[tail])
        motion = cls(node[tail], time[tail], time[tail + 1], point[tail], velocity, area)
        return motion.until(duration)

    @property
    def nodes(self) -> int:
        return int(self.node[-1]) + 1

    @property
    def duration(self) -> float:
        return float(self.end[-1])

    @property
    def centre(self) -> complex:
        return (self.area[0] + self.area[1]) / 2

    @property
    def side(self) -> float:
        """The longer side of the area."""
        diagonal = self.area[1] - self.area[0]
        return max(diagonal.real, diagonal.imag)

    def until(self, time: float) -> Self:
        kept = self.start < time
        return replace(
            self,
            node=self.node[kept],
            start=self.start[kept],
            end=np.minimum(self.end[kept], time),
            origin=self.origin[kept],
            velocity=self.velocity[kept],
        )

    def along(self, segments: Ints, time: Floats) -> Complexes:
        """Where each of these segments is at its own time."""
        return self.origin[segments] + self.velocity[segments] * (time - self.start[segments])

    def positions_at(self, time: Floats | float) -> Floats:
        """Every node's x and y: of shape (nodes, 2), or (times, nodes, 2) for an array of times."""
        when = np.clip(time, 0, self.duration)[..., None]
        segments = np.searchsorted(self._keys, owned(np.arange(self.nodes), when), "right") - 1
        points = self.along(segments, when)
        return np.stack((points.real, points.imag), axis=-1)

    @cached_property
    def _keys(self) -> Complexes:
        return owned(self.node, self.start)


def time_within(
    radius: float, offset: Complexes, velocity: Complexes, start: Floats, end: Floats
) -> tuple[Ints, Floats, Floats]:
    """Which points come within `radius` of zero between start and end, and from when to when.

    Each point is at `offset` at its start, so this solves |offset + velocity t| = radius.
    """
    speed_squared = velocity.real**2 + velocity.imag**2
    approach = -(offset.real * velocity.real + offset.imag * velocity.imag)
    excess = offset.real**2 + offset.imag**2 - radius**2
    with np.errstate(divide="ignore", invalid="ignore"):
        root = np.sqrt(approach**2 - speed_squared * excess)
        enter, leave = (approach - root) / speed_squared, (approach + root) / speed_squared
    resting_inside = (speed_squared == 0) & (excess <= 0)
    enter[resting_inside], leave[resting_inside] = 0, np.inf
    enter, leave = start + np.maximum(enter, 0), np.minimum(start + leave, end)
    hits = np.flatnonzero(enter < leave)
    return hits, enter[hits], leave[hits]
