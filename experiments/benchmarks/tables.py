"""Rows of figures, and their Markdown."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

Row: TypeAlias = dict[str, str | float | None]
Case: TypeAlias = Callable[[], Iterable[Row]]


def markdown_lines(rows: Iterable[Row]) -> Iterator[str]:
    """A line as soon as its row is measured, under the headings of the first row."""
    for index, row in enumerate(rows):
        if not index:
            yield f"| {' | '.join(row)} |"
            yield "|---" * len(row) + "|"
        yield f"| {' | '.join(map(cell, row.values()))} |"


def cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
