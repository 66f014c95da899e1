"""The page of a sweep, from its summary and the figures in its folder."""

import statistics
from pathlib import Path
from typing import Any

from markupsafe import Markup

from emulator.coordinator.stored import read_summary
from emulator.coordinator.sweeps.result import SweepResult
from emulator.report.facts import QUANTITIES
from emulator.report.figures.sweep import sweep_figures
from emulator.report.figures.views import as_svg, own_style
from emulator.report.page.rendering import encoded, render
from emulator.report.sweep import headline_quantities, means
from emulator.report.topics import Summary
from emulator.report.wording import counted, number, share
from emulator.scenario.loading import to_yaml

_MOST_POINTS, _MOST_PROBLEMS = 500, 50
_MOST_FIGURE_BYTES = 6_000_000


def sweep_page(folder: Path, name: str) -> str:
    summary = read_summary(folder)
    figures, room = [], _MOST_FIGURE_BYTES
    # Those in the folder of an interrupted sweep are an earlier one's.
    for path in sorted(folder.glob("*.svg")) if summary["status"] != "interrupted" else ():
        fits = (size := path.stat().st_size) <= room
        room -= size * fits
        # As an image, a file from someone else's folder can do nothing to the page.
        figures.append((path.stem, encoded(path.read_bytes()) if fits else None))
    return render(
        "sweep.html",
        name=name,
        figures=figures,
        scenario=to_yaml(first) if (first := summary.get("first_scenario")) else "",
        **_overview(summary),
    )


def notebook_view(result: SweepResult) -> str:
    """The sentence, measured against predicted, and the table."""
    with own_style():
        figures = [Markup(as_svg(figure)) for _, figure in sweep_figures(result)]
    return render("notebook_sweep.html", figures=figures, **_overview(result.summary))


def _overview(summary: Summary) -> dict[str, Any]:
    points, problems = summary["points"], summary["problems"]
    keys = headline_quantities(points)
    shown = [
        (section, key)
        for key in keys
        for section in ("measured", "predicted")
        if any(means(points, f"{section}.{key}"))
    ]
    remarks = problems[:_MOST_PROBLEMS]
    if len(problems) > _MOST_PROBLEMS or len(points) > _MOST_POINTS:
        remarks = [*remarks, "This page lists only the first; results.csv has every run."]
    return {
        "summary": summary,
        "answer": _answer(summary, keys[0] if keys else None),
        "headings": [f"{section} {QUANTITIES[key][0]}" for section, key in shown],
        "rows": [
            (
                [_setting(point[axis], facts["unit"]) for axis, facts in summary["axes"].items()],
                [_cell(point.get(f"{section}.{key}"), section, key) for section, key in shown],
            )
            for point in points[:_MOST_POINTS]
        ],
        "remarks": remarks,
    }


def _answer(summary: Summary, key: str | None) -> str:
    runs, points = summary["runs"], summary["points"]
    done = f"{runs['done']:,} of " * (runs["done"] < runs["planned"]) + counted(
        runs["planned"], "run"
    )
    over = f" over {' and '.join(summary['axes'])}" if summary["axes"] else ""
    bad = f" {len(summary['problems']):,} failed or did not converge." * bool(summary["problems"])
    if key is None:
        return f"The sweep has ended {done}{over}.{bad}"
    name, write = QUANTITIES[key]
    measured, predicted = (means(points, f"{each}.{key}") for each in ("measured", "predicted"))
    source, values = ("measured", measured) if any(measured) else ("predicted", predicted)
    low, high = (write(end(each for each in values if each is not None)) for end in (min, max))
    extent = f"came to {low}" if low == high else f"ranged from {low} to {high}"
    misses = [abs(a / b - 1) for a, b in zip(measured, predicted, strict=True) if a and b]
    theory = ""
    if misses:
        typical, worst = (share(round(each(misses), 3)) for each in (statistics.median, max))
        theory = f"; theory is typically {typical} off, and {worst} at worst"
        theory = theory if round(max(misses), 3) else "; theory agrees at every point"
    return f"In {done}{over}, the {source} {name} {extent}{theory}.{bad}"


def _setting(value: Any, unit: str) -> str:
    return f"{number(value)} {unit}".strip() if isinstance(value, float) else str(value)


def _cell(estimate: Summary | None, section: str, key: str) -> str:
    if estimate is None:
        return ""
    write, mean = QUANTITIES[key][1], estimate["mean"]
    if section != "measured" or estimate["high"] is None:
        return write(mean)
    margin = float(f"{estimate['high'] - mean:.2g}")
    return f"{write(mean)} ± {write(margin)}"
