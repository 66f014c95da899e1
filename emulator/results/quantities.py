"""How tasks and methods declare their results. Tables, charts, comparisons and sweeps follow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from emulator.results.summary import Summary
from emulator.results.wording import duration, joules, lifetime, number, whole

ROUNDING = 1e-16
"""The floor of floating-point error. Predicted errors fall below it, but measured ones do not."""


class Plot(NamedTuple):
    """A chart of the column that has a quantity's key, in the first table that has one."""

    heading: str
    """The heading of the report's section."""
    caption: str
    y_label: str = ""
    log: bool = False
    against: tuple[str, str] | None = None
    """A column and its label, if the x axis is not the run's rounds or seconds."""


class Quantity(NamedTuple):
    """A key of the summary's `measured` and `predicted`."""

    key: str
    label: str
    unit: Callable[[Any], str] = number
    """Writes a value, with its unit."""
    best: Callable[..., Any] | None = None
    """`min` or `max`, if runs are ranked by it. It then heads comparisons and sweeps."""
    plot: Plot | None = None


ROUNDS = Quantity("rounds", "rounds", whole, min)
TIME = Quantity("time_s", "time", duration, min)
ENERGY = (
    Quantity("energy_j", "energy", joules, min),
    Quantity("hungriest_j", "of the hungriest node", joules),
    Quantity("battery_life_s", "first battery lasts", lifetime),
)


class Topic(NamedTuple):
    """A line about one section of the summary. Topics with the same heading share their line."""

    section: str
    heading: str
    phrases: Callable[[Any], Iterable[str]]


class Phase(NamedTuple):
    """A moment or a stretch of a run, which charts mark."""

    label: str
    in_rounds: bool
    start: float
    end: float | None = None


def _nothing(*_: object) -> Any:
    return ()


@dataclass(frozen=True)
class Presentation:
    quantities: Sequence[Quantity] = ()
    topics: Sequence[Topic] = ()
    theories: Mapping[str, str] = field(default_factory=dict)
    """Further sections that predict the quantities, each with its name."""
    phases: Callable[[Summary], Iterable[Phase]] = _nothing
    outcome: Callable[[Summary, str, str], str] = _nothing
    """How a run came out, in words, given its nodes and its extent in words."""
    expectation: Callable[[Summary], str] = _nothing
    """What theory predicts, if that is not the rounds and seconds."""
    remarks: Callable[[Summary], Iterable[str]] = _nothing
    """Further sentences for the report's opening."""
