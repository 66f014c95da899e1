"""The one reader of text tables, however people saved or typed them."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import is_number, is_text, leaves_quote_open, simplify, split
from emulator.files.layout import TableLayout, find_layout, is_header
from emulator.files.numbers import check_decimal_marks, parse_numbers
from emulator.files.reading import line_error, read_text

_NOT_DATA = re.compile(r"\s*(?:\"?#(?!N/A|[A-Z/0]+[!?])|%|//|```|[-=\s,;|:+\"]*$(?<!^-))")
"""A comment, an empty row or a rule. A spreadsheet's `#N/A` and `#DIV/0!` are not comments."""
_TRAILING_COMMENT = re.compile(r'\s+#(?:\s[^"]*)?$')
_INTEGER = re.compile(r"[-+]?\d+")


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a file. Rows and columns count from 0; lines count from 1."""

    path: Path
    header: tuple[str, ...] | None
    """One heading for each column, if the file has a header."""
    titles: tuple[tuple[str, ...], ...]
    """The cells of the rows above the header."""
    lines: Ints
    """The line of each row in the file."""
    values: Floats
    """Every cell as a number: NaN where it is missing, infinite where it is text."""
    separator: str
    _rows: Sequence[str]
    _margin: int
    """The number of empty columns at the left of `_rows`."""

    @property
    def rows(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def numeric(self) -> Bools:
        """For each column, whether it holds only numbers and missing values."""
        return np.asarray(~np.isinf(self.values).any(axis=0))

    def find(self, *headings: str) -> int | None:
        """The column with the first of these headings, ignoring letter case and punctuation."""
        present = [simplify(heading) for heading in self.header or ()]
        wanted = (simplify(heading) for heading in headings)
        return next((present.index(heading) for heading in wanted if heading in present), None)

    def cells(self, row: int) -> list[str]:
        cells = split(self._rows[row], self.separator)[self._margin :]
        return (cells + [""] * self.width)[: self.width]

    def text(self, *columns: int) -> Array:
        """Columns as they are written, side by side. Each call splits every row."""
        indices = [self._margin + column for column in columns]
        rows = (split(row, self.separator) for row in self._rows if columns)
        cells = [row[index] if index < len(row) else "" for row in rows for index in indices]
        return np.array(cells, dtype=object).reshape(self.rows, len(columns))

    def numbers(self, columns: int | Iterable[int] | None = None, missing: bool = False) -> Floats:
        """One column, several or all. Text is an error, and so is a gap unless `missing`."""
        chosen = range(self.width) if columns is None else columns
        indices = [chosen] if isinstance(chosen, int | np.integer) else list(chosen)
        values = self.values if columns is None else self.values[:, indices]
        wrong = np.isinf(values) if missing else ~np.isfinite(values)
        if wrong.any():
            row, place = divmod(int(wrong.argmax()), len(indices))
            cell = self.cells(row)[indices[place]]
            found = f"holds {cell[:40]!r}" if cell else "is empty"
            raise self.error(row, f"{self.describe(indices[place])} {found}, but needs a number")
        return values[:, 0] if isinstance(chosen, int | np.integer) else values

    def fractional(self, *columns: int) -> Bools:
        """Which cells of these columns are numbers, but not whole ones."""
        values = self.values[:, columns]
        return np.asarray(np.isfinite(values) & (values != np.round(values)))

    def ids(self, *columns: int) -> Array:
        """Columns of ids, side by side: int64 if all are whole numbers, otherwise str objects."""
        values = self.values[:, columns]
        if (np.abs(values) < 2**53).all() and not self.fractional(*columns).any():
            return values.astype(np.int64)
        names = self.text(*columns)
        if len(empty := np.argwhere(names == "")):
            row, place = empty[0]
            raise self.error(row, f"{self.describe(columns[place])} is empty, but needs an id")
        if all(_INTEGER.fullmatch(name) and abs(float(name)) < 2**63 for name in names.flat):
            return names.astype(np.int64)
        return names

    def describe(self, column: int) -> str:
        heading = self.header[column] if self.header else ""
        return f"column {self._margin + column + 1}" + (f" ({heading})" if heading else "")

    def error(self, row: int, cause: str) -> InputError:
        """An error to raise, which names the file and this row's line."""
        return line_error(self.path, int(self.lines[row]), cause)


def read_table(
    path: Path,
    *,
    headings: Collection[str] = (),
    ragged: bool = False,
    leading_numbers: bool = False,
    text: str | None = None,
) -> Table:
    """Reads a table of at least one row.

    A header is known by its words above numbers. Above names, or inside a comment, it is known
    only by the caller's `headings`. With `ragged`, rows may differ in length, and short ones end
    in missing values. With `leading_numbers`, numbers above the table, such as a count, are
    `titles` instead of an error. `text` is the file's text, if the caller has it already.
    """
    try:
        all_lines = (read_text(path) if text is None else text).split("\n")
        known = {simplify(heading) for heading in headings}
        return _parse(path, all_lines, known, ragged, leading_numbers)
    except csv.Error as error:
        raise InputError(f"{path}: is not a table: {error}") from None


def _parse(
    path: Path, all_lines: list[str], headings: set[str], ragged: bool, leading_numbers: bool
) -> Table:
    rows, lines = _content(all_lines)
    layout = find_layout(rows, headings, ragged) if rows else None
    if layout is None or layout.start == len(rows):
        raise InputError(f"{path}: holds no rows of data")
    separator, width = layout.separator, layout.width
    _check_quotes(path, rows, lines, separator)

    titles = tuple(tuple(filter(None, split(row, separator))) for row in rows[: layout.titles])
    for line, cells in zip(lines, titles, strict=False):
        if not leading_numbers and sum(map(is_number, cells)) > sum(map(is_text, cells)):
            raise line_error(path, line, f"has {len(cells)} values, but later rows have {width}")
    header = layout.header or _commented_header(all_lines[: lines[0] - 1], layout, headings)
    rows, lines = rows[layout.start :], lines[layout.start :]

    values = parse_numbers(path, rows, lines, separator, width, ragged)
    check_decimal_marks(path, rows, lines, separator)
    header = header and (header + [""] * values.shape[1])[: values.shape[1]]
    left, right = _used_columns(rows, separator, header, values)
    header_cells = tuple(header[left:right]) if header else None
    return Table(path, header_cells, titles, lines, values[:, left:right], separator, rows, left)


def _content(all_lines: list[str]) -> tuple[list[str], Ints]:
    """The rows that say something, and their lines."""
    kept = [
        index
        for index, row in enumerate(all_lines)
        if row[:1].isalnum() or not _NOT_DATA.match(row)
    ]
    rows = [all_lines[index] for index in kept]
    rows = [_TRAILING_COMMENT.sub("", row) if "#" in row else row for row in rows]
    return rows, np.array(kept, dtype=np.int64) + 1


def _check_quotes(path: Path, rows: list[str], lines: Ints, separator: str) -> None:
    """The pieces of a broken row could pass for titles, or for rows of their own."""
    for index, row in enumerate(rows):
        if '"' in row and leaves_quote_open(row, separator):
            raise line_error(
                path,
                lines[index],
                "a quote opens but does not close on this line; close it, and remove any line"
                " break from the cell",
            )


def _commented_header(
    above: list[str], layout: TableLayout, headings: set[str]
) -> list[str] | None:
    """A header such as `# id x y`, as NumPy writes them."""
    comments = [comment for line in above if (comment := line.strip().lstrip("#%/ "))]
    cells = split(comments[-1], layout.separator) if comments else []
    if len(cells) != layout.width:
        return None
    return cells if is_header(cells, headings) or simplify(cells[0]) in headings else None


def _used_columns(
    rows: list[str], separator: str, header: list[str] | None, values: Floats
) -> tuple[int, int]:
    """The range of columns without the empty ones that stray separators leave at either side."""
    used = np.asarray(~np.isnan(values).all(axis=0))
    if header:
        used |= np.array(header) != ""
    if doubtful := np.flatnonzero(~used).tolist():  # `NA` is NaN too, but is not empty.
        for cells in (split(row, separator) for row in rows):
            for column in doubtful:
                if column < len(cells) and cells[column]:
                    used[column] = True
    kept = np.flatnonzero(used).tolist() or [0]
    return kept[0], kept[-1] + 1
