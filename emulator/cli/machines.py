"""The commands for clusters and testbeds."""

import typer


def register(app: typer.Typer) -> None:
    pass
