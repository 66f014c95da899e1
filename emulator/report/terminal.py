"""The closing output of a command."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from emulator.report.facts import comparison, setup
from emulator.report.topics import Summary
from emulator.report.wording import printable

_STATUS_STYLES = {"converged": "green", "completed": "green", "failed": "red"}


def plain_console() -> Console:
    """One that takes users' text as text. Into a pipe, lines stay whole."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_summary(summary: Summary, folder: Path | None = None) -> None:
    console = plain_console()
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold")
    for topic, line in [*setup(summary), *(("Note", note) for note in summary["notes"])]:
        lines.add_row(topic, printable(line))
    print_trimmed(console, lines)
    if rows := comparison(summary):
        columns = [0, 1, 2, 3] if "measured" in summary else [0, 2]
        table = Table(box=box.SIMPLE_HEAD)
        for column in columns:
            heading = ("", "measured", "predicted", "error")[column]
            table.add_column(heading, justify="right" if column else "left")
        for row in rows:
            table.add_row(*(row[column] for column in columns))
        print_trimmed(console, table)
    if status := summary.get("status"):
        style = _STATUS_STYLES.get(status, "yellow")
        console.print(status.replace("-", " ").capitalize() + ".", style=f"bold {style}", end="")
        console.print(f" Results are in {folder}" if folder else "", soft_wrap=True)


def print_trimmed(console: Console, table: Table) -> None:
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
