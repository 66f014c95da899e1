"""What `run`, `predict` and `inspect` print."""

from pathlib import Path

from emulator.report.answer import sentences
from emulator.report.facts import outcome, setup
from emulator.report.terminal.console import print_line, print_table, print_topics
from emulator.results.quantities import Topic
from emulator.results.summary import Summary

_COLOURS = {"converged": "green", "completed": "green", "failed": "red", "": ""}


def print_summary(summary: Summary, folder: Path | None = None) -> None:
    """The answer, then measured beside predicted, then the set-up."""
    if answer := sentences(summary):
        print_line("", answer[0], _COLOURS.get(summary.get("status", ""), "yellow"))
        for sentence in answer[1:]:
            print_line(sentence)
    rows = outcome(summary)
    if rows and "measured" in summary:
        cells = ((row.quantity, row.measured, row.predicted, row.difference) for row in rows)
        print_table(("", "measured", "predicted", "difference"), cells)
    elif rows:
        print_table(("", "predicted"), ((row.quantity, row.predicted) for row in rows))
    print_topics(setup_and_notes(summary))
    if folder:
        print_line("")
        print_line(f"Results are in {folder}")


def setup_and_notes(summary: Summary, *more: Topic) -> list[tuple[str, str]]:
    return [*setup(summary, *more), *(("Note", note) for note in summary["notes"])]
