"""Learning curves against their baselines."""

from collections.abc import Iterator

import numpy as np

from emulator.coordinator.result import Result
from emulator.report.views.chart import Chart, Line
from emulator.report.views.timeline import AXIS_LABELS, axes_of, marks

_BASELINES = {"centralized": "centralized", "alone": "nodes alone", "majority": "majority class"}
_SCORES = {
    "accuracy": "The share of the test rows that a node's model gets right.",
    "balanced_accuracy": "Each class counts the same, so guessing the commonest earns nothing.",
    "objective": "What the SVM minimizes, on the training rows. Lower is better.",
}


def learning_charts(result: Result) -> Iterator[Chart]:
    curve = result.tables.get("learning") or result.tables.get("timeline", {})
    if not (axes := axes_of(result)):
        return
    axis, baselines = axes[0], result.summary.get("baselines", {})
    for score, caption in _SCORES.items():
        if score not in curve:
            continue
        lines = [Line("mean of the nodes", curve[axis], curve[score])]
        if f"worst_{score}" in curve:
            lines.append(Line("worst node", curve[axis], curve[f"worst_{score}"], "other"))
        lines += [
            Line(label, np.zeros(1), np.array([baselines[key][score]], float), "level")
            for key, label in _BASELINES.items()
            if score in baselines.get(key, {})
        ]
        name = score.replace("_", " ")
        yield Chart(
            score.replace("_", "-") + "-seconds" * (axis == "time_s"),
            name.capitalize(),
            caption,
            AXIS_LABELS[axis],
            name,
            lines,
            marks(result, axis),
            log_x=axis == "round" and curve[axis][-1] > 50,
            log_y=score == "objective",
        )
