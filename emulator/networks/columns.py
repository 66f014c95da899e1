"""Which column of a table holds what. One rule serves every table that describes a network.

The scenario's `columns` key decides first, and then the header. A header that leaves a needed
column in doubt is asked about. Only a table without a header is read by position.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.files.cells import is_date, simplify
from emulator.files.table import Column, Table, listing
from emulator.networks.headings import (
    DEGREES,
    ENDS,
    HEADINGS,
    LATENCIES,
    METRES,
    SECONDS,
    Units,
    split_unit,
)
from emulator.scenario.units import DURATION, LENGTH

Roles = tuple[str, ...]
Stated = Mapping[Any, Column]
"""A scenario's `columns` key: the column of each role that it names."""

LARGEST_NUMBER = 1e11
"""A limit that admits places in metres and Unix times in seconds, but not in milliseconds."""
_SPREADSHEET_DAYS = 32_874, 54_789  # 1990 and 2050
_TIMES = ("time", "start", "end", "duration")
_UNITS = {
    **dict.fromkeys(_TIMES, SECONDS),
    **dict.fromkeys("xyz", METRES),
    **dict.fromkeys(("latitude", "longitude"), DEGREES),
    "latency": LATENCIES,
}
_PARTNERS = {"start": "end", "end": "start", "x": "y", "y": "x"}
_END_ROLES = (("source", "target"), ("first", "second"))


@dataclass(frozen=True)
class ColumnRoles:
    """A table, with the column of each role that is known."""

    table: Table
    key: str
    """The scenario's key that says what the columns are."""
    places: Mapping[str, int]
    units: Mapping[str, str]
    stated: frozenset[str]
    """The roles that the scenario names."""

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def __getitem__(self, role: str) -> int:
        return self.places[role]

    @property
    def positional(self) -> bool:
        """Whether nothing but the order of the columns says what they are."""
        return self.table.header is None and not self.stated

    @property
    def unused(self) -> list[int]:
        """The columns without a role, apart from row names."""
        others = range(self.table.has_row_names, self.table.width)
        return [column for column in others if column not in self.places.values()]

    @property
    def notes(self) -> list[str]:
        """A note on the headed columns that nothing reads."""
        unused = [self.table.header[column] for column in self.unused if self.table.header]
        return [f"Unused columns of {self.table.path.name}: {listing(unused)}."] if unused else []

    def having(self, **places: int) -> Self:
        return replace(self, places={**self.places, **places})

    def in_order(self, *roles: str) -> Self:
        """Gives these roles to the leading columns, unless a date shows that the order is wrong."""
        if self.table.may_number_its_columns:
            raise self.question(
                "could be the header that pandas gives to unnamed columns. If so, put # before it",
                roles,
            )
        pairs = zip(roles, self.table.cells(0), strict=False)
        if any(is_date(cell) and role not in _TIMES for role, cell in pairs):
            return self
        return self.having(**dict(zip(roles, range(self.table.width), strict=False)))

    def only(self, *roles: str) -> Self:
        return replace(self, places={role: self[role] for role in roles if role in self})

    def complete(self, *readings: Roles) -> Roles | None:
        """The first set of roles that all have a column and include the stated ones, if any."""
        named = self.stated & {role for reading in readings for role in reading}
        return next((each for each in readings if named <= {*each} <= {*self.places}), None)

    def choose(self, *readings: Roles) -> Roles:
        """Like `complete`, but asks the user if no set is complete."""
        if not (reading := self.complete(*readings)):
            raise self.question("does not say what its columns are", *readings)
        return reading

    def question(self, doubt: str, *readings: Sequence[str]) -> InputError:
        """Build an error that shows the columns, and asks the user to name them."""
        table = self.table
        shown = listing([cell[:40] for cell in table.header or table.cells(0)])
        examples = " or ".join(
            "{" + ", ".join(f"{role}: {self._name(role)}" for role in reading) + "}"
            for reading in readings
        )
        top = "header" if table.header else "first row"
        return InputError(
            f"{table.path}: the {top} ({shown}) {doubt}. Name the columns in {self.key}, by heading"
            f" or by number from 1: {examples}"
            + ("; latitude and longitude are for degrees" if "latitude:" in examples else "")
            + ("; a time is a number or an ISO date" if "time:" in examples else "")
        )

    def seconds(self, role: str) -> Floats:
        """A column of times, from numbers in their heading's unit or from ISO dates."""
        table, column = self.table, self[role]
        if np.isinf(table.values[0, column]) and role != "duration":
            return table.dates(column)
        times = table.numbers(column) * self.scale(role)
        row = int(np.abs(times).argmax())
        if abs(times[row]) > LARGEST_NUMBER:
            doubt, unit = "is too large for seconds", "ms"
        elif role not in self.units and _could_be_days(times):
            doubt, unit = "could be seconds (s), or a spreadsheet's date in days (d)", "d"
        else:
            return times
        raise table.error(
            row,
            f"{table.values[row, column]:g} {doubt}; state the unit, as in"
            f" {self.key}: {{{role}: {self._name(role)} ({unit})}}",
        )

    def scale(self, role: str) -> float:
        """The factor that converts a column's numbers to seconds or metres."""
        quantity, base = (LENGTH, "m") if role in "xyz" else (DURATION, "s")
        place = f"{self.table.path}: {self.table.describe(self[role])}"
        beside = self.units.get(_PARTNERS.get(role, ""), base)
        if role not in self.units and beside != base:
            raise InputError(
                f"{place}: has no unit, but {_PARTNERS[role]} is in {beside}; state it, as in"
                f" {self.key}: {{{role}: {self._name(role)} ({beside})}}"
            )
        try:
            return float(quantity.scale(self.units.get(role, base)))
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None

    def _name(self, role: str) -> Column:
        if role not in self:
            return "?"
        return (self.table.header and self.table.header[self[role]]) or self[role] + 1


def find_columns(
    table: Table, roles: Sequence[str], stated: Stated | None, key: str
) -> ColumnRoles:
    """Finds as many of these roles as the scenario and the header name."""
    places: dict[str, int] = {}
    units: dict[str, str | None] = {}
    given = {role: column for role, column in (stated or {}).items() if role in roles}
    for role, column in given.items():
        places[role], units[role] = _locate(table, column, _UNITS.get(role, {}), f"{key}.{role}")
    if len(set(places.values())) < len(places):
        raise InputError(f"{key}: names one column of {table.path} twice")

    def claim(role: str, headings: Iterable[str]) -> None:
        present = [split_unit(heading, _UNITS.get(role, {})) for heading in table.header or ()]
        free = {
            simplify(name): (column, unit)
            for column, (name, unit) in reversed(list(enumerate(present)))
            if column not in places.values()
        }
        if found := next(filter(None, map(free.get, map(simplify, headings))), None):
            places[role], units[role] = found

    ends = next((pair for pair in ENDS if has_headings(table, pair)), ())
    for role in (role for role in roles if role not in given):
        sides = (pair.index(role) for pair in _END_ROLES if role in pair)
        claim(role, HEADINGS.get(role) or [ends[side] for side in sides if ends])
    if "id" in roles and table.has_row_names and 0 not in places.values():
        places.setdefault("id", 0)
    if table.header and table.header[0] and not table.header[-1] and not given:
        raise InputError(
            f"{table.path}: the header ({listing([*filter(None, table.header)])}) is shorter than"
            f" the rows, which have {table.width} cells; give every column a heading"
        )
    stated_units = {role: unit for role, unit in units.items() if unit}
    return ColumnRoles(table, key, places, stated_units, frozenset(given))


def has_headings(table: Table, headings: Iterable[str]) -> bool:
    return table.header is not None and all(table.find(each) is not None for each in headings)


def headings_for(roles: Iterable[str], stated: Stated | None) -> list[str]:
    """The headings by which `read_table` recognises a header with these roles."""
    given = [column for column in (stated or {}).values() if isinstance(column, str)]
    return [*given, *(heading for role in roles for heading in HEADINGS.get(role, ()))]


def _could_be_days(times: Floats) -> bool:
    """Whether times look like a spreadsheet's dates: days since 1900, with long decimals."""
    recent = _SPREADSHEET_DAYS[0] < times.min() <= times.max() < _SPREADSHEET_DAYS[1]
    return bool(recent and np.ptp(times) < 1000 and (times != times.round(3)).any())


def _locate(table: Table, column: Column, units: Units, key: str) -> tuple[int, str | None]:
    """Find a column that the scenario names, and its unit, which may be added as in `t (ms)`."""
    unit = None
    if isinstance(column, str) and table.find(column) is None:
        name, unit = split_unit(column, units)
        column = int(name) if name.isdecimal() else name
    place = table.locate(column, key)
    heading = table.header[place] if table.header else ""
    is_unit = units.get(heading.lower()) if len(heading) > 1 else None
    return place, unit or split_unit(heading, units)[1] or is_unit
