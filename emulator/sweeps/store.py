"""A sweep's folder, which keeps each finished run so that the sweep can go on after any stop."""

import fcntl
import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from emulator.errors import InputError, RunError
from emulator.results.folder import JOURNAL
from emulator.sweeps.rows import Row


@dataclass
class Store:
    rows: dict[str, Row]
    """The rows of finished runs, by their keys."""
    journal: BinaryIO | None = None

    def add(self, key: str, row: Row) -> None:
        self.rows[key] = row
        if self.journal:
            try:
                self.journal.write(json.dumps([key, row]).encode() + b"\n")
            except OSError as error:
                raise RunError(f"cannot write to {self.journal.name}: {error.strerror}") from None


def default_folder(name: str, keys: Collection[str]) -> Path:
    """A folder name from the runs' keys, so that the same sweep resumes in the same folder."""
    return Path("runs", f"{name}-{hashlib.sha256(' '.join(keys).encode()).hexdigest()[:8]}")


@contextmanager
def open_store(folder: Path | None, keys: Collection[str]) -> Iterator[Store]:
    """Open a new folder, or one whose runs all belong to this sweep. Failed runs are dropped."""
    if folder is None:
        yield Store({})
        return
    path = folder / JOURNAL
    try:
        if folder.exists() and not path.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files, and no sweep; name a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        journal = path.open("a+b", buffering=0)
    except OSError as error:
        raise InputError(f"cannot write the results to {folder}: {error.strerror}") from None
    with journal:
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep is writing to {folder}; wait for its end") from None
        rows = {key: row for key, row in _entries(journal) if row["status"] != "failed"}
        if foreign := rows.keys() - keys:
            raise InputError(
                f"{folder} holds a different sweep: {len(foreign):,} of its {len(rows):,} runs have"
                " settings or input files that no point has now, or come from another release. Name"
                " a new folder"
            )
        yield Store(rows, journal)


def _entries(journal: BinaryIO) -> Iterator[tuple[str, Row]]:
    journal.seek(0)
    *lines, torn = journal.read().split(b"\n")
    journal.truncate(journal.seek(-len(torn), os.SEEK_END))  # By a kill in the middle of a line.
    for number, line in enumerate(lines, 1):
        try:
            key, row = json.loads(line)
            yield str(key), {"status": row["status"], **row}
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"{journal.name}, line {number}: damaged; delete that line to repeat its run"
            ) from None
