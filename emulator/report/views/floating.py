"""Floating Gossip: the zone over time, and an observation over its life."""

from collections.abc import Iterator

import numpy as np

from emulator.coordinator.result import Result
from emulator.report.views.chart import Chart, Line
from emulator.report.views.timeline import AXIS_LABELS, axes_of, marks

_THEORIES = {
    "predicted": "predicted",
    "corrected_mean_field": "corrected mean field",
    "published_mean_field": "published mean field",
}
_OVER_TIME = {
    "availability": ("Availability", "share", "Of a model's subscribers in the zone, who has it."),
    "stored": ("Stored observations", "observations a node", "The live ones in a node's models."),
    "staleness_s": ("Staleness", "seconds", "The age of the newest observation in an instance."),
}


def floating_charts(result: Result) -> Iterator[Chart]:
    summary = result.summary
    if (timeline := result.tables.get("timeline")) and axes_of(result):
        times = timeline["time_s"]
        for key, (title, unit, caption) in _OVER_TIME.items():
            lines = [Line("measured", times, timeline[key])]
            for section, label in _THEORIES.items():
                if (value := summary.get(section, {}).get(key)) is not None:
                    lines.append(_theory(section, Line(label, times[[0, -1]], np.full(2, value))))
            name, stretches = key.removesuffix("_s"), marks(result, "time_s")
            labels = AXIS_LABELS["time_s"], unit
            yield Chart(name, title, caption, *labels, lines, stretches, from_zero=True)
    if curves := result.tables.get("spread"):
        ages = curves["age_s"]
        lines = [Line("measured", ages, curves["spread"], margin=curves["spread_margin"])]
        lines += [
            _theory(section, Line(label, ages, curves[f"{section}_spread"]))
            for section, label in _THEORIES.items()
            if np.isfinite(curves.get(f"{section}_spread", ())).any()
        ]
        yield Chart(
            "spread",
            "How an observation spreads",
            "The subscribers in the zone who hold it. A band is the 95% confidence interval.",
            "age of the observation (s)",
            "share",
            lines,
            from_zero=True,
        )


def _theory(section: str, line: Line) -> Line:
    return Line(line.label, line.x, line.y, "predicted" if section == "predicted" else "other")
