"""A chart for each quantity that a run's task and method declare a plot for."""

from collections.abc import Iterator

import numpy as np

from emulator.arrays import Floats
from emulator.report.facts import presentation
from emulator.report.views.chart import Chart, Line, Mark
from emulator.results.quantities import ROUNDING, Phase, Plot, Quantity
from emulator.results.record import Columns, RunRecord
from emulator.results.summary import section
from emulator.results.wording import share

_AXES = {
    "round": ("rounds", "round"),
    "time_s": ("seconds", "emulated time (s)"),
    "bytes": ("bytes", "traffic of all nodes (MB)"),
}
_BASELINES = {"centralized": "centralized", "alone": "nodes alone", "majority": "majority class"}
_WIDEST = 1e100
"""A diverging run would overflow the axis."""


def quantity_charts(run: RunRecord) -> Iterator[tuple[str, Chart]]:
    """Each with the heading that it goes under."""
    for quantity in presentation(run.summary).quantities:
        tables = (table for name, table in run.tables.items() if name != "prediction")
        table = next((table for table in tables if quantity.key in table), None)
        if table is None or not (plot := quantity.plot):
            continue
        if quantity.key == "error":
            yield from ((plot.heading, each) for each in _error_charts(run, quantity, plot))
        elif np.isfinite(table[quantity.key]).any():
            axes = [plot.against[0]] if plot.against else _axes_of(run)
            if axes and quantity.best and "bytes" in table:  # What it cost, in every currency.
                axes += ["bytes"] * bool(table["bytes"][-1])
            else:
                axes = axes[:1]
            yield from ((plot.heading, _chart(run, quantity, plot, table, each)) for each in axes)


def _chart(run: RunRecord, quantity: Quantity, plot: Plot, table: Columns, axis: str) -> Chart:
    key, summary, x = quantity.key, run.summary, table[axis] / (1e6 if axis == "bytes" else 1)
    lines = [Line("measured", x, table[key], margin=table.get(f"{key}_margin"))]
    worst = table.get(f"worst_{key}", table[key])
    if np.isfinite(worst).all() and (worst != table[key]).any():
        lines.append(Line("worst node", x, worst, "other"))
    for source, label in {"predicted": "predicted", **presentation(summary).theories}.items():
        if source == "predicted" and f"{key}_high" in (curve := run.tables.get("prediction", {})):
            along = np.interp(curve["round"], table["round"], x) if axis == "bytes" else curve[axis]
            margin = np.maximum(curve[f"{key}_high"] - curve[key], curve[key] - curve[f"{key}_low"])
            lines += [Line("forecast", along, curve[key], "predicted", margin)] * bool(along.any())
            continue
        if source == "predicted" and key in curve:
            lines.append(Line(label, x, curve[key][: len(x)], "predicted"))
            continue
        values = table.get(f"{source}_{key}", np.array(section(summary, source).get(key), float))
        if np.isfinite(values).any():
            role = "predicted" if source == "predicted" else "other"
            lines.append(Line(label, x, np.broadcast_to(values, x.shape), role))  # type: ignore[arg-type]
    baselines = summary.get("baselines", {})
    lines += [
        Line(label, np.zeros(1), np.array([baselines[name][key]], float), "level")
        for name, label in _BASELINES.items()
        if baselines.get(name, {}).get(key) is not None
    ]
    if key == "accuracy" and (target := run.measured.get("target_accuracy")):
        lines.append(Line(f"target {share(target)}", np.zeros(1), np.array([target]), "target"))
    # A score is named after its axis, since a comparison may hold runs of both kinds.
    other = "" if axis == "round" or plot.y_label or plot.against else _AXES[axis][0]
    return Chart(
        key.removesuffix("_s").replace("_", "-") + (other and f"-{other}"),
        quantity.label.capitalize() + (f" against {other}" if other and "bytes" in table else ""),
        plot.caption,
        plot.against[1] if plot.against else _AXES[axis][1],
        plot.y_label or quantity.label,
        lines,
        [] if plot.against or axis == "bytes" else _marks(run, axis),
        # Where the points are denser at first.
        log_x=axis == "round" and x[-1] > 50 * x[1] and np.diff(x).max() > x[1],
        log_y=plot.log,
        from_zero=bool(plot.y_label),
    )


def _error_charts(run: RunRecord, quantity: Quantity, plot: Plot) -> Iterator[Chart]:
    """The one quantity that every run measures in each round, against both axes."""
    axes, name = _axes_of(run), plot.y_label or quantity.label
    errors = _errors(run) if axes else np.zeros(0)
    shown = (errors > 1 / _WIDEST) & (errors < _WIDEST)
    for axis in axes if shown.any() else ():
        measured = Line("measured", run.tables["series"][axis][shown], errors[shown])
        yield Chart(
            f"{name}-{_AXES[axis][0]}",
            f"{name.capitalize()} against {_AXES[axis][0]}",
            plot.caption if axis == axes[0] else "The same, by the clock.",
            _AXES[axis][1],
            name,
            [measured, *_predicted_error(run, axis)],
            _marks(run, axis),
            log_y=True,
        )


def _errors(run: RunRecord) -> Floats:
    """While nodes train, their disagreement is known only at sampled rounds and weights."""
    errors, samples = run.tables["series"]["error"].copy(), run.samples
    for row, step in enumerate(samples.get("round", ())):
        if step < len(errors) and np.isnan(errors[step]):
            alive = ~samples["crashed"][row] if "crashed" in samples else slice(None)
            ranges = np.ptp(samples["estimates"][row][alive], axis=0).astype(float)
            weights = section(run.summary, "model").get("weights", len(ranges))
            errors[step] = np.sqrt(np.square(ranges).mean() * weights)
    return errors


def _predicted_error(run: RunRecord, axis: str) -> Iterator[Line]:
    """The curve where theory gives one, and otherwise the point of agreement."""
    summary, curve = run.summary, run.tables.get("prediction", {})
    key, epsilon = "rounds" if axis == "round" else axis, summary["protocol"].get("epsilon")
    if axis in curve and "error" in curve:
        shown = curve["error"] > ROUNDING / 100
        yield Line("predicted", curve[axis][shown], curve["error"][shown], "predicted")
    elif not epsilon or summary["status"] == "completed":
        return
    elif end := summary["predicted"].get(key):
        yield Line("predicted agreement", np.array([end]), np.array([epsilon]), "predicted")
    elif end := summary.get("without_faults", {}).get(key):
        yield Line("predicted without faults", np.array([end]), np.array([epsilon]), "other")


def _axes_of(run: RunRecord) -> list[str]:
    """The columns that mean something in this run. Unshaped, a simulated one takes no time."""
    series = run.tables.get("series", {})
    if len(series.get("round", ())) < 2:
        return []
    if "contacts" in run.summary["network"]:
        return ["time_s"]
    return ["round", "time_s"] if series["time_s"][-1] else ["round"]


def _marks(run: RunRecord, axis: str) -> list[Mark]:
    """The phases and the scripted faults that the run has reached."""
    summary, series = run.summary, run.tables["series"]
    phases = [
        # A crash is a moment. Any other fault lasts, to the end of the run if it has no end.
        Phase(
            each["kind"],
            each["in_rounds"],
            each["at"],
            None if each["kind"] == "crash" else each["until"] or np.inf,
        )
        for each in section(summary, "faults").get("script", ())
    ]
    marks = []
    for label, in_rounds, start, end in *phases, *presentation(summary).phases(summary):
        along = series["round" if in_rounds else "time_s"]
        if start < along[-1] and end != 0:
            first, last = np.interp([start, end or 0], along, series[axis]).tolist()
            marks.append(Mark(label, first, None if end is None else last))
    return marks
