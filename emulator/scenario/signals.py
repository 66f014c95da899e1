"""What sensors read: a time series for each node."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from emulator.scenario.base import Column, InputPath, Section, short_for
from emulator.scenario.units import PositiveDuration

_Magnitude = Annotated[float, Field(gt=0, le=1e100)]


class Sine(Section):
    """Every node reads a sine, with a random phase of its own."""

    kind: Literal["sine"] = "sine"
    cycle: float = Field(default=100, gt=2)
    """How many rounds one oscillation takes."""
    amplitude: _Magnitude = 1
    """How far the reading swings either way."""


class RandomWalk(Section):
    """Every node's reading starts at 0, and takes independent normal steps."""

    kind: Literal["random-walk"] = "random-walk"
    step: _Magnitude = 1
    """The standard deviation of a step."""


class SignalFile(Section):
    """Recorded readings. A node keeps its last one until it has another."""

    kind: Literal["file"] = "file"
    path: InputPath
    """A table with `time`, `id` and `value`; or with a column for each node and a row for each
    moment."""
    columns: dict[Literal["time", "id", "value"], Column] | None = None
    """The column of `time`, `id` or `value`, by heading or by number from 1. Left out: as the
    header says."""
    every: PositiveDuration | None = None
    """How much of the table's time passes in a round. Left out: each of its times is a round."""


Signal = Annotated[
    Sine | RandomWalk | SignalFile, Field(discriminator="kind"), BeforeValidator(short_for("kind"))
]
