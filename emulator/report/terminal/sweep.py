"""What `sweep` prints."""

from emulator.report.sweep import has_intervals, table_of
from emulator.report.terminal.console import print_line, print_table
from emulator.results.wording import counted
from emulator.sweeps.result import SweepRecord

_MOST_POINTS, _MOST_PROBLEMS = 60, 8


def print_sweep(result: SweepRecord) -> None:
    _print_points(result)
    for problem in result.problems[:_MOST_PROBLEMS]:
        for line in problem.splitlines():  # It may hold the traceback of a user's protocol.
            print_line(line)
    print_line(_ending(result))


def _print_points(result: SweepRecord) -> None:
    points = result.summary["points"]
    headings, cells = table_of(result.summary, _MOST_POINTS)
    if not headings:
        return
    axes = [axis.name for axis in result.axes]
    finished = (outcome.point.steps for outcome in result.outcomes if outcome.rows)
    rows = (
        [*(step.label for step in steps), *row] for steps, row in zip(finished, cells, strict=False)
    )
    print_table([*axes, *(heading.replace(" ", "\n", 1) for heading in headings)], rows, len(axes))
    if len(points) > _MOST_POINTS:
        print_line(f"and {counted(len(points) - _MOST_POINTS, 'more point')}")
    if (repeats := len(result.outcomes[0].point.runs)) > 1:
        less = ", less those that did not converge" * bool(result.problems)
        margin = ", ± their 95% confidence interval" * has_intervals(cells)
        print_line(f"Means of {repeats:,} seeds{less}{margin}.")


def _ending(result: SweepRecord) -> str:
    parts = [f"{len(result.rows):,} of {counted(result.planned, 'run')} done"]
    if result.resumed:
        parts.append(f"{result.resumed:,} of them earlier")
    if result.problems:
        parts.append(f"{len(result.problems):,} failed or did not converge")
    again = " Give the same command to go on." * (result.status == "interrupted")
    return f"{', '.join(parts)}.{again} Results are in {result.folder}"
