"""A table that was read from a file: its header, and its cells as numbers, ids, dates or text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, SupportsIndex

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import SPACES, simplify, to_time

Column = str | int
"""A column as a user names it: by its heading, or by its number from 1."""

_INTEGER = re.compile(r"[-+]?\d+")


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """The data rows of a file. Rows and columns count from 0; lines count from 1."""

    path: Path
    header: tuple[str, ...] | None
    """One heading for each column, if the file has a header."""
    lines: Ints
    """The line of each row in the file."""
    values: Floats
    """Every cell as a number: NaN where it is missing, infinite where it is text."""
    titles: tuple[tuple[str, ...], ...] = field(default=(), kw_only=True)
    """The cells of the rows above the header."""
    separator: str | None = field(default=None, kw_only=True)
    categorical: Sequence[int] = field(default=(), kw_only=True)
    """The columns that the file itself declares to hold categories."""

    _LINE: ClassVar[str] = "line"

    @abstractmethod
    def text(self, *columns: int) -> Array:
        """Columns as they are written, side by side. Each call passes over every row."""

    @property
    def rows(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def numeric(self) -> Bools:
        """For each column, whether it holds only numbers and missing values."""
        return np.asarray(~np.isinf(self.values).any(axis=0))

    @property
    def has_row_names(self) -> bool:
        """Whether the header leaves the first column unheaded, as pandas and R do for an index."""
        return self.header is not None and not self.header[0] and self.width > 1

    @property
    def may_have_header(self) -> bool:
        """Whether no header was recognised, although the first of several rows is all text."""
        return self.header is None and self.rows > 1 and bool(np.isinf(self.values[0]).all())

    @property
    def may_number_its_columns(self) -> bool:
        """Whether the first row is `0,1,2`, which could also be pandas' header for an array."""
        bare = self.header is None and self.lines[0] == 1 and self.separator != SPACES
        return bool(bare and np.array_equal(self.values[0], range(self.width)))

    def select(self, rows: slice | Bools) -> Self:
        return replace(self, lines=self.lines[rows], values=self.values[rows])

    def with_header(self) -> Self:
        """The same table, with its first row as the header."""
        if self.rows == 1:
            raise InputError(f"{self.path}: holds no rows of data")
        return replace(self.select(slice(1, None)), header=tuple(self.cells(0)))

    def find(self, *headings: str) -> int | None:
        """The column with the first of these headings, ignoring letter case and punctuation."""
        wanted = map(simplify, headings)
        return next((self._places[each] for each in wanted if each in self._places), None)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {simplify(word): place for place, word in [*enumerate(self.header or ())][::-1]}

    def locate(self, column: Column, key: str) -> int:
        """The column that a user names under this key of the scenario."""
        header = self.header or ()
        if isinstance(column, int):
            found = column - 1 if 0 < column <= self.width else None
        else:
            found = header.index(column) if column in header else self.find(column)
        if found is None:
            choices = f"one of {listing(header, 30)}, or " if header else ""
            raise InputError(
                f"{key}: {self.path} has no column {column!r};"
                f" use {choices}a number from 1 to {self.width}"
            )
        return found

    def cells(self, row: int) -> list[str]:
        return self.select(slice(row, row + 1)).text(*range(self.width))[0].tolist()

    def numbers(self, columns: int | Iterable[int] | None = None, missing: bool = False) -> Floats:
        """One column, several or all. Text is an error, and so is a gap unless `missing`."""
        chosen = range(self.width) if columns is None else columns
        indices = [chosen] if isinstance(chosen, int | np.integer) else list(chosen)
        values = self.values if columns is None else self.values[:, indices]
        wrong = np.isinf(values) if missing else ~np.isfinite(values)
        if wrong.any():
            row, place = divmod(int(wrong.argmax()), len(indices))
            raise self.cell_error(row, indices[place], "a number")
        return values[:, 0] if isinstance(chosen, int | np.integer) else values

    def dates(self, column: int) -> Floats:
        """A column of ISO dates, as Unix times."""
        times = np.fromiter(map(to_time, self.text(column).flat), float, self.rows)
        if len(wrong := np.flatnonzero(np.isnan(times))):
            raise self.cell_error(wrong[0], column, "a number, or a date like 2024-03-01 09:30:00")
        return times

    def fractional(self, *columns: int) -> Bools:
        """Which cells of these columns are numbers, but not whole ones."""
        values = self.values[:, columns]
        return np.asarray(np.isfinite(values) & (values != np.round(values)))

    def ids(self, *columns: int) -> Array:
        """Columns of ids, side by side: int64 if all are whole numbers, otherwise str objects."""
        values = self.values[:, columns]
        if (np.abs(values) < 2**53).all() and (values == np.round(values)).all():
            return values.astype(np.int64)
        names = self.text(*columns)
        if len(empty := np.argwhere(names == "")):
            row, place = empty[0]
            raise self.cell_error(row, columns[place], "an id")
        if all(_INTEGER.fullmatch(name) and abs(float(name)) < 2**63 for name in names.flat):
            return names.astype(np.int64)
        return names

    def describe(self, column: int) -> str:
        heading = self.header[column] if self.header else ""
        return f"column {column + 1}" + (f" ({heading})" if heading else "")

    def error(self, row: SupportsIndex, cause: str) -> InputError:
        """Build an error that names the file and this row's line."""
        return InputError(f"{self.path}, {self._LINE} {self.lines[int(row)]}: {cause}")

    def cell_error(self, row: SupportsIndex, column: int, needed: str) -> InputError:
        cell = self.cells(int(row))[column]
        found = f"holds {cell[:40]!r}" if cell else "is empty"
        return self.error(row, f"{self.describe(column)} {found}, but needs {needed}")


def counts_up(numbers: Floats) -> bool:
    """Whether the numbers are consecutive, starting from 0 or from 1."""
    return any(np.array_equal(numbers, np.arange(len(numbers)) + first) for first in (0, 1))


def listing(items: Sequence[object], most: int = 12) -> str:
    """The first few items, separated by commas, for a message."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
