"""A run's folder: claiming it, writing it, and reading it back. No code in it is ever run."""

import csv
import fcntl
import itertools
import json
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from emulator.arrays import Array
from emulator.errors import InputError, RunError
from emulator.files.reading import read_text
from emulator.files.writing import write_csv
from emulator.networks import saving
from emulator.networks.graph import Graph
from emulator.networks.ids import as_ids
from emulator.results.record import Columns, RunRecord
from emulator.results.summary import FORMAT, Summary, plain, task_of

SCENARIO, SUMMARY, MODELS, SAMPLES = "scenario.yaml", "summary.json", "models.npy", "samples.npz"
PREPARATION, REPORT, TRACE, MOTION = "preparation.npz", "report.html", "contacts.csv", "motion.npz"
CHECKPOINTS = "checkpoints"
JOURNAL = "runs.jsonl"
"""A sweep's finished runs. A folder with this file is a sweep's."""

T = TypeVar("T")
_OF_A_RUN = {"status", "notes", "network", "protocol", "measured", "predicted"}
_OF_A_SWEEP = {"status", "runs", "axes", "points", "problems"}
_TABLES = ("series", "prediction", "learning", "timeline", "spread", "energy", "tracking")
_COUNTS = ("round", "in_zone")
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zipfile.BadZipFile)


@contextmanager
def fresh_folder(name: str) -> Iterator[Path]:
    """A new folder under runs/, which no other run gets. It is removed if it stays empty."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for number in itertools.count(1):
        folder = Path("runs", f"{stem}-{number}" if number > 1 else stem)
        with writing_to(folder, InputError), suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def refuse_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is never overwritten; name a new folder")


def claim(folder: Path) -> None:
    refuse_used(folder)
    with writing_to(folder, InputError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SCENARIO).touch(exist_ok=False)  # Of two runs that got this far, one stops here.


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands from resuming a run. The lock ends with this process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: the run is still going on") from None
        except OSError:  # NFS locks no folders.
            pass
        yield
    finally:
        os.close(descriptor)


def save_record(folder: Path, record: RunRecord) -> None:
    """Write a run's files. The summary comes last, so it never describes missing data."""
    with writing_to(folder):
        for name, columns in record.tables.items():
            with replacing(folder / f"{name}.csv") as path:
                write_csv(path, list(columns), zip(*map(plain, columns.values()), strict=True))
        for name, arrays in ((SAMPLES, record.samples), (PREPARATION, record.preparation)):
            if arrays:
                with replacing(folder / name) as path:
                    np.savez(path, allow_pickle=False, **arrays)
        if record.models is not None:
            with replacing(folder / MODELS) as path:
                np.save(path, record.models)
    save_summary(folder, record.summary)


def save_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    with writing_to(folder), replacing(folder / SUMMARY) as path:
        path.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft path that replaces `path` atomically when the block ends without error."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(folder: Path, failure: type[Exception] = RunError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(f"cannot write the results to {folder}: {error.strerror or error}") from None


def is_sweep(folder: Path) -> bool:
    return (folder / JOURNAL).exists()


def read_summary(folder: Path) -> dict[str, Any]:
    """Read and check the summary.json of a run or a sweep."""
    path = folder / SUMMARY
    if not path.exists():
        if is_sweep(folder):
            raise InputError(f"{folder}: the sweep has not ended; give its command again to go on")
        lack = f"holds no {SUMMARY}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder}: {lack}; name the folder that a run or a sweep wrote")
    try:
        summary: dict[str, Any] = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: damaged ({error.msg})") from None
    stated = summary.get("format") if isinstance(summary, dict) else None
    if isinstance(stated, int) and stated > FORMAT:
        raise InputError(
            f"{folder}: written in format {stated} by a later gossip-emu, and this one reads up to"
            f" format {FORMAT}; upgrade it"
        )
    if stated != FORMAT or not summary.keys() >= (_OF_A_SWEEP if is_sweep(folder) else _OF_A_RUN):
        raise InputError(f"{path}: is not the summary of a run or a sweep")
    return summary


def read_record(folder: Path, graph: Graph | None = None) -> RunRecord:
    """Read a run's folder, leaving out damaged files with a note. A known `graph` is reused."""
    if is_sweep(folder):
        raise InputError(f"{folder}: holds a sweep, not one run; its table is results.csv")
    stored = read_summary(folder)
    summary = cast(Summary, stored | {"task": task_of(stored)})

    def read(reader: Callable[[Path], T], name: str) -> T | None:
        try:
            return reader(folder / name) if (folder / name).exists() else None
        except _DAMAGE:
            summary["notes"].append(f"{name} is damaged, and was left out.")
            return None

    return RunRecord(
        summary,
        graph or read(saving.load_graph, saving.FOLDER),
        read(partial(np.load, allow_pickle=False), MODELS),
        {name: table for name in _TABLES if (table := read(_read_table, f"{name}.csv"))},
        read(read_arrays, SAMPLES) or {},
        folder,
        read(read_arrays, PREPARATION) or {},
    )


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        return dict(np.load(file, allow_pickle=False))


def _read_table(path: Path) -> Columns:
    return {name: _read_column(name, cells) for name, cells in saving.read_columns(path)}


def _read_column(name: str, cells: Sequence[str]) -> Array:
    if name == "node":
        return as_ids(cells)
    return np.array([cell or "nan" for cell in cells], dtype=int if name in _COUNTS else float)
