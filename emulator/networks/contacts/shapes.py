"""Circles and polygons in the plane, and when moving nodes are inside them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.intervals import Complexes
from emulator.networks.contacts.motion import time_within

_CIRCLE_CORNERS = 360


@dataclass(frozen=True)
class Circle:
    centre: complex
    radius: float

    @property
    def corners(self) -> Complexes:
        """The corners of a polygon that approximates the circle."""
        turns = np.arange(_CIRCLE_CORNERS) / _CIRCLE_CORNERS
        return self.centre + self.radius * np.exp(2j * np.pi * turns)

    def contains(self, points: Complexes) -> Bools:
        return np.abs(points - self.centre) <= self.radius

    def time_inside(
        self, origin: Complexes, velocity: Complexes, start: Floats, end: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """Which of these straight movements are inside at some time, and from when to when."""
        return time_within(self.radius, origin - self.centre, velocity, start, end)


@dataclass(frozen=True, eq=False)
class Polygon:
    corners: Complexes

    @property
    def area(self) -> float:
        corners = self.corners - self.corners[0]
        return abs(float(_cross(corners, np.roll(corners, -1)).sum())) / 2

    @property
    def crosses_itself(self) -> bool:
        return bool(len(self._crossings(self.corners, self._sides, margin=1e-9)[0]))

    def contains(self, points: Complexes) -> Bools:
        """Test points by ray casting: a ray from a point inside crosses an odd number of sides."""
        inside, ends = np.zeros(points.shape, bool), np.roll(self.corners, -1)
        for corner, end in zip(self.corners, ends, strict=True):
            level = (corner.imag > points.imag) != (end.imag > points.imag)
            inside ^= level & (_cross(end - corner, points - corner) * (end - corner).imag > 0)
        return inside

    def time_inside(
        self, origin: Complexes, velocity: Complexes, start: Floats, end: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """Like `Circle.time_inside`. Movements are cut at the sides, and each part is tested."""
        ways, all_of = velocity * (end - start), np.arange(len(start))
        # A way through a corner may miss both of its sides by rounding.
        cut, shares = self._crossings(origin, ways, margin=-1e-9)
        way, begins = np.append(all_of, cut), np.append(np.zeros(len(start)), shares.clip(0, 1))
        order = np.lexsort((begins, way))
        way, begins = way[order], begins[order]
        ends = np.where(np.diff(way, append=-1) == 0, np.roll(begins, -1), 1)
        enter, leave = ((1 - share) * start[way] + share * end[way] for share in (begins, ends))
        kept = (enter < leave) & self.contains(origin[way] + ways[way] * (begins + ends) / 2)
        return way[kept], enter[kept], leave[kept]

    @property
    def _sides(self) -> Complexes:
        return np.roll(self.corners, -1) - self.corners

    def _crossings(self, origin: Complexes, ways: Complexes, margin: float) -> tuple[Ints, Floats]:
        """Find the ways that cross a side, and at what share of their length, within `margin`."""
        found = []
        for corner, side in zip(self.corners, self._sides, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = [
                    _cross(corner - origin, each) / _cross(ways, side) for each in (side, ways)
                ]
            hits = np.flatnonzero((np.abs(np.array(shares) - 0.5) < 0.5 - margin).all(axis=0))
            found.append((hits, shares[0][hits]))
        hits, along = map(np.concatenate, zip(*found, strict=True))
        return hits, along


Shape: TypeAlias = Circle | Polygon


def uniform_points(shape: Shape, count: int, random: np.random.Generator) -> Complexes:
    """Points spread evenly over a shape. Asking for more extends the same sequence."""
    corners = shape.corners.view(float).reshape(-1, 2)
    found, missing = [np.zeros(0, complex)], count
    while missing > 0:
        tried = random.uniform(corners.min(0), corners.max(0), (2**14, 2)).view(complex)[:, 0]
        found.append(tried[shape.contains(tried)])
        missing -= len(found[-1])
    return np.concatenate(found)[:count]


def _cross(one: Complexes | complex, other: Complexes | complex) -> Floats:
    return np.asarray(one.real * other.imag - one.imag * other.real)
