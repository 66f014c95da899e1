"""The pages of one run and of several, and a run in a notebook."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from emulator.coordinator.folder import SCENARIO
from emulator.coordinator.result import Result
from emulator.errors import InputError
from emulator.report.answer import answer, standing
from emulator.report.facts import QUANTITIES, comparison, setup
from emulator.report.page.rendering import render
from emulator.report.views.catalogue import Views, views_of, views_together
from emulator.report.views.chart import Chart
from emulator.report.views.hosts import pace, traffic_figures
from emulator.report.wording import counted
from emulator.scenario.loading import read_yaml

_MOST_SHOWN_CHARACTERS = 20_000
_LONGEST_SETTING = 80


def run_page(result: Result, name: str, live: bool = False) -> str:
    summary, views = result.summary, views_of(result)
    return render(
        "run.html",
        live=live,
        name=name,
        summary=summary,
        views=_without_lone_bars(views),
        setup=[line for line in setup(summary) if line[0] != "Traffic"],
        traffic=traffic_figures(summary),
        pace=pace(summary),
        scenario=_stored_scenario(result.folder),
        **_headline(result, live),
    )


def notebook_view(result: Result) -> str:
    """The sentence, the table and the main figure."""
    views = _without_lone_bars(views_of(result, network=False))
    return render("notebook.html", chart=next(iter(views), None), **_headline(result))


def comparison_page(results: Mapping[str, Result]) -> str:
    runs = [{"name": name, **_headline(result)} for name, result in results.items()]
    return render(
        "comparison.html",
        name=", ".join(results),
        answer=_fastest(results),
        runs=runs,
        quantities=_side_by_side(results),
        differences=_differences(results),
        views=views_together(results),
    )


def _stored_scenario(folder: Path | None) -> str:
    if not folder or not (path := folder / SCENARIO).exists():
        return ""
    text = path.read_text(encoding="utf-8", errors="replace")
    rest = f"\n# … continued in {SCENARIO}" * (len(text) > _MOST_SHOWN_CHARACTERS)
    return text[:_MOST_SHOWN_CHARACTERS] + rest


def _headline(result: Result, live: bool = False) -> dict[str, Any]:
    summary = result.summary
    status = standing(summary, live)
    return {
        "answer": answer(summary, live),
        "status": status,
        "reason": None if status == "running" else summary.get("reason"),
        "rows": comparison(summary),
    }


def _without_lone_bars(views: Views) -> Views:
    sections = {
        heading: [view for view in found if not (isinstance(view, Chart) and len(view.bars) == 1)]
        for heading, found in views.sections.items()
    }
    return replace(views, sections=sections)


def _fastest(results: Mapping[str, Result]) -> str:
    """The best and the worst run, by the first quantity that tells them apart."""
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


def _side_by_side(results: Mapping[str, Result]) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each quantity, with every run's measured and predicted value."""
    rows = []
    for key, (quantity, write) in QUANTITIES.items():
        values = [
            [each.summary.get(section, {}).get(key) for section in ("measured", "predicted")]
            for each in results.values()
        ]
        if any(measured is not None for measured, _ in values):
            cells = [["" if value is None else write(value) for value in pair] for pair in values]
            rows.append((quantity, [(measured, predicted) for measured, predicted in cells]))
    return rows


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
