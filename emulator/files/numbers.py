"""A table's cells as numbers, at the speed of NumPy's parser wherever the rows allow it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.files.cells import COMMA_NUMBER, SPACES, is_number, split, to_number
from emulator.files.reading import line_error

MOST_CELLS = 250_000_000
_CHUNK_CELLS = 50_000
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def parse_numbers(
    path: Path, rows: Sequence[str], lines: Ints, separator: str, width: int, ragged: bool
) -> Floats:
    """Every cell, as `to_number` reads it."""
    if ragged and separator != SPACES:
        width = max(width, 1 + max(row.count(separator) for row in rows))
    values = _allocate(path, len(rows), width)
    wordy: set[int] = set()
    step = max(1, _CHUNK_CELLS // width)
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        block = _parse_regular(chunk, separator, wordy)
        if block is None or block.shape != (len(chunk), values.shape[1]):
            cells = [split(row, separator) for row in chunk]
            if not ragged:
                _check_widths(path, cells, lines[start:], width)
            elif (longest := max(map(len, cells))) > values.shape[1]:
                narrow, values = values, _allocate(path, len(rows), longest)
                values[:, : narrow.shape[1]] = narrow
            block = _parse_cells(cells, values.shape[1])
            wordy.update(np.flatnonzero(~np.isfinite(block).all(axis=0)).tolist())
        values[start : start + step] = block
    return values


def _allocate(path: Path, rows: int, width: int) -> Floats:
    if rows * width > MOST_CELLS:
        raise InputError(
            f"{path}: {rows:,} rows of {width:,} cells are more than the limit of {MOST_CELLS:,}"
            " cells; use a part of the file"
        )
    return np.full((rows, width), np.nan)


def _parse_regular(rows: Sequence[str], separator: str, wordy: set[int]) -> Floats | None:
    """Rows of one length, with plain numbers outside the `wordy` columns; None for any others."""
    try:
        return np.loadtxt(
            rows if separator == "," else [row.replace(",", ".") for row in rows],
            delimiter=None if separator == SPACES else separator,
            converters=dict.fromkeys(wordy, to_number),
            comments=None,
            quotechar='"',
            ndmin=2,
        )
    except ValueError:
        return None


def _parse_cells(rows: list[list[str]], width: int) -> Floats:
    block = np.full((len(rows), width), np.nan)
    for target, cells in zip(block, rows, strict=True):
        target[: len(cells)] = [*map(to_number, cells[:width])]
    return block


def _check_widths(path: Path, rows: list[list[str]], lines: Ints, width: int) -> None:
    for line, cells in zip(lines, rows, strict=False):
        if len(cells) < width or any(cells[width:]):
            raise line_error(
                path,
                line,
                f"other rows have {width} cells, but this one has {len(cells)}; keep each row whole"
                " and on one line, and put # before a remark",
            )


def check_decimal_marks(path: Path, rows: Sequence[str], lines: Ints, separator: str) -> None:
    """A comma counts as a decimal mark only where it cannot be a mark of thousands."""
    sign = '"' if separator == "," else ","
    with_comma = (
        (line, cell)
        for line, row in zip(lines, rows, strict=True)
        if sign in row
        for cell in split(row, separator)
        if "," in cell and COMMA_NUMBER.fullmatch(cell)
    )
    if (first := next(with_comma, None)) is None:
        return
    line, cell = first
    if _MAYBE_THOUSANDS.fullmatch(cell) and all(
        _MAYBE_THOUSANDS.fullmatch(other) for _, other in with_comma
    ):
        raise line_error(
            path,
            line,
            f"{cell} could be {cell.replace(',', '.')} or {cell.replace(',', '')};"
            " write decimal points, and no marks for thousands",
        )
    for other_line, row in zip(lines, rows, strict=True):
        for other in split(row, separator) if "." in row else ():
            if "." in other and is_number(other):
                raise line_error(
                    path,
                    other_line,
                    f"{other} has a point, but {cell} on line {line} has a comma;"
                    " write one kind of decimal mark, and no marks for thousands",
                )
