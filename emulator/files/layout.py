"""How a table is laid out: its separator, its width, its header and where its data begin."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from emulator.files.cells import COMMA_NUMBER, SPACES, is_number, is_text, simplify, split

_SEPARATORS = ("\t", ";", "|", ",", SPACES)
"""In order of preference: each may well appear inside the cells of those before it."""
_SAMPLE_ROWS = 60
_SPACED_NUMBERS = re.compile(r"[-+.\d]+(?: +[-+.\d]+)+")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    titles: int
    """The number of rows above the header, or above the data if there is no header."""

    @property
    def start(self) -> int:
        return self.titles + (self.header is not None)


def find_layout(rows: Sequence[str], headings: Collection[str], ragged: bool) -> Layout:
    """Judges by the first rows, of which the later half is surely data."""
    top = rows[:_SAMPLE_ROWS]
    separator = _find_separator(top[len(top) // 2 :], top)
    sample = [split(row, separator) for row in top]
    body = sample[len(sample) // 2 :]
    if len(body) > 1 and not any(map(is_number, body[0])) and any(map(is_number, body[-1])):
        body = body[1:]
    width = _commonest([len(cells) for cells in body])
    columns = zip(*(cells for cells in body if len(cells) == width), strict=True)
    numeric = [
        index
        for index, cells in enumerate(columns)
        if sum(map(is_number, cells)) > 4 * sum(map(is_text, cells))
    ]
    filled = min(_filled(cells) for cells in body)

    def is_data(cells: list[str]) -> bool:
        if is_header(cells, headings) or _has_empty_corner(cells, body):
            return False
        if numeric:
            return _fits(cells, numeric, width, ragged)
        return _filled(cells) >= filled and (ragged or _filled(cells) <= width)

    start = next((row for row, cells in enumerate(sample) if is_data(cells)), len(sample))
    named = [row for row in range(start) if is_header(sample[row], headings)]
    if not numeric and not named:
        # Among names, a title may look like data: only a header further down gives it away.
        named = [row for row, cells in enumerate(sample[:6]) if _all_known(cells, headings)][:1]
        start = named[0] + 1 if named else start
    above = sample[start - 1] if start else []
    if above and (start - 1 in named or _could_head(above, body, width, filled)):
        return Layout(separator, max(width, _filled(above)), above, start - 1)
    return Layout(separator, width, None, start)


def is_header(cells: Sequence[str], headings: Collection[str]) -> bool:
    """Whether a row consists of words, most of which the caller knows as headings."""
    words = [cell for cell in cells if cell]
    known = sum(simplify(word) in headings for word in words)
    return known >= min(2, len(cells)) and not any(map(is_number, words))


def _all_known(cells: Sequence[str], headings: Collection[str]) -> bool:
    return len(cells) > 1 and all(simplify(cell) in headings for cell in cells[:2])


def _find_separator(body: Sequence[str], top: Sequence[str]) -> str:
    def regularity(separator: str) -> float:
        rows = [split(row, separator) for row in body]
        if not _is_plausible(separator, rows, top):
            return 0
        return sum(len(cells) > 1 for cells in rows)

    best = max(_SEPARATORS, key=regularity)
    return best if 2 * regularity(best) >= len(body) else SPACES


def _is_plausible(separator: str, rows: list[list[str]], top: Sequence[str]) -> bool:
    if separator == "\t":
        return not any(_SPACED_NUMBERS.fullmatch(cell) for cells in rows for cell in cells)
    if separator == ",":
        # In `1 2,5 3,5` the commas are decimal.
        lines = [row.split() for row in top[len(top) // 2 :] if "," in row]
        return not all(
            len(words) > 1 and all(COMMA_NUMBER.fullmatch(word) for word in words if "," in word)
            for words in lines
        )
    return True


def _fits(cells: list[str], numeric: list[int], width: int, ragged: bool) -> bool:
    """Whether a row has numbers where the data have them. A typo does not make it a title."""
    present = [cells[index] for index in numeric if index < len(cells)]
    numbers, words = sum(map(is_number, present)), sum(map(is_text, present))
    if not _filled(cells) <= width <= len(cells):
        return numbers > 0 and not words and (len(cells) > 1 if ragged else False)
    if _filled(cells) == 1 < width:
        return False
    return numbers >= words if numbers else not words


def _has_empty_corner(cells: list[str], body: list[list[str]]) -> bool:
    """The header above row names, as in `,0,1,2`."""
    others = [row for row in body if row is not cells]
    return (
        not cells[0]
        and all(cells[1 : _filled(cells)])
        and bool(others)
        and all(row[0] for row in others)
        and _counts_or_names(cells[1 : _filled(cells)], body)
    )


def _counts_or_names(cells: list[str], body: list[list[str]]) -> bool:
    return (
        not any(map(is_number, cells))
        or cells == [str(index) for index in range(len(cells))]
        or body[-1][0] in cells[len(cells) // 2 :]
    )


def _could_head(cells: list[str], body: list[list[str]], width: int, filled: int) -> bool:
    if _has_empty_corner(cells, body):
        return True
    return filled <= _filled(cells) <= width and any(map(is_text, cells))


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1]), 0)


def _commonest(widths: list[int]) -> int:
    return Counter(reversed(widths)).most_common(1)[0][0]
