"""Piecewise-linear motion in the plane. A point is the complex number x + iy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.intervals import Complexes, owned

if TYPE_CHECKING:  # Hosts need not load the readers of tables.
    from emulator.networks.places import Projection


class Track(NamedTuple):
    """One node's waypoints. It stands still before the first and after the last."""

    times: Floats
    points: Complexes


@dataclass(frozen=True, eq=False)
class Motion:
    """Straight segments, sorted by node and time. A node exists only on its segments."""

    node: Ints
    start: Floats
    end: Floats
    origin: Complexes
    velocity: Complexes
    nodes: int
    duration: float
    area: tuple[complex, complex]
    """The lower left and upper right corners of the area."""
    projection: "Projection | None" = None
    """The map projection, if the file's places were in degrees."""

    @classmethod
    def from_tracks(
        cls, tracks: Sequence[Track], duration: float, area: tuple[complex, complex]
    ) -> Self:
        """Build the motion of nodes that all exist from time 0 to the duration."""
        times = [np.concatenate(([0], times, [max(duration, times[-1])])) for times, _ in tracks]
        node = np.repeat(np.arange(len(tracks)), [len(each) for each in times])
        time = np.concatenate(times)
        point = np.concatenate([part for _, at in tracks for part in (at[:1], at, at[-1:])])
        # Time steps back between two nodes, and stands still at a jump.
        motion = cls.from_waypoints(node, time, point, np.diff(time, append=-np.inf) > 0, area)
        return motion._select(motion.start < motion.end).until(duration)

    @classmethod
    def from_waypoints(
        cls,
        node: Ints,
        time: Floats,
        point: Complexes,
        onward: Bools,
        area: tuple[complex, complex],
    ) -> Self:
        """Join waypoints by segments where `onward` is set. Other waypoints last an instant."""
        end, velocity = np.roll(time, -1), np.roll(point, -1)
        np.copyto(end, time, where=~onward)
        velocity -= point
        velocity /= np.where(end > time, end - time, np.inf)
        return cls(node, time, end, point, velocity, int(node[-1]) + 1, float(time.max()), area)

    @property
    def centre(self) -> complex:
        return (self.area[0] + self.area[1]) / 2

    @property
    def side(self) -> float:
        """The longer side of the area."""
        diagonal = self.area[1] - self.area[0]
        return max(diagonal.real, diagonal.imag)

    def until(self, time: float) -> Self:
        if time >= self.duration:
            return self
        early = self._select(self.start < time)
        return replace(early, end=np.minimum(early.end, time), duration=time)

    def along(self, segments: Ints, time: Floats) -> Complexes:
        """Where each of these segments is at its own time."""
        return self.origin[segments] + self.velocity[segments] * (time - self.start[segments])

    def places(self, node: Ints, time: Floats) -> Complexes:
        """Where each of these nodes is at its own time. NaN if it is absent."""
        segments = np.searchsorted(self._keys, owned(node, time), "right") - 1
        there = (segments >= 0) & (self.node[segments] == node) & (time <= self.end[segments])
        return np.where(there, self.along(segments, time), complex(np.nan, np.nan))

    def positions_at(self, time: Floats | float) -> Floats:
        """Every node's x and y: of shape (nodes, 2), or (times, nodes, 2) for an array of times."""
        points = self.places(np.arange(self.nodes), np.clip(time, 0, self.duration)[..., None])
        return np.stack((points.real, points.imag), axis=-1)

    def _select(self, segments: Bools) -> Self:
        columns = "node", "start", "end", "origin", "velocity"
        return replace(self, **{name: getattr(self, name)[segments] for name in columns})

    @cached_property
    def _keys(self) -> Complexes:
        return owned(self.node, self.start)


def time_within(
    radius: float, offset: Complexes, velocity: Complexes, start: Floats, end: Floats
) -> tuple[Ints, Floats, Floats]:
    """Find the moving points that come within `radius` of zero, with their entry and exit times.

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
