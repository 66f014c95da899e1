"""What several commands take and give."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from emulator.scenario.schema import Scenario

ScenarioFile = Annotated[Path, typer.Argument(metavar="SCENARIO", help="A YAML file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as links.latency=5ms."),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new folder for the results. By default one under runs/."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary alone, as JSON.")]


def load_scenario(path: Path, settings: list[str] | None) -> "Scenario":
    from emulator.scenario.loading import load, parse_settings

    return load(path, parse_settings(settings or []))


def show(summary: dict[str, Any], as_json: bool, folder: Path | None = None) -> None:
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        from emulator.report.terminal import print_summary

        print_summary(summary, folder)
