"""The commands that take one scenario."""

import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from emulator.cli.options import AsJson, Out, ScenarioFile, Settings, load_scenario, show

_EXIT_STATUS = {"converged": 0, "completed": 0, "not-converged": 1, "failed": 1, "interrupted": 130}


def run(
    scenario: ScenarioFile,
    settings: Settings = None,
    out: Out = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Serve the report on loopback while the run goes on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a scenario, and show measured beside predicted."""
    loaded = load_scenario(scenario, settings)

    from emulator.api import runs
    from emulator.coordinator.folder import fresh_folder, refuse_used
    from emulator.report.live.server import watching
    from emulator.report.progress import showing_progress

    folder = out or fresh_folder(scenario.stem)
    try:
        with ExitStack() as stack:
            if watch:
                refuse_used(folder)
                address = stack.enter_context(watching(folder))
                print(f"Watch the run at {address}", file=sys.stderr, flush=True)
            result = runs.run(loaded, folder, stack.enter_context(showing_progress()))
    except (runs.RunFailedError, runs.Interrupted) as ending:
        result = ending.result
    show(result.summary, as_json, result.folder)
    if reason := result.summary["reason"]:
        print(f"error: {reason}", file=sys.stderr)
    raise typer.Exit(_EXIT_STATUS[result.status])


def predict(scenario: ScenarioFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Say what theory expects of a scenario. No node runs."""
    loaded = load_scenario(scenario, settings)

    from emulator.api import runs

    show(runs.predict(loaded), as_json)


def inspect(scenario: ScenarioFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Show the network, links and data as they were read."""
    loaded = load_scenario(scenario, settings)

    from emulator.api import runs

    show(runs.inspect(loaded), as_json)


def register(app: typer.Typer) -> None:
    for command in (run, predict, inspect):
        app.command()(command)
