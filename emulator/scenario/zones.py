"""Where the zone of Floating Gossip lies."""

from typing import Any, Self

from pydantic import Field, model_validator

from emulator.scenario.base import Section
from emulator.scenario.units import Coordinate, Length

_FORMS = "write a place like [250m, 400m], or like {latitude: 48.1, longitude: 11.5}"


class Point(Section):
    """A place: `[250m, 400m]` for x and y, or `{latitude: 48.1, longitude: 11.5}` if the network's
    file is in degrees."""

    x: Coordinate | None = None
    y: Coordinate | None = None
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-360, le=360)

    @property
    def in_degrees(self) -> bool:
        return self.latitude is not None

    @property
    def coordinates(self) -> list[float]:
        return [
            each for each in (self.x, self.y, self.latitude, self.longitude) if each is not None
        ]

    @model_validator(mode="before")
    @classmethod
    def _a_pair_is_x_and_y(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        if len(given) != 2 or any(each and not isinstance(each, str) for each in given):
            raise ValueError(_FORMS)
        return {"x": given[0], "y": given[1]}

    @model_validator(mode="after")
    def _is_one_pair(self) -> Self:
        if {*self.model_dump(exclude_none=True)} not in ({"x", "y"}, {"latitude", "longitude"}):
            raise ValueError(_FORMS)
        return self


class ZoneSpec(Section):
    """A circle or a polygon."""

    centre: Point | None = None
    """The circle's centre. Left out: the centre of the area."""
    radius: Length | None = None
    """The circle's radius. Left out: half the area's longer side."""
    polygon: tuple[Point, ...] | None = Field(default=None, min_length=3, max_length=1000)
    """The corners, in their order around the zone."""

    @model_validator(mode="after")
    def _is_one_shape(self) -> Self:
        if self.polygon and (self.centre or self.radius):
            raise ValueError("give a polygon, or the centre and radius of a circle, but not both")
        if len({corner.in_degrees for corner in self.polygon or ()}) > 1:
            raise ValueError("give all corners in metres, or all in degrees")
        return self
