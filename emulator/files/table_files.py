"""Reading a table from a text, Parquet or ARFF file."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array
from emulator.errors import InputError
from emulator.files.cells import to_number
from emulator.files.formats import TEXT, identify, unread_format
from emulator.files.numbers import check_cells
from emulator.files.parsers import parsing
from emulator.files.reading import check_bytes, open_bytes, read_text
from emulator.files.table import Table
from emulator.files.text_tables import parse_table

TABLE_FORMATS = (TEXT, "Parquet", "ARFF")
_PANDAS_INDEX = "__index_level_0__"
_ARFF_ATTRIBUTE = re.compile(r"(?im)^[ \t]*@attribute\b")
_ARFF_DATE = re.compile(r"(?im)^([ \t]*@attribute\s+(?:'.*?'|\S+)\s+)date\b.*")


def table_text(path: Path, growing: bool = False) -> str:
    """The text of a table, for readers that look at it first. Parquet and ARFF give ""."""
    if (form := identify(path)) not in TABLE_FORMATS:
        raise unread_format(path, form, "a table in CSV")
    return read_text(path, growing) if form == TEXT else ""


def read_table(
    path: Path,
    *,
    headings: Collection[str] = (),
    ragged: bool = False,
    leading_numbers: bool = False,
    text: str | None = None,
) -> Table:
    """Reads a table of at least one row.

    In text, a header is known by its words above numbers or dates. Above names, or inside a
    comment, it is known by the caller's `headings`. With `ragged`, rows may differ in length, and
    short ones end in missing values. With `leading_numbers`, numbers above the table, such as a
    count, are `titles` instead of an error. `text` is from `table_text`, if the caller has it.
    """
    text = table_text(path) if text is None else text
    if not text and (form := identify(path)) != TEXT:
        return _read_parquet(path) if form == "Parquet" else _read_arff(path)
    try:
        return parse_table(path, text, headings, ragged, leading_numbers)
    except csv.Error as error:
        raise InputError(f"{path}: is not a table: {error}") from None


@dataclass(frozen=True, eq=False)
class _TypedTable(Table):
    """A table from a format that declares its columns."""

    columns: Sequence[Array]
    """The columns: numbers with NaN for a gap, or str objects with "" for one."""

    _LINE = "row"

    def text(self, *columns: int) -> Array:
        cells = np.empty((self.rows, len(columns)), dtype=object)
        for place, column in enumerate(columns):
            values = self.columns[column][self.lines - 1]
            cells[:, place] = values if values.dtype == object else [*map(_write, values.tolist())]
        return cells


def _read_parquet(path: Path) -> Table:
    try:
        from pyarrow import parquet, types
    except ImportError:
        raise InputError(
            f"{path}: Parquet needs pyarrow; install gossip-emu[parquet], or save the table as CSV"
        ) from None

    with parsing(path, "Parquet"):
        file = parquet.ParquetFile(open_bytes(path))
        about = file.metadata
        check_cells(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_bytes(path, sum(group.total_byte_size for group in groups))
        for column in (schema := file.schema_arrow):
            if types.is_nested(column.type) or types.is_duration(column.type):
                raise InputError(
                    f"{path}: column {column.name} holds {column.type}; give each cell one number,"
                    " text or date"
                )
        columns = [
            column.to_numpy()
            if types.is_integer(column.type) or types.is_floating(column.type)
            else column.cast("string").fill_null("").to_numpy()
            for column in file.read(use_threads=False).columns
        ]
    header, declared = list(schema.names), [*map(types.is_dictionary, schema.types)]
    if header[-1:] == [_PANDAS_INDEX]:  # It goes where a CSV file has it.
        header, columns = ["", *header[:-1]], [columns[-1], *columns[:-1]]
        declared = [False, *declared[:-1]]
    return _from_columns(path, header, columns, declared)


def _read_arff(path: Path) -> Table:
    # SciPy's reader fails on text attributes, on sparse rows and on Weka's own quoting.
    from sklearn.externals import _arff

    text = read_text(path)
    check_cells(path, text.count("\n"), len(_ARFF_ATTRIBUTE.findall(text)))
    with parsing(path, "ARFF"):
        content = _arff.loads(_ARFF_DATE.sub(r"\1string", text))
    header, kinds = zip(*content["attributes"], strict=True)
    columns = [*map(_arff_column, kinds, zip(*content["data"], strict=True))]
    return _from_columns(path, header, columns, [isinstance(kind, list) for kind in kinds])


def _arff_column(kind: object, cells: Sequence[Any]) -> Array:
    if kind in ("NUMERIC", "REAL", "INTEGER"):
        return np.array(cells, dtype=float)
    return np.array([cell or "" for cell in cells], dtype=object)


def _from_columns(
    path: Path, header: Sequence[str], columns: list[Array], categorical: list[bool]
) -> Table:
    if not columns or not len(columns[0]):
        raise InputError(f"{path}: holds no rows of data")
    values = np.empty((len(columns[0]), len(columns)), order="F")
    for place, column in enumerate(columns):
        values[:, place] = [*map(to_number, column)] if column.dtype == object else column
    rows, declared = np.arange(1, len(values) + 1), np.flatnonzero(categorical).tolist()
    return _TypedTable(path, tuple(header), rows, values, columns, categorical=declared)


def _write(number: float) -> str:
    return "" if number != number else str(number).removesuffix(".0")
