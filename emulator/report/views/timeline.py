"""The two x axes of a run, rounds and seconds, and what happened along them."""

import numpy as np

from emulator.coordinator.result import Result
from emulator.report.topics import Summary
from emulator.report.views.chart import Mark

AXIS_LABELS = {"round": "round", "time_s": "emulated time (s)"}
_MOST_FAULTS = 12


def axes_of(result: Result) -> list[str]:
    """The columns that mean something in this run. Unshaped, a simulated one takes no time."""
    series = result.tables.get("series", {})
    if len(series.get("round", ())) < 2:
        return []
    if "contacts" in result.summary["network"]:
        return ["time_s"]
    return ["round", "time_s"] if series["time_s"][-1] else ["round"]


def _until(fault: Summary) -> float | None:
    """A crash is a moment. Any other fault lasts, to the end of the run if it has none."""
    return None if fault["kind"] == "crash" else fault["until"] or np.inf


def marks(result: Result, axis: str) -> list[Mark]:
    """The phases and the scripted faults that the run has reached."""
    summary, series = result.summary, result.tables["series"]
    stated = [
        ("round" if fault["in_rounds"] else "time_s", fault["kind"], fault["at"], _until(fault))
        for fault in summary.get("faults", {}).get("script", [])[:_MOST_FAULTS]
    ]
    if "floating" in summary:
        stated.append(("time_s", "warm-up", 0, summary["floating"]["warmup_s"]))
    if learnt := summary["measured"].get("learning_rounds"):
        stated.append(("round", "settling", learnt, None))

    def place(unit: str, value: float | None) -> float | None:
        return None if value is None else float(np.interp(value, series[unit], series[axis]))

    return [
        Mark(label, place(unit, start) or 0, place(unit, end))
        for unit, label, start, end in stated
        if start < series[unit][-1] and end != 0
    ]
