"""The page of a sweep, from its summary and the figures in its folder."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from emulator.report.figures.style import as_svg
from emulator.report.figures.sweep import PANELS, sweep_figures
from emulator.report.page.rendering import encoded, render
from emulator.report.sweep import sweep_answer, table_of
from emulator.results.folder import read_summary
from emulator.results.summary import Values
from emulator.results.wording import bits, duration, number, rate
from emulator.scenario.yaml_files import to_yaml
from emulator.sweeps.result import SweepRecord

_MOST_POINTS, _MOST_PROBLEMS = 500, 50
_MOST_FIGURE_BYTES = 6_000_000
_WRITERS = {"s": duration, "bit": bits, "bps": rate}


def sweep_page(folder: Path, name: str) -> str:
    summary = read_summary(folder)
    figures, room = [], _MOST_FIGURE_BYTES
    # Those in the folder of an interrupted sweep are an earlier one's.
    for path in sorted(folder.glob("*.svg")) if summary["status"] != "interrupted" else ():
        panels = sorted((folder / PANELS / path.stem).glob("*.svg"))
        fits = (size := sum(each.stat().st_size for each in panels or [path])) <= room
        room -= size * fits
        # As an image, a file from someone else's folder can do nothing to the page.
        images = [encoded(each.read_bytes()) for each in panels or [path] if fits]
        figures.append((path.stem, images, bool(panels)))
    return render(
        "sweep.html",
        name=name,
        figures=figures,
        scenario=to_yaml(first) if (first := summary.get("first_scenario")) else "",
        **_overview(summary),
    )


def notebook_view(result: SweepRecord) -> str:
    """The sentence, the default figures, and the table."""
    figures = [Markup(as_svg(figure)) for _, figure in sweep_figures(result)]
    return render("notebook_sweep.html", figures=figures, **_overview(result.summary))


def _overview(summary: Values) -> dict[str, Any]:
    points, problems = summary["points"], summary["problems"]
    headings, cells = table_of(summary, _MOST_POINTS)
    remarks = problems[:_MOST_PROBLEMS]
    if len(problems) > _MOST_PROBLEMS or len(points) > _MOST_POINTS:
        remarks = [*remarks, "This page lists only the first; results.csv has every run."]
    return {
        "summary": summary,
        "answer": sweep_answer(summary),
        "headings": headings,
        "rows": [
            (
                [_setting(point[axis], facts["unit"]) for axis, facts in summary["axes"].items()],
                row,
            )
            for point, row in zip(points, cells, strict=False)
        ],
        "remarks": remarks,
    }


def _setting(value: Any, unit: str) -> str:
    if unit in _WRITERS:
        return _WRITERS[unit](value)
    space = " " * (not unit.startswith("/"))
    return f"{number(value)}{space}{unit}".strip() if isinstance(value, float) else str(value)
