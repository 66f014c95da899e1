"""Parsing tables in text files: finding the separator, the header and the rows of data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, dropwhile
from pathlib import Path

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import (
    COMMA_NUMBER,
    SPACES,
    is_date,
    is_number,
    is_text,
    leaves_quote_open,
    simplify,
    split,
)
from emulator.files.numbers import check_decimal_marks, parse_numbers
from emulator.files.reading import line_error
from emulator.files.table import Table

_NOT_DATA = re.compile(r"\s*(?:\"?#(?!N/A|[A-Z/0]+[!?])|%|//|```|[-=\s,;|:+\"]*$(?<!^-))")
"""A comment, an empty row or a rule. A spreadsheet's `#N/A` and `#DIV/0!` are not comments."""
_TRAILING_COMMENT = re.compile(r'\s+#(?:\s[^"]*)?$')
_SPACE_IN_DATE = re.compile(r"(?<=\d{4}-\d\d-\d\d) (?=\d\d:\d\d)")
_TOTALS = re.compile(r"(?i)\W*(?:grand )?totals?:?\"?(?:[\t,;|]| +[-\d])")
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
"""The separators, in order of preference: each may appear inside cells of those before it."""
_SAMPLE_ROWS = 60
_MOST_TITLES = 6
_SPACED_NUMBERS = re.compile(r"[-+.\d]+(?: +[-+.\d]+)+")


@dataclass(frozen=True, eq=False)
class _TextTable(Table):
    separator: str = field(kw_only=True)
    all_lines: Sequence[str]
    margin: int
    """The number of empty columns at the left of the file."""

    def text(self, *columns: int) -> Array:
        indices = [self.margin + column for column in columns]
        lines = map(self.all_lines.__getitem__, (self.lines - 1).tolist() if columns else ())
        # Most rows have no quotes, and `split` would strip the cells that are not wanted too.
        mark = None if self.separator == SPACES else self.separator
        rows = (split(line, self.separator) if '"' in line else line.split(mark) for line in lines)
        cells = [row[at].strip() if at < len(row) else "" for row in rows for at in indices]
        return np.array(cells, dtype=object).reshape(self.rows, len(columns))


@dataclass(frozen=True)
class _TableLayout:
    separator: str
    width: int
    header: list[str] | None
    titles: int
    """The number of rows above the header, or above the data if there is no header."""

    @property
    def start(self) -> int:
        return self.titles + (self.header is not None)


def parse_table(
    path: Path, text: str, headings: Collection[str], ragged: bool, leading_numbers: bool
) -> Table:
    """The table in a file's text. `read_table` explains the options."""
    known, all_lines = {simplify(heading) for heading in headings}, text.split("\n")
    if "#" in text:
        all_lines = [_without_remark(row) if "#" in row[1:] else row for row in all_lines]
    rows, lines = _content(all_lines)
    layout = _find_layout(rows, known, ragged) if rows else None
    if layout is None or layout.start == len(rows):
        raise InputError(f"{path}: holds no rows of data")
    separator, width = layout.separator, layout.width
    if separator == SPACES and any(map(_SPACE_IN_DATE.search, rows[:_SAMPLE_ROWS])):
        return parse_table(path, _SPACE_IN_DATE.sub("T", text), headings, ragged, leading_numbers)
    if '"' in text:
        _check_quotes(path, rows, lines, separator)

    titles = tuple(tuple(filter(None, split(row, separator))) for row in rows[: layout.titles])
    for line, cells in zip(lines, titles, strict=False):
        if not leading_numbers and sum(map(is_number, cells)) > sum(map(is_text, cells)):
            raise line_error(path, line, f"has {len(cells)} values, but later rows have {width}")
    header = layout.header or _commented_header(all_lines[: lines[0] - 1], layout, known)
    rows, lines = rows[layout.start :], lines[layout.start :]
    if _TOTALS.match(rows[-1]) and not any(map(_TOTALS.match, rows[:-1])):
        raise line_error(path, lines[-1], "looks like a row of totals; remove it, or move it up")

    values = parse_numbers(path, rows, lines, separator, width, ragged)
    check_decimal_marks(path, rows, lines, separator)
    header = header and (header + [""] * values.shape[1])[: values.shape[1]]
    left, right = _used_columns(rows, separator, header, values)
    headed = tuple(header[left:right]) if header else None
    return _TextTable(
        path,
        headed,
        lines,
        values[:, left:right],
        all_lines,
        left,
        titles=titles,
        separator=separator,
    )


def _without_remark(row: str) -> str:
    return row if row.lstrip().startswith("#") else _TRAILING_COMMENT.sub("", row)


def _content(all_lines: list[str]) -> tuple[list[str], Ints]:
    """The rows that are neither empty nor comments, and their lines."""
    kept = [row[:1].isalnum() or not _NOT_DATA.match(row) for row in all_lines]
    return [*compress(all_lines, kept)], np.flatnonzero(kept) + 1


def _check_quotes(path: Path, rows: list[str], lines: Ints, separator: str) -> None:
    """Refuses a line break inside quotes: the pieces could pass for titles or for rows."""
    for index, row in enumerate(rows):
        if '"' in row and leaves_quote_open(row, separator):
            raise line_error(
                path,
                lines[index],
                "a quote opens but does not close on this line; close it, and remove any line"
                " break from the cell",
            )


def _commented_header(
    above: list[str], layout: _TableLayout, headings: set[str]
) -> list[str] | None:
    """A header inside a comment, such as `# id x y`, as NumPy writes them."""
    comments = [comment for line in above if (comment := line.strip().lstrip("#%/ "))]
    cells = split(comments[-1], layout.separator) if comments else []
    if len(cells) != layout.width:
        return None
    begins_like_one = len(cells[0]) > 1 and simplify(cells[0]) in headings
    # Any remark has spaces, but few have a comma or a tab after every word.
    separated = layout.separator != SPACES and all(map(str.isidentifier, cells))
    return cells if _is_header(cells, headings) or begins_like_one or separated else None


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


@dataclass(frozen=True)
class _Body:
    """A sample of data rows, against which the rows above are judged to be data or not."""

    rows: list[list[str]]
    ragged: bool

    @cached_property
    def width(self) -> int:
        return Counter(len(cells) for cells in reversed(self.rows)).most_common(1)[0][0]

    @cached_property
    def least_filled(self) -> int:
        return min(map(_filled, self.rows))

    @cached_property
    def numeric(self) -> list[int]:
        columns = zip(*(cells for cells in self.rows if len(cells) == self.width), strict=True)
        return [
            index
            for index, cells in enumerate(columns)
            if sum(map(_is_value, cells)) > 4 * sum(map(_is_word, cells))
        ]

    def resembles(self, cells: list[str]) -> bool:
        """Whether a row has numbers where the data have them. A typo does not make it a title."""
        if self.has_empty_corner(cells):
            return False
        if not self.numeric:
            return self.least_filled <= _filled(cells) and self._has_room_for(cells)
        present = [cells[index] for index in self.numeric if index < len(cells)]
        numbers, words = sum(map(_is_value, present)), sum(map(_is_word, present))
        if not _filled(cells) <= self.width <= len(cells):
            return self.ragged and len(cells) > 1 and numbers > 0 and not words
        return numbers >= words and (_filled(cells) > 1 or self.least_filled <= 1)

    def could_be_under(self, cells: list[str]) -> bool:
        """Whether a row could be the header of these rows."""
        fits = self.least_filled <= _filled(cells) and self._has_room_for(cells)
        return self.has_empty_corner(cells) or (fits and any(map(_is_word, cells)))

    def has_empty_corner(self, cells: list[str]) -> bool:
        """Whether a row is the header above row names, as `,a,b` and `,0,1,2` are."""
        names = cells[1 : _filled(cells)]
        others = [row for row in self.rows if row is not cells]
        if cells[0] or not others or not all(row[0] for row in others):
            return False
        return names == [str(index) for index in range(len(names))] or all(map(_is_word, names))

    def has_row_names_under(self, row: str, cells: list[str], separator: str) -> bool:
        """Whether a row is a header as R writes it, which leaves out the column of row names."""
        names = [each[0] for each in self.rows]
        if self.ragged or len(cells) != self.width - 1 or len(set(names)) < len(names):
            return False
        quoted = row.count('"') == 2 * len(cells)
        numbered = separator != SPACES and self.width > 4 and all(map(str.isdecimal, names))
        return (quoted or numbered) and len(cells) > 1 and all(map(_is_word, cells))

    def _has_room_for(self, cells: list[str]) -> bool:
        return self.ragged or _filled(cells) <= self.width


def _find_layout(rows: Sequence[str], headings: Collection[str], ragged: bool) -> _TableLayout:
    """Find the separator and header from the first rows, whose later half is taken as data."""
    top = rows[:_SAMPLE_ROWS]
    separator = _find_separator(top[len(top) // 2 :])
    sample = [split(row, separator) for row in top]
    later = sample[len(sample) // 2 :]
    with_numbers = list(dropwhile(lambda cells: not any(map(_is_value, cells)), later))
    body = _Body(with_numbers or later, ragged)

    start = next((row for row, cells in enumerate(sample) if body.resembles(cells)), 0)
    if start and body.has_row_names_under(top[start - 1], sample[start - 1], separator):
        return _TableLayout(separator, body.width, ["", *sample[start - 1]], start - 1)
    # Among names a title may resemble data, so a known header counts further down too.
    candidates = range(start if body.numeric else min(len(sample), start + _MOST_TITLES))
    known = [row for row in candidates if _is_header(sample[row], headings)]
    fitting = [row for row in known if body.could_be_under(sample[row]) or row >= start - 1]
    if fitting or (start and body.could_be_under(sample[start - 1])):
        row = fitting[-1] if fitting else start - 1
        return _TableLayout(separator, max(body.width, _filled(sample[row])), sample[row], row)
    return _TableLayout(separator, body.width, None, start)


def _is_header(cells: Sequence[str], headings: Collection[str]) -> bool:
    """Whether a row consists of words, at least two of which the caller knows as headings."""
    known = sum(simplify(cell) in headings for cell in cells)
    return known >= min(2, len(cells)) and not any(map(_is_value, cells))


def _find_separator(rows: Sequence[str]) -> str:
    def rows_divided(separator: str) -> int:
        plausible = _is_plausible(separator, rows)
        return plausible and sum(len(split(row, separator)) > 1 for row in rows)

    best = max(_SEPARATORS, key=rows_divided)
    return best if 2 * rows_divided(best) >= len(rows) else SPACES


def _is_plausible(separator: str, rows: Sequence[str]) -> bool:
    if separator == "\t":
        cells = (cell for row in rows for cell in split(row, separator))
        return not any(map(_SPACED_NUMBERS.fullmatch, cells))
    if separator == ",":
        # In `1 2,5 3,5` the commas are decimal.
        return not all(
            len(words) > 1 and all(COMMA_NUMBER.fullmatch(word) for word in words if "," in word)
            for words in (row.split() for row in rows if "," in row)
        )
    return True


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_word(cell: str) -> bool:
    return is_text(cell) and not is_date(cell)


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1]), 0)
