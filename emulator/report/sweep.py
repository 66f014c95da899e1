"""A sweep on the terminal: each point's means, measured beside predicted."""

from rich import box
from rich.table import Table

from emulator.coordinator.sweeps.result import Estimate, SweepResult
from emulator.report.facts import QUANTITIES
from emulator.report.terminal import plain_console, print_trimmed
from emulator.report.topics import Writer
from emulator.report.wording import counted, printable

_MOST_QUANTITIES, _MOST_POINTS, _MOST_PROBLEMS = 3, 60, 8


def headline_quantities(result: SweepResult) -> list[str]:
    """The keys that say most of this sweep: first those that are both predicted and measured."""

    def sections(key: str) -> int:
        columns = f"measured.{key}", f"predicted.{key}"
        return sum(any(row.get(column) for row in result.rows) for column in columns)

    keys = [key for key in QUANTITIES if key != "error" and not QUANTITIES[key][0].startswith(" ")]
    present = sorted(filter(sections, keys), key=sections, reverse=True)
    return present[:_MOST_QUANTITIES]


def print_sweep(result: SweepResult) -> None:
    console, finished = plain_console(), [each for each in result.outcomes if each.rows]
    shown = [
        (column, f"{section}\n{QUANTITIES[key][0]}", QUANTITIES[key][1])
        for key in headline_quantities(result)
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
