"""How the error fell, against rounds and seconds."""

from collections.abc import Iterator

import numpy as np

from emulator.arrays import Floats
from emulator.coordinator.result import Result
from emulator.report.facts import ROUNDING
from emulator.report.views.chart import Chart, Line
from emulator.report.views.timeline import AXIS_LABELS, axes_of, marks

_NAMES = {"round": "rounds", "time_s": "seconds"}
_WIDEST = 1e100
"""A diverging run would overflow the axis."""


def agreement_charts(result: Result) -> Iterator[Chart]:
    summary = result.summary
    if "floating" in summary or not (axes := axes_of(result)):
        return
    learns = "model" in summary
    errors = _disagreement(result) if learns else result.tables["series"]["error"]
    shown = (errors > 1 / _WIDEST) & (errors < _WIDEST)
    quantity = "disagreement" if learns else "error"
    caption = (
        "The diagonal of the box that holds all nodes' models: no two differ by more."
        if learns
        else "How far the nodes are from agreement, as a share of how far they began."
    )
    for axis in axes if shown.any() else ():
        measured = Line("measured", result.tables["series"][axis][shown], errors[shown])
        yield Chart(
            f"{quantity}-{_NAMES[axis]}",
            f"{quantity.capitalize()} against {_NAMES[axis]}",
            caption if axis == axes[0] else "The same, by the clock.",
            AXIS_LABELS[axis],
            quantity,
            [measured, *_predicted(result, axis)],
            marks(result, axis),
            log_y=True,
        )


def _disagreement(result: Result) -> Floats:
    """While nodes learn, it is known only at the sampled rounds."""
    errors, samples = result.tables["series"]["error"].copy(), result.samples
    for row, step in enumerate(samples.get("round", ())):
        if step < len(errors) and np.isnan(errors[step]):
            alive = ~samples["crashed"][row] if "crashed" in samples else slice(None)
            errors[step] = np.linalg.norm(np.ptp(samples["estimates"][row][alive], axis=0))
    return errors


def _predicted(result: Result, axis: str) -> Iterator[Line]:
    """The curve where theory gives one, and otherwise the point of agreement."""
    summary, curve = result.summary, result.tables.get("prediction", {})
    if axis in curve:
        shown = curve["error"] > ROUNDING / 100
        yield Line("predicted", curve[axis][shown], curve["error"][shown], "predicted")
        return
    key, epsilon = "rounds" if axis == "round" else axis, summary["protocol"].get("epsilon")
    if not epsilon or summary["status"] == "completed":
        return
    predicted, without = summary["predicted"], summary.get("without_faults", {})
    if predicted.get(f"learning_{key}") and predicted.get(key):
        ends = [predicted[f"learning_{key}"], predicted[key]], [predicted["disagreement"], epsilon]
        yield Line("predicted", np.array(ends[0]), np.array(ends[1]), "predicted")
    elif end := predicted.get(key):
        yield Line("predicted agreement", np.array([end]), np.array([epsilon]), "predicted")
    elif end := without.get(key):
        yield Line("predicted without faults", np.array([end]), np.array([epsilon]), "other")
