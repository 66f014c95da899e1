"""Reads a folder of results back. Nothing outside the folder is needed, and no code in it runs."""

import csv
import json
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from emulator.arrays import Array
from emulator.coordinator.folder import MODELS, PREPARATION, SAMPLES, SUMMARY
from emulator.coordinator.result import Result
from emulator.coordinator.studies.base import Columns
from emulator.coordinator.summary import FORMAT
from emulator.coordinator.sweeps.store import JOURNAL
from emulator.errors import InputError
from emulator.files.reading import read_text
from emulator.networks import saving
from emulator.networks.graph import Graph

T = TypeVar("T")

_TABLES = ("series", "prediction", "learning", "timeline", "spread")
_OF_A_RUN = {"status", "notes", "network", "protocol", "measured", "predicted"}
_OF_A_SWEEP = {"status", "runs", "axes", "points", "problems"}
_COUNTS = ("round", "in_zone")
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zipfile.BadZipFile)


def is_sweep(folder: Path) -> bool:
    return (folder / JOURNAL).exists()


def read_summary(folder: Path) -> dict[str, Any]:
    """Of a run or a sweep."""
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


def read_result(folder: Path, graph: Graph | None = None) -> Result:
    """A damaged file is left out, with a note. `graph` spares reading the network again."""
    if is_sweep(folder):
        raise InputError(f"{folder}: holds a sweep, not one run; its table is results.csv")
    summary = read_summary(folder)

    def read(reader: Callable[[Path], T], name: str) -> T | None:
        try:
            return reader(folder / name) if (folder / name).exists() else None
        except _DAMAGE:
            summary["notes"].append(f"{name} is damaged, and was left out.")
            return None

    return Result(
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
    return {
        name: np.array([cell or "nan" for cell in cells], dtype=int if name in _COUNTS else float)
        for name, cells in saving.read_columns(path)
    }
