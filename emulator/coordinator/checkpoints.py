"""A run's checkpoints on disk: a zip file for each, with a record for each node."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from emulator.arrays import Ints
from emulator.errors import RunError, describe_error
from emulator.runtime.snapshot import Snapshot
from emulator.snapshots import pack, unpack

_HISTORY = "history"
_DAMAGE = OSError, EOFError, KeyError, ValueError, NotImplementedError, zipfile.BadZipFile


@dataclass(frozen=True, eq=False)
class Checkpoint:
    file: Path | IO[bytes]
    step: int
    history: dict[str, Any]
    """What the coordinator knew of the run up to that step."""

    def snapshots(self, placement: Sequence[Ints]) -> Iterator[Snapshot]:
        """A snapshot for each host. Host 0 also gets the records that belong to no node."""
        nodes = sum(map(len, placement))
        with zipfile.ZipFile(self.file) as archive:
            others = [
                int(key) for key in archive.namelist() if key != _HISTORY and int(key) >= nodes
            ]
            for ids in placement:
                keys, others = [*ids.tolist(), *others], []
                yield Snapshot(self.step, {key: archive.read(str(key)) for key in keys})

    def failure(self, cause: Exception) -> RunError:
        """The error for an intact checkpoint that cannot be restored, and would fail again."""
        afresh = "run the scenario again"
        if isinstance(self.file, Path):
            afresh = f"delete the zip files in {self.file.parent} and try again"
        return RunError(
            f"cannot go on from the checkpoint of round {self.step:,}: {describe_error(cause)}\n"
            f"To start afresh, {afresh}."
        )


class Checkpoints:
    """A run's latest two checkpoints, counting a draft. Without a folder, temporary files."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._files: list[Path | IO[bytes]] = [*sorted(folder.glob("*.zip"))] if folder else []
        self._draft: tuple[IO[bytes], zipfile.ZipFile] | None = None
        self.notes: list[str] = []

    @property
    def lasting(self) -> bool:
        return self._folder is not None

    def latest(self) -> Checkpoint | None:
        """The newest intact checkpoint. Damaged ones are deleted, with a note."""
        while self._files:
            with suppress(*_DAMAGE), zipfile.ZipFile(file := self._files[-1]) as archive:
                if archive.testzip() is None:
                    return Checkpoint(file, *unpack(archive.read(_HISTORY)))
            self.notes.append("A checkpoint was damaged, so the run went back further.")
            _discard(self._files.pop())
        return None

    def free_bytes(self) -> int:
        place = self._folder or Path(tempfile.gettempdir())
        return shutil.disk_usage(next(filter(Path.exists, (place, *place.parents)))).free

    def add(self, records: Mapping[int, bytes]) -> None:
        """Write records to the draft. The first call opens it, and deletes the oldest file."""
        if not self._draft:
            while len(self._files) > 1:
                _discard(self._files.pop(0))
            file = self._open_draft()
            self._draft = file, zipfile.ZipFile(file, "w")
        for key, record in records.items():
            self._draft[1].writestr(str(key), record)

    def commit(self, step: int, history: Mapping[str, Any]) -> None:
        """Turn the draft into a checkpoint, atomically."""
        assert self._draft
        file, archive = self._draft
        archive.writestr(_HISTORY, pack((step, history)))
        archive.close()
        file.flush()
        if self._folder:
            os.fsync(file.fileno())
            file.close()
        name = f"round-{step:012}.zip"
        self._files.append(Path(file.name).replace(self._folder / name) if self._folder else file)
        self._draft = None

    def abandon(self) -> None:
        """Drop the draft."""
        draft, self._draft = self._draft, None
        for part in reversed(draft or ()):
            with suppress(OSError, ValueError):
                part.close()
        if draft and self._folder:
            (self._folder / "draft").unlink(missing_ok=True)

    def clear(self) -> None:
        self.abandon()
        while self._files:
            _discard(self._files.pop())

    def close(self, keep: bool) -> None:
        """Delete the checkpoints at the end of a run, unless they are to stay in a folder."""
        self.abandon()
        if not (keep and self._folder):
            self.clear()
        if self._folder and not keep:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _open_draft(self) -> IO[bytes]:
        if not self._folder:
            return tempfile.TemporaryFile()
        self._folder.mkdir(parents=True, exist_ok=True)
        return (self._folder / "draft").open("wb")


def _discard(file: Path | IO[bytes]) -> None:
    if isinstance(file, Path):
        file.unlink(missing_ok=True)
    else:
        file.close()
