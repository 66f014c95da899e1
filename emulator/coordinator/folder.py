"""A run's folder."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from emulator.coordinator.result import Result
from emulator.coordinator.studies.base import Columns, Study
from emulator.coordinator.summary import plain
from emulator.errors import InputError, RunError
from emulator.files.writing import write_csv
from emulator.runtime.user_code import write_sources
from emulator.scenario.loading import to_yaml

SCENARIO, SUMMARY, MODELS, SAMPLES = "scenario.yaml", "summary.json", "models.npy", "samples.npz"
PREPARATION, REPORT = "preparation.npz", "report.html"


def fresh_folder(name: str) -> Path:
    """An unused path under runs/."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs", name)).exists())


def refuse_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is never overwritten; name a new folder")


def claim(folder: Path) -> None:
    refuse_used(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SCENARIO).touch(exist_ok=False)  # Of two runs that got this far, one stops here.
    except OSError as error:
        raise InputError(f"cannot write the results to {folder}: {error.strerror}") from None


def save_input(folder: Path, study: Study) -> None:
    """Store what repeats the run."""
    with writing_to(folder):
        sections = study.save_input(folder)
        write_sources(study.modules, folder)
        text = to_yaml(_arrays_to_files(sections, folder, "input"))
        (folder / SCENARIO).write_text(text, encoding="utf-8")


def save_result(folder: Path, result: Result) -> None:
    """The summary comes last, so that it never tells of more than the folder holds."""
    with writing_to(folder):
        for name, columns in result.tables.items():
            with replacing(folder / f"{name}.csv") as path:
                write_csv(path, list(columns), _rows(columns))
        for name, arrays in ((SAMPLES, result.samples), (PREPARATION, result.preparation)):
            if arrays:
                with replacing(folder / name) as path:
                    np.savez(path, allow_pickle=False, **arrays)
        if result.models is not None:
            with replacing(folder / MODELS) as path:
                np.save(path, result.models)
    save_summary(folder, result.summary)


def save_summary(folder: Path, summary: dict[str, Any]) -> None:
    with writing_to(folder), replacing(folder / SUMMARY) as path:
        path.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*map(plain, columns.values()), strict=True)


def _arrays_to_files(value: Any, folder: Path, name: str) -> Any:
    """Arrays that came from Python are stored beside the scenario, which then names them."""
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value, allow_pickle=False)
        return f"{name}.npy"
    if isinstance(value, dict):
        return {key: _arrays_to_files(item, folder, str(key)) for key, item in value.items()}
    return value


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file is either whole or as it was, whenever the writer is stopped."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write the results to {folder}: {error.strerror or error}") from None
