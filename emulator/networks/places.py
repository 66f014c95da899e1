"""Places in metres, from a table's x and y or from its latitude and longitude."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.networks.columns import ColumnRoles

PLANE, GLOBE = ("x", "y"), ("latitude", "longitude")
PLACE_ROLES = (*PLANE, "z", *GLOBE)

_EQUATORIAL_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.694_379_990_14e-3  # WGS 84
_FARTHEST = 900e3
"""Within this many metres of its centre, the projection shortens no distance by more than 1%."""
_ROWS_AT_ONCE = 2**18

RowError = Callable[[int, str], InputError]
"""Builds an error that names where a row came from."""


@dataclass(frozen=True, eq=False)
class Projection:
    """The plane that touches the earth at the middle of some places."""

    middle: Floats
    """The point of contact, in metres from the earth's centre."""
    axes: Floats
    """The directions of east and north there, as columns."""

    @classmethod
    def around(cls, degrees: Floats) -> Self:
        points, up = _in_space(degrees[:: 1 + len(degrees) // _ROWS_AT_ONCE])
        x, y, z = up.mean(axis=0)
        north, east = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
        eastward = -np.sin(east), np.cos(east), 0
        northward = -np.sin(north) * np.cos(east), -np.sin(north) * np.sin(east), np.cos(north)
        return cls(points.mean(axis=0), np.transpose([eastward, northward]))

    def flatten(self, degrees: Floats, error: RowError) -> Floats:
        """Metres east and north of the middle, for rows of latitude and longitude."""
        places, distances = np.empty(degrees.shape), np.empty(len(degrees))
        for first in range(0, len(degrees), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            points = _in_space(degrees[rows])[0] - self.middle
            places[rows], distances[rows] = points @ self.axes, np.linalg.norm(points, axis=1)
        if distances[row := int(distances.argmax())] > _FARTHEST:
            raise error(
                row,
                f"latitude {degrees[row, 0]:g}, longitude {degrees[row, 1]:g} lies"
                f" {distances[row] / 1000:,.0f} km from the middle of all places, and a flat map"
                f" serves up to {_FARTHEST / 1000:.0f} km; remove stray places, or give x and y",
            )
        return places


class Places(NamedTuple):
    coordinates: Floats
    """Rows of x and y in metres, or of latitude and longitude."""
    in_degrees: bool

    def flattened(self, error: RowError) -> tuple[Floats, Projection | None]:
        """Rows of x and y in metres, and the projection that gave them if one did."""
        if not self.in_degrees:
            return self.coordinates, None
        projection = Projection.around(self.coordinates)
        return projection.flatten(self.coordinates, error), projection

    def on(self, projection: Projection | None, source: object) -> NDArray[np.complex128]:
        """Convert to x + iy on a network's map. Both must be in degrees, or both in metres."""
        if self.in_degrees != bool(projection):
            wanted = "latitude and longitude" if projection else "x and y"
            raise InputError(f"{source}: the network's places are {wanted}; give these as such too")
        places = self.coordinates
        if projection:
            places = projection.flatten(places, lambda _, cause: InputError(f"{source}: {cause}"))
        return places[:, 0] + 1j * places[:, 1]


def read_places(columns: ColumnRoles, radio_range: float) -> Floats:
    """A row of x and y for each row of the table."""
    places = places_in(columns)
    ask_about_degrees(columns, places, radio_range)
    return places.flattened(columns.table.error)[0]


def places_in(columns: ColumnRoles, *others: str) -> Places:
    """Read the places of a table, which must also have columns for the `others` roles."""
    table = columns.table
    if "x" in columns.choose((*others, *PLANE), (*others, *GLOBE)):
        metres = table.numbers([columns[axis] for axis in PLANE]) * [*map(columns.scale, PLANE)]
        return Places(metres, in_degrees=False)
    degrees = table.numbers([columns[role] for role in GLOBE])
    for role, angles, limit in zip(GLOBE, degrees.T, (90, 360), strict=True):
        if len(wrong := np.flatnonzero(np.abs(angles) > limit)):
            raise table.cell_error(wrong[0], columns[role], f"a {role} within {limit} degrees")
    return Places(degrees, in_degrees=True)


def ask_about_degrees(
    columns: ColumnRoles, places: Places, radio_range: float, *others: str
) -> None:
    certain = places.in_degrees or "x" in {*columns.stated, *columns.units}
    if not certain and could_be_degrees(places.coordinates, radio_range):
        doubt = "leaves open whether the places are metres or degrees"
        raise columns.question(doubt, (*others, *PLANE), (*others, *GLOBE))


def could_be_degrees(places: Floats, radio_range: float) -> bool:
    """Whether x and y may be degrees: read as metres, all nodes lie well within range."""
    huddled = 0 < 10 * max(map(np.ptp, places.T)) < radio_range
    return bool(huddled and np.abs(places).max() <= 180 and (places % 1).any())


def _in_space(degrees: Floats) -> tuple[Floats, Floats]:
    """Each place in metres from the earth's centre, and the direction that is up there."""
    north, east = np.radians(degrees).T
    up = np.stack((np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)), 1)
    curvature = _EQUATORIAL_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * up[:, 2:] ** 2)
    return curvature * up * (1, 1, 1 - _ECCENTRICITY_SQUARED), up
