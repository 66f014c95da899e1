"""The page that compares runs."""

from collections.abc import Mapping
from typing import Any

from emulator.coordinator.folder import SCENARIO
from emulator.coordinator.result import Result
from emulator.errors import InputError
from emulator.report.answer import answer, standing
from emulator.report.facts import QUANTITIES, Row, outcome
from emulator.report.page.rendering import render
from emulator.report.views.catalogue import views_together
from emulator.report.wording import counted
from emulator.scenario.loading import read_yaml

_LONGEST_SETTING = 80


def comparison_page(results: Mapping[str, Result]) -> str:
    runs = [
        {"name": name, "status": standing(each.summary), "answer": answer(each.summary)}
        for name, each in results.items()
    ]
    return render(
        "comparison.html",
        name=", ".join(results),
        answer=_best_and_worst(results),
        runs=runs,
        quantities=_side_by_side(results),
        differences=_differences(results),
        views=views_together(results),
    )


def _best_and_worst(results: Mapping[str, Result]) -> str:
    """By the first quantity that tells the runs apart."""
    ended = {name: each for name, each in results.items() if not each.summary.get("reason")}
    opening = f"Of {counted(len(results), 'run')}"
    # Runs that were asked for closer agreement than others are in no race with them.
    goals = {each.summary["protocol"].get("epsilon") for each in ended.values()}
    raced = ("converged",) if len(goals) == 1 else ()
    for key, best, deed, statuses in (
        ("accuracy", max, "has the highest accuracy", ("converged", "completed")),
        ("availability", max, "has the highest availability", ("completed",)),
        ("time_s", min, "agreed soonest", raced),
        ("rounds", min, "agreed in the fewest rounds", raced),
    ):
        values = {
            name: value
            for name, each in ended.items()
            if each.status in statuses and (value := each.measured.get(key))
        }
        write = QUANTITIES[key][1]
        if len(values) == len(ended) and len(set(map(write, values.values()))) > 1:
            first = best(values, key=values.__getitem__)
            last = (min if best is max else max)(values, key=values.__getitem__)
            against = f"{write(values[first])}, against {write(values[last])} for {last}"
            return f"{opening}, {first} {deed}: {against}."
    return f"{counted(len(results), 'run')} side by side."


def _side_by_side(results: Mapping[str, Result]) -> list[tuple[str, list[Row | None]]]:
    """Each quantity that some run measured, with every run's row."""
    tables = [{row.key: row for row in outcome(each.summary)} for each in results.values()]
    names = {row.key: row.quantity for table in tables for row in table.values() if row.measured}
    return [(names[key], [each.get(key) for each in tables]) for key in QUANTITIES if key in names]


def _differences(results: Mapping[str, Result]) -> list[tuple[str, list[str]]]:
    """The keys of the scenarios that are not the same in all."""
    settings = [_settings(result) for result in results.values()]
    keys = sorted({key for each in settings for key in each})
    rows = ((key, [each.get(key, "") for each in settings]) for key in keys)
    return [
        (key, [value[:_LONGEST_SETTING] + "…" * (len(value) > _LONGEST_SETTING) for value in row])
        for key, row in rows
        if len(set(row)) > 1
    ]


def _settings(result: Result) -> dict[str, str]:
    try:
        return _dotted(read_yaml(result.folder / SCENARIO)) if result.folder else {}
    except InputError:
        return {}


def _dotted(value: Any, key: str = "") -> dict[str, str]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {key[1:]: str(value)}
    return {k: v for name, item in value.items() for k, v in _dotted(item, f"{key}.{name}").items()}
