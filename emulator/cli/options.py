"""Arguments, options and exit statuses that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from emulator.scenario.schema import Scenario

ScenarioFile = Annotated[Path, typer.Argument(metavar="SCENARIO", help="A YAML file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as links.latency=5ms."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary alone, as JSON.")]

EXIT_STATUS = {"converged": 0, "completed": 0, "not-converged": 1, "failed": 1, "interrupted": 130}


def load_scenario(path: Path, settings: list[str] | None = None) -> "Scenario":
    from emulator.scenario.schema import load
    from emulator.scenario.yaml_files import parse_settings

    return load(path, parse_settings(settings or []))


def print_json(summary: object) -> None:
    print(json.dumps(summary, indent=2))
