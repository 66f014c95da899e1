"""The commands that look at many variants of a scenario."""

import typer


def register(app: typer.Typer) -> None:
    pass
