"""The command that looks at stored results."""

from pathlib import Path
from typing import Annotated

import typer

from emulator.errors import InputError


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="That of a run or a sweep, or of several runs."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The page. By default report.html in the folder, or comparison.html here.",
        ),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure into this folder.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="pdf|svg|png", help="Of the figures. By default all."),
    ] = None,
) -> None:
    """Write the page of a stored run, or compare several; export their figures."""
    if formats and not figures:
        raise InputError("--format has no effect without --figures DIR")

    from emulator.api import reports

    kinds = [kind.strip().lower() for listed in formats or () for kind in listed.split(",")]
    page = reports.write_report(
        *folders, out=out, figures=figures, formats=kinds or reports.FORMATS
    )
    print(f"The report is {page}" + (f", and its figures are in {figures}" if figures else ""))
