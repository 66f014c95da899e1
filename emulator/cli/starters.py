"""The commands that help to write a scenario."""

import json
import shlex
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from emulator.errors import InputError
from emulator.results.wording import printable

_SCHEMA_FILE = "gossip-emu.schema.json"
_MODEL_FILE = "pytorch_model.py"


class Kind(StrEnum):
    CONSENSUS = "consensus"
    PAIRWISE = "pairwise"
    GADGET = "gadget"
    MODEL_AVERAGING = "model-averaging"
    PYTORCH = "pytorch"
    FLOATING_GOSSIP = "floating-gossip"
    FAULTS = "faults"
    SWEEP = "sweep"


def init(
    kind: Annotated[Kind, typer.Argument(help="The kind of study.")] = Kind.CONSENSUS,
    file: Annotated[Path | None, typer.Argument(help="By default KIND.yaml.")] = None,
) -> None:
    """Write a commented scenario to start from, and the schema for your editor."""
    path = file or Path(f"{kind}.yaml")
    text = _starter(f"{kind}.yaml").replace("FILE", _word(path.name))
    try:
        with path.open("x", encoding="utf-8") as out:
            if kind != Kind.SWEEP:
                out.write(f"# yaml-language-server: $schema={_SCHEMA_FILE}\n")
                path.with_name(_SCHEMA_FILE).write_text(_schema_text(), encoding="utf-8")
            out.write(text)
        if kind == Kind.PYTORCH and not (module := path.with_name(_MODEL_FILE)).exists():
            module.write_text(_starter(f"{_MODEL_FILE}.txt"), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; name another file") from None
    command = "sweep" if kind == Kind.SWEEP else "run"
    print(f"Wrote {printable(str(path))}. Next: gossip-emu {command} {_word(str(path))}")


def schema() -> None:
    """Print the JSON Schema of scenario files."""
    print(_schema_text(), end="")


def _starter(name: str) -> str:
    return files("emulator.scenario").joinpath(f"starters/{name}").read_text(encoding="utf-8")


def _word(name: str) -> str:
    """A file name, quoted for a shell."""
    return shlex.quote(printable(name))


def _schema_text() -> str:
    from emulator.scenario.json_schema import json_schema

    return json.dumps(json_schema(), indent=2) + "\n"
