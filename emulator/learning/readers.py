"""Examples from files in any format. Tables, IDX and NumPy files need only NumPy and SciPy."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from emulator.errors import InputError
from emulator.files.numpy_files import NUMPY_MAGIC
from emulator.files.reading import content_suffix, read_opening
from emulator.learning import binary
from emulator.learning.examples import Examples, join_examples
from emulator.learning.libsvm import LIBSVM_ROW, read_libsvm
from emulator.learning.tables import Columns, read_tables

_HEAD_BYTES = 2**16


def read_files(
    paths: Sequence[Path],
    roles: Columns,
    label_files: Mapping[Path, Path],
    stated_format: str | None = None,
) -> Examples:
    """The rows of files that share one format, in the order given."""
    kind = stated_format or _recognize(paths[0])
    if label_files and kind not in {"idx", "numpy"}:
        raise InputError(
            f"data.labels: {paths[0]} has its labels in its rows; remove the key, and choose a"
            " table's column with data.label"
        )
    if kind in {"table", "quantum"}:
        return read_tables(paths, roles, kind == "quantum" if stated_format else None)
    if roles.named() != ([roles.label] if roles.label and kind == "numpy" else []):
        raise InputError(
            f"data: {paths[0]} is not a table, so it has no columns to name; remove label, ignore,"
            " categorical and the partition by column"
        )
    if kind == "libsvm":
        return read_libsvm(paths)
    if kind == "idx":
        parts = [binary.read_idx(path, label_files.get(path)) for path in paths]
    else:
        parts = [binary.read_numpy(path, label_files.get(path), roles.label) for path in paths]
    return join_examples(parts, paths)


def files_in(folder: Path) -> list[Path]:
    """A folder's data files: not its notes, its IDX labels, or packed twins of other files."""
    try:
        files = {path for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from error
    chosen = sorted(
        path
        for path in files
        if not path.name.lower().startswith((".", "~$", "readme", "licen", "thumbs.db"))
        and "idx1-ubyte" not in path.name
        and not (path.suffix == ".gz" and path.with_suffix("") in files)
    )
    if not chosen:
        raise InputError(f"{folder}: holds no data files")
    return chosen


def _recognize(path: Path) -> str:
    head = read_opening(path, _HEAD_BYTES)
    if binary.IDX_MAGIC.match(head):
        return "idx"
    if (suffix := content_suffix(path)) in {".xlsx", ".xls", ".ods", ".parquet", ".arff"}:
        raise InputError(f"{path}: {suffix} files are not read; save the table as CSV")
    if head.startswith(NUMPY_MAGIC) or suffix in {".npy", ".npz"}:
        return "numpy"
    # The last word may be cut short. Latin-1 decodes any bytes, and the pattern is ASCII.
    text = "\n".join(head.decode("latin-1").splitlines())
    text = text.rpartition(" ")[0] if len(head) == _HEAD_BYTES else text
    return "libsvm" if LIBSVM_ROW.search(text) else "table"
