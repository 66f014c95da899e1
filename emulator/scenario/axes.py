"""The axes of a sweep: which keys vary, and over what."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from emulator.scenario import units
from emulator.scenario.base import Section

MOST_VALUES = 10_000
_RANGE = re.compile(r"(?P<from>[^:]+?)\.\.(?P<to>[^:]+)(?::(?P<points>\d+))?(?::(?P<scale>\w+))?")
_DIGITS = 6
_NAMING = ("generator", "name", "preset", "kind")
"""The keys that name a section in a label, in order of preference."""


class Range(Section):
    """Evenly spaced values, with both ends."""

    first: Any = Field(alias="from")
    last: Any = Field(alias="to")
    points: int = Field(ge=2, le=MOST_VALUES)
    scale: Literal["linear", "log"] = "linear"

    def values(self) -> list[Any]:
        (first, dimension), (last, other) = _quantity(self.first), _quantity(self.last)
        if first is None or last is None:
            raise ValueError("from and to must be numbers, or amounts with units such as 5ms")
        if dimension != other and first and last:
            raise ValueError(f"{self.first} and {self.last} are not the same kind of amount")
        if self.scale == "log" and min(first, last) <= 0:
            raise ValueError("a log range needs from and to above 0")
        space: Any = np.geomspace if self.scale == "log" else np.linspace
        spaced = space(float(first), float(last), self.points)
        if dimension := dimension or other:
            return [dimension.write(_rounded(amount)) for amount in spaced]
        if type(first) is type(last) is int and abs(last - first) >= self.points - 1:
            return list(dict.fromkeys(round(amount) for amount in spaced))
        return [_rounded(amount) for amount in spaced]


@dataclass(frozen=True)
class Step:
    """One value of an axis, with the scenario keys that it sets."""

    label: str
    cell: float | str
    """The value in the results table: a number in base units, or else the label."""
    overrides: Mapping[str, Any]


@dataclass(frozen=True)
class Axis:
    name: str
    steps: tuple[Step, ...]
    unit: str = ""
    """The unit of the steps' cells."""

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        """Build an axis from a list, a range or `cases`. Raises `ValueError`."""
        if isinstance(given, Mapping) and "cases" in given:
            return cls(name, _cases(given))
        if isinstance(given, Mapping):
            given = Range.model_validate(given).values()
        values = given.tolist() if isinstance(given, np.ndarray) else given
        if not isinstance(values, list | tuple | range) or not 0 < len(values) <= MOST_VALUES:
            raise ValueError(
                f"give a list of 1 to {MOST_VALUES:,} values, or a range such as"
                " {from: 1ms, to: 1s, points: 4, scale: log}"
            )
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        amounts, dimensions = zip(*map(_quantity, values), strict=True)
        labels = _labels(values)
        cells = labels if None in amounts else amounts
        if len(set(cells)) < len(cells):
            raise ValueError("a value occurs twice; for more runs of each, set repeats")
        steps = map(Step, labels, cells, ({name: value} for value in values))
        dimension = None if None in amounts else next(filter(None, dimensions), None)
        return cls(name, tuple(steps), _base_unit(dimension) if dimension else "")

    @cached_property
    def prefix(self) -> str:
        """The text before a step's label in a legend. Cases and mappings need none."""
        bare = any(isinstance(step.overrides.get(self.name, {}), Mapping) for step in self.steps)
        return "" if bare else f"{self.name.rpartition('.')[2]} "

    def thinned(self, most: int) -> Self:
        """A copy with at most this many steps, evenly spaced."""
        kept = np.unique(np.linspace(0, len(self.steps) - 1, min(most, MOST_VALUES)).round())
        return replace(self, steps=tuple(self.steps[int(index)] for index in kept))


def range_from_text(text: str) -> dict[str, str] | None:
    """The keys of a range written like `1ms..1s:4:log`, if the text is one."""
    match = _RANGE.fullmatch(text.strip())
    if not match or _quantity(match["from"])[0] is None:
        return None
    return {key: value for key, value in match.groupdict().items() if value}


def _cases(given: Mapping[str, Any]) -> tuple[Step, ...]:
    cases = given["cases"]
    named = isinstance(cases, Mapping) and cases and len(given) == 1
    if not named or not all(isinstance(case, Mapping | None) for case in cases.values()):
        raise ValueError("write cases alone, like {cases: {slow: {links.latency: 50ms}, fast: {}}}")
    numeric = all(type(name) in (int, float) for name in cases)
    return tuple(
        Step(
            str(name), name if numeric else str(name), {str(k): v for k, v in (case or {}).items()}
        )
        for name, case in cases.items()
    )


def _quantity(value: Any) -> tuple[float | None, units.Dimension | None]:
    """Parse a value as an amount in base units, and its dimension. Either may be None."""
    value = units.parse_share(value)
    if type(value) in (int, float):
        return (value if abs(value) <= sys.float_info.max else None), None
    if not isinstance(value, str):
        return None, None
    with suppress(ValueError):
        return _quantity(float(value))
    for dimension in units.DIMENSIONS:
        with suppress(ValueError):
            return dimension.parse(value), dimension
    return None, None


def _base_unit(dimension: units.Dimension) -> str:
    return next(unit for unit in dimension.written if dimension.units[unit] == 1)


def _labels(values: Sequence[Any]) -> list[str]:
    """Short labels for an axis. A mapping shows its name and the settings that set it apart."""
    parts = [_parts(value) for value in values]
    shared: dict[str, set[str]] = {}
    for name, settings in parts:
        shared[name] = shared.get(name, set(settings)).intersection(settings)
    return [
        " ".join([name, *(each for each in settings if each not in shared[name])]).strip()
        or _label(value)
        for value, (name, settings) in zip(values, parts, strict=True)
    ]


def _parts(value: Any) -> tuple[str, list[str]]:
    """A value's name, and if it is a mapping its settings, each as `key=value`."""
    if not isinstance(value, Mapping):
        return _label(value), []
    name = next((str(value[key]) for key in _NAMING if key in value), "")
    return name, list(_settings({key: value[key] for key in value if key not in _NAMING}))


def _settings(section: Mapping[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from (f"{key}.{each}" for each in _settings(value))
        else:
            yield f"{key}={_label(value)}"


def _label(value: Any) -> str:
    if isinstance(value, Mapping):
        name, settings = _parts(value)
        return " ".join([name, *settings]).strip() or "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_label, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "default" if value is None else str(value)


def _rounded(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")
