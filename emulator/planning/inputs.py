"""Storing what repeats a run, and noticing when one of its input files has changed since."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emulator.errors import InputError
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.traces import write_trace
from emulator.networks.saving import save_graph
from emulator.results.folder import CHECKPOINTS, MOTION, SCENARIO, TRACE, replacing, writing_to
from emulator.runtime.release import release
from emulator.runtime.user_code import write_sources
from emulator.scenario.schema import Scenario
from emulator.scenario.yaml_files import to_yaml
from emulator.tasks.base import Setup, Task

_MOST_FRAMES = 600
_MOST_POSITIONS = 500_000
_STAMPS = "inputs.json"
_AGAIN = f"run its {SCENARIO} again instead"


def save_input(setup: Setup, task: Task, folder: Path) -> None:
    """Store the network as drawn, the user's code, and last the scenario that repeats the run."""
    with writing_to(folder):
        sections = setup.scenario.model_dump(exclude_none=True, exclude={"inputs"}, by_alias=True)
        if inputs := {str(path): digest(path) for path in _files(sections)}:
            sections["inputs"] = inputs
        saved_network = save_graph(setup.topology.pictured, folder)
        if setup.scenario.network.kind == "graph":
            sections["network"] = saved_network
        if setup.topology.contacts:
            _save_contacts(setup.topology.contacts, folder)
        if task.data:
            sections = task.data.save_input(sections, folder)
        write_sources(setup.modules, folder)
        text = to_yaml(sections := _arrays_to_files(sections, folder, "input"))
        (folder / CHECKPOINTS).mkdir(exist_ok=True)
        with replacing(folder / SCENARIO) as path:
            path.write_text(text, encoding="utf-8")
            stamps = _stamps(folder, sections, setup) | {SCENARIO: digest(path)}
            (folder / CHECKPOINTS / _STAMPS).write_text(json.dumps([release(), stamps]))


def refuse_changed_folder(folder: Path) -> None:
    """Refuse to resume a run whose input or release has changed since its checkpoints."""
    try:
        made_by, stamps = json.loads((folder / CHECKPOINTS / _STAMPS).read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{folder}: has no checkpoints; {_AGAIN}") from None
    if made_by != release():
        raise InputError(f"{folder}: was begun by version {made_by}, not {release()}; {_AGAIN}")
    for name, stamp in stamps.items():
        if digest(folder / name) != stamp:
            raise InputError(f"{folder / name} has changed since the run began; {_AGAIN}")


def _stamps(folder: Path, sections: dict[str, Any], setup: Setup) -> dict[str, str]:
    """The digests of what the stored scenario reads from its own folder."""
    named = [*setup.modules, *(each for each in _leaves(sections) if isinstance(each, str))]
    beside = {each.name for each in folder.iterdir()} - {CHECKPOINTS} | {*setup.modules}
    return {name: digest(folder / name) for name in named if name in beside}


def refuse_changed_inputs(scenario: Scenario) -> None:
    for path in _files(scenario.model_dump()) if scenario.inputs else ():
        if (stored := scenario.inputs.get(str(path))) and stored != digest(path):
            own = path == getattr(scenario.network, "path", None)
            kept = f"; the run's folder keeps the network as it was, as network/ or {TRACE}" * own
            raise InputError(
                f"{path} has changed since this scenario was stored{kept}. To use the file as it is"
                " now, set inputs to {}"
            )


def digest(path: Path) -> str:
    """The SHA-256 of a file's content, or of the names and digests of a folder's files."""
    try:
        if path.is_dir():
            listing = [(each.name, digest(each)) for each in sorted(path.iterdir())]
            return hashlib.sha256(repr(listing).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _files(sections: dict[str, Any]) -> Iterator[Path]:
    return (each for each in _leaves(sections) if isinstance(each, Path))


def _leaves(value: Any) -> Iterator[Any]:
    """Yield the values in a scenario's sections, apart from `runtime`, which decides no result."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item) if key != "runtime" else ()
    else:
        yield value


def _save_contacts(contacts: ContactPlan, folder: Path) -> None:
    write_trace(contacts, folder / TRACE)
    if motion := contacts.motion:
        frames = min(_MOST_FRAMES, _MOST_POSITIONS // motion.nodes)
        times = np.linspace(0, motion.duration, frames + 1)
        np.savez(
            folder / MOTION,
            time_s=times,
            positions=motion.positions_at(times).astype(np.float32),
            area=[(corner.real, corner.imag) for corner in motion.area],
        )


def _arrays_to_files(value: Any, folder: Path, name: str) -> Any:
    """Save the scenario's arrays as .npy files beside it, and put their names in their place."""
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value, allow_pickle=False)
        return f"{name}.npy"
    if isinstance(value, dict):
        return {key: _arrays_to_files(item, folder, str(key)) for key, item in value.items()}
    return value
