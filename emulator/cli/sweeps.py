"""The commands that look at many variants of a scenario."""

import json
from pathlib import Path
from typing import Annotated

import typer

from emulator.cli.options import AsJson, ScenarioFile, Settings, load_scenario, show

_EXIT_STATUS = {"completed": 0, "not-converged": 1, "failed": 1, "interrupted": 130}


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sweep, or a plain scenario.")],
    axes: Annotated[
        list[str] | None,
        typer.Option(
            "--axis",
            metavar="KEY=VALUES",
            help="Vary a key over a list, such as network.p_out=0.01,0.1, or over a range"
            " FROM..TO:POINTS[:log], such as links.latency=1ms..1s:4:log.",
        ),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Run each point with this many seeds.")
    ] = None,
    settings: Settings = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A new folder, or this sweep's own to resume. By default its own under runs/.",
        ),
    ] = None,
    parallel: Annotated[
        bool | None,
        typer.Option(help="Spread simulated runs over Ray's workers. By default, once that pays."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a scenario over lists and ranges of its keys; write a table and figures."""
    from emulator.api import sweeps
    from emulator.report.progress import showing_progress
    from emulator.report.sweep import print_sweep
    from emulator.scenario.loading import parse_settings
    from emulator.scenario.sweep import parse_axes

    try:
        with showing_progress("run {:,} of {:,}") as observer:
            result = sweeps.sweep(
                file,
                parse_axes(axes or []),
                repeats=repeats,
                overrides=parse_settings(settings or []),
                out=out or True,
                parallel=parallel,
                observer=observer,
            )
    except sweeps.SweepInterrupted as ending:
        result = ending.result
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        print_sweep(result)
    raise typer.Exit(_EXIT_STATUS[result.status])


def advise(
    scenario: ScenarioFile,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="ROUNDS|TIME", help="Find what meets it, such as 100 or 2.5s."),
    ] = None,
    links: Annotated[
        int | None, typer.Option(metavar="K", help="Find this many new links. By default 5.")
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the scenario that meets the deadline to this new file; without a deadline,"
            " one with the fastest protocol and any --links.",
        ),
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Say what limits a scenario, and what would make it faster. No node runs."""
    loaded = load_scenario(scenario, settings)

    from emulator.api import advice
    from emulator.report.advice import print_advice

    summary = advice.advise(loaded, deadline=deadline, links=links, write=write)
    if as_json or loaded.protocol.kind == "floating-gossip":
        show(summary, as_json)
    else:
        print_advice(summary)


def register(app: typer.Typer) -> None:
    for command in (sweep, advise):
        app.command()(command)
