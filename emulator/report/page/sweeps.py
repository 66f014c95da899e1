"""The page of a sweep, from its summary and the figures in its folder."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from emulator.report.figures.style import as_svg
from emulator.report.figures.sweep import PANELS, sweep_figures
from emulator.report.page.rendering import encoded, render
from emulator.report.sweep import has_intervals, setting, sweep_answer, table_of
from emulator.results.folder import read_summary
from emulator.results.summary import Values
from emulator.scenario.yaml_files import to_yaml
from emulator.sweeps.result import SweepRecord

_MOST_POINTS, _MOST_PROBLEMS = 500, 50
_MOST_FIGURE_BYTES = 6_000_000
_TITLES = {"figure": "Results at each point", "learning": "Learning curves"}
"""Of the default figures, by the names of their files."""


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
        figures.append((_TITLES.get(path.stem, path.stem), path.name, images, bool(panels)))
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
        "intervals": has_intervals(cells),
        "rows": [
            (
                [setting(point[axis], facts["unit"]) for axis, facts in summary["axes"].items()],
                row,
            )
            for point, row in zip(points, cells, strict=False)
        ],
        "remarks": remarks,
    }
