"""The page that compares runs."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from emulator.errors import InputError
from emulator.methods.base import presentation_of
from emulator.report.answer import answer, standing
from emulator.report.facts import Row, outcome
from emulator.report.page.rendering import render
from emulator.report.target import soonest
from emulator.report.views.catalogue import views_together
from emulator.results.folder import SCENARIO
from emulator.results.quantities import Quantity
from emulator.results.record import RunRecord
from emulator.results.wording import counted
from emulator.scenario.yaml_files import read_yaml

_LONGEST_SETTING = 80
_RACES = {"time_s": "agreed soonest", "rounds": "agreed in the fewest rounds"}


def comparison_page(results: Mapping[str, RunRecord]) -> str:
    runs = [
        {"name": name, "status": standing(each.summary), "answer": answer(each.summary)}
        for name, each in results.items()
    ]
    return render(
        "comparison.html",
        name=", ".join(results),
        answer=_headline(results),
        runs=runs,
        quantities=_side_by_side(results),
        differences=_differences(results),
        views=views_together(results),
    )


def _quantities(results: Mapping[str, RunRecord]) -> Sequence[Quantity]:
    summaries = [each.summary for each in results.values()]
    kinds = [each["protocol"]["kind"] for each in summaries]
    return presentation_of(kinds, [each["task"] for each in summaries]).quantities


def _headline(results: Mapping[str, RunRecord]) -> str:
    ended = {name: run.measured for name, run in results.items() if not run.summary.get("reason")}
    return soonest(
        ended, "run" if len(ended) == len(results) else "finished run"
    ) or _best_and_worst(results)


def _best_and_worst(results: Mapping[str, RunRecord]) -> str:
    """By the first quantity that tells the runs apart, with seconds before rounds."""
    ended = {name: each for name, each in results.items() if not each.summary.get("reason")}
    # Runs that were stopped at a set round, or asked for closer agreement, are in no race.
    goals = {(each.status, each.summary["protocol"].get("epsilon")) for each in ended.values()}
    raced = len(goals) == 1 and goals.pop()[0] == "converged"
    for key, label, write, best, _ in sorted(_quantities(results), key=lambda q: q.key == "rounds"):
        values = {name: value for name, each in ended.items() if (value := each.measured.get(key))}
        if not best or len(values) < len(ended) or (key in _RACES and not raced):
            continue
        if len(set(map(write, values.values()))) > 1:
            first = best(values, key=values.__getitem__)
            last = (min if best is max else max)(values, key=values.__getitem__)
            deed = _RACES.get(key, f"has the {'highest' if best is max else 'lowest'} {label}")
            against = f"{write(values[first])}, against {write(values[last])} for {last}"
            return f"Of {counted(len(results), 'run')}, {first} {deed}: {against}."
    return f"{counted(len(results), 'run')} side by side."


def _side_by_side(results: Mapping[str, RunRecord]) -> list[tuple[str, list[Row | None]]]:
    """Each quantity that some run measured, with every run's row."""
    tables = [{row.key: row for row in outcome(each.summary)} for each in results.values()]
    names = {row.key: row.quantity for table in tables for row in table.values() if row.measured}
    keys = (each.key for each in _quantities(results) if each.key in names)
    return [(names[key], [each.get(key) for each in tables]) for key in keys]


def _differences(results: Mapping[str, RunRecord]) -> list[tuple[str, list[str]]]:
    """The keys of the scenarios that are not the same in all."""
    settings = [_settings(result) for result in results.values()]
    keys = sorted({key for each in settings for key in each})
    rows = ((key, [each.get(key, "") for each in settings]) for key in keys)
    return [(key, _abridged(row)) for key, row in rows if len(set(row)) > 1]


def _abridged(values: list[str]) -> list[str]:
    """Long values are shown from shortly before where each parts from the one most like it."""
    cells = []
    for value in values:
        shared = max(_shared_start(value, other) for other in {*values} - {value})
        start = max(min(shared - 20, len(value) - _LONGEST_SETTING), 0)
        end = start + _LONGEST_SETTING
        cells.append("…" * bool(start) + value[start:end] + "…" * (end < len(value)))
    return cells


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def _settings(result: RunRecord) -> dict[str, str]:
    """The scenario's keys, and fingerprints of the network and of the input files."""
    try:
        sections = read_yaml(result.folder / SCENARIO) if result.folder else {}
    except InputError:
        sections = {}
    inputs = sections.pop("inputs", {}).items()
    found = {f"content of {Path(path).name}": digest[:12] for path, digest in inputs}
    if graph := result.graph:
        size = f"{counted(graph.nodes, 'node')}, {counted(graph.edges, 'edge')}"
        found["network as stored"] = f"{size}, {zlib.crc32(graph.link_keys.tobytes()):08x}"
    return _dotted(sections) | found


def _dotted(value: Any, key: str = "") -> dict[str, str]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {key[1:]: str(value).removesuffix(".0") if isinstance(value, float) else str(value)}
    return {k: v for name, item in value.items() for k, v in _dotted(item, f"{key}.{name}").items()}
