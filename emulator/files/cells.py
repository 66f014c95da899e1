"""One row's cells, and what one cell means."""

import csv
import math
import re
from functools import lru_cache

SPACES = " "
"""The separator that stands for any run of spaces and tabs."""
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})
POINT_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
"""A part for larger patterns."""
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


def split(row: str, separator: str) -> list[str]:
    """The cells of a row, without their quotes and the spaces around them."""
    if '"' not in row:
        return row.split() if separator == SPACES else [*map(str.strip, row.split(separator))]
    if separator == SPACES:
        return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(row)]
    cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def leaves_quote_open(row: str, separator: str) -> bool:
    """Whether a cell opens a quote that the row does not close."""
    # Spaces are also the guess where broken rows hide the real separator.
    start = r"(?<![^\s,;|])" if separator == SPACES else rf"(?:^|{re.escape(separator)}) *"
    return "" in re.findall(start + r'"(?:[^"]++|"")*+("?)', row)


@lru_cache(maxsize=2**14)
def to_number(cell: str) -> float:
    """The cell's number: NaN if it is missing, and infinite if it is anything else."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    if cell.lower() in MISSING:
        return math.nan
    if COMMA_NUMBER.fullmatch(cell):
        cell = cell.replace(",", ".")
    try:
        return math.inf if "_" in cell else float(cell)
    except ValueError:
        return math.inf


def is_number(cell: str) -> bool:
    return math.isfinite(to_number(cell))


def is_text(cell: str) -> bool:
    return math.isinf(to_number(cell))


def simplify(heading: str) -> str:
    """A heading without letter case, spaces and punctuation: `Node ID` and `node_id` are one."""
    return re.sub(r"[\W_]", "", heading.lower())
