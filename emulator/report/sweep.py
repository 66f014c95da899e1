"""A sweep on the terminal: each point's means, measured beside predicted."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.table import Table

from emulator.coordinator.sweeps.result import Estimate, SweepResult
from emulator.report.facts import QUANTITIES
from emulator.report.terminal import plain_console, print_trimmed
from emulator.report.topics import Summary, Writer
from emulator.report.wording import counted, printable

_MOST_QUANTITIES, _MOST_POINTS, _MOST_PROBLEMS = 3, 60, 8


def headline_quantities(points: Sequence[Summary]) -> list[str]:
    """The keys that say most of a sweep: those both measured and predicted, and those that vary."""

    def interest(key: str) -> tuple[int, bool]:
        columns = f"measured.{key}", f"predicted.{key}"
        values = [set(filter(None, means(points, column))) for column in columns]
        return sum(map(bool, values)), max(map(len, values)) > 1

    keys = [key for key in QUANTITIES if key != "error" and not QUANTITIES[key][0].startswith(" ")]
    present = [key for key in keys if interest(key)[0]]
    return sorted(present, key=interest, reverse=True)[:_MOST_QUANTITIES]


def means(points: Sequence[Summary], column: str) -> list[Any]:
    """At each of a summary's points. None where there is no value."""
    return [point[column]["mean"] if column in point else None for point in points]


def print_sweep(result: SweepResult) -> None:
    console, finished = plain_console(), [each for each in result.outcomes if each.rows]
    shown = [
        (column, f"{section}\n{QUANTITIES[key][0]}", QUANTITIES[key][1])
        for key in headline_quantities(result.summary["points"])
        for section in ("measured", "predicted")
        if (column := f"{section}.{key}") in result.columns
    ]
    table = Table(box=box.SIMPLE_HEAD)
    for axis in result.axes:
        table.add_column(printable(axis.name), overflow="fold")
    for _, heading, _ in shown:
        table.add_column(heading, justify="right", overflow="fold")
    for outcome in finished[:_MOST_POINTS]:
        cells = (
            _cell(outcome.values.get(column), write, column.startswith("measured."))
            for column, _, write in shown
        )
        table.add_row(*(printable(step.label) for step in outcome.point.steps), *cells)
    if shown:
        print_trimmed(console, table)
    lines = [f"and {len(finished) - _MOST_POINTS:,} more points"] * (len(finished) > _MOST_POINTS)
    if (repeats := len(result.outcomes[0].point.runs)) > 1:
        lines.append(f"Means of {repeats:,} seeds, ± their 95% confidence interval.")
    lines += [printable(problem) for problem in result.problems[:_MOST_PROBLEMS]]
    for line in (*lines, _ending(result)):
        console.print(line, soft_wrap=True)


def _cell(value: Estimate | str | None, write: Writer, with_interval: bool) -> str:
    if not isinstance(value, Estimate):
        return value or ""
    if not with_interval or value.high is None:
        return write(value.mean)
    return f"{write(value.mean)} ± {write(float(f'{value.high - value.mean:.2g}'))}"


def _ending(result: SweepResult) -> str:
    parts = [f"{len(result.rows):,} of {counted(result.planned, 'run')} done"]
    if result.resumed:
        parts.append(f"{result.resumed:,} of them earlier")
    if result.problems:
        parts.append(f"{len(result.problems):,} failed or did not converge")
    again = " Give the same command to go on." * (result.status == "interrupted")
    return f"{', '.join(parts)}.{again} Results are in {result.folder}"
