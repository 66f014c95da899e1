"""What `sweep` prints."""

from emulator.coordinator.sweeps.result import SweepResult
from emulator.report.sweep import headline_columns
from emulator.report.terminal.console import print_line, print_table
from emulator.report.wording import counted

_MOST_POINTS, _MOST_PROBLEMS = 60, 8


def print_sweep(result: SweepResult) -> None:
    _print_points(result)
    for problem in result.problems[:_MOST_PROBLEMS]:
        for line in problem.splitlines():  # It may hold the traceback of a user's protocol.
            print_line(line)
    print_line(_ending(result))


def _print_points(result: SweepResult) -> None:
    points = result.summary["points"]
    if not (columns := headline_columns(points)):
        return
    axes = [axis.name for axis in result.axes]
    finished = (outcome.point.steps for outcome in result.outcomes if outcome.rows)
    rows = (
        [*(step.label for step in steps), *(column.cell(point) for column in columns)]
        for steps, point in zip(finished, points[:_MOST_POINTS], strict=False)
    )
    print_table([*axes, *(f"{each.section}\n{each.quantity}" for each in columns)], rows, len(axes))
    if len(points) > _MOST_POINTS:
        print_line(f"and {counted(len(points) - _MOST_POINTS, 'more point')}")
    if (repeats := len(result.outcomes[0].point.runs)) > 1:
        print_line(f"Means of {repeats:,} seeds, ± their 95% confidence interval.")


def _ending(result: SweepResult) -> str:
    parts = [f"{len(result.rows):,} of {counted(result.planned, 'run')} done"]
    if result.resumed:
        parts.append(f"{result.resumed:,} of them earlier")
    if result.problems:
        parts.append(f"{len(result.problems):,} failed or did not converge")
    again = " Give the same command to go on." * (result.status == "interrupted")
    return f"{', '.join(parts)}.{again} Results are in {result.folder}"
