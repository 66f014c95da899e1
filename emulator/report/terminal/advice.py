"""What `advise` prints."""

from collections.abc import Iterator
from typing import Any

from emulator.methods import block_models
from emulator.report.answer import causes
from emulator.report.terminal.console import print_line, print_table, print_topics
from emulator.report.terminal.summary import setup_and_notes
from emulator.results.summary import Values
from emulator.results.wording import (
    counted,
    duration,
    joules,
    number,
    rounds_and_time,
    share,
    size,
    whole,
)


def print_advice(summary: Any) -> None:
    """The advice, and then the set-up. A method's own advice is all topics."""
    advice, topics = summary.get("advice", {}), []
    if "candidates" in advice:
        _print_candidates(advice["candidates"], advice["target"])
    elif advice:
        print_topics(_findings(summary))
        topics = [*block_models.TOPICS]
    if advice.get("protocols"):
        _print_ranking(advice["protocols"])
    print_topics(setup_and_notes(summary, *topics))
    if written := advice.get("written"):
        print_line(f"Wrote {written['path']} ({'; '.join(written['changes']) or 'no change'})")
    elif "written" in advice:
        print_line("No scenario meets the deadline, so none was written.")


def _findings(summary: Any) -> Iterator[tuple[str, str]]:
    advice, now = summary["advice"], summary["predicted"]
    if now["rounds"] is not None:
        yield "Now", rounds_and_time(now["rounds"], now["time_s"]) + _cause(summary)
    if links := advice["links"]:
        first, last = (number(links["lambda2"][end]) for end in (0, -1))
        pairs = ", ".join(f"{one} to {other}" for one, other in links["pairs"])
        cost = (
            f"{rounds_and_time(links['rounds'], links['time_s'])}, as " if links["rounds"] else ""
        )
        yield "New links", f"{cost}lambda2 goes from {first} to {last}: {pairs}"
    for heading, key in ("Range", "ranges"), ("Fewer links", "subsets"):
        if layouts := advice.get(key):
            yield heading, "; ".join(_best_layouts(layouts, now))
    if deadline := advice.get("deadline"):
        yield "Deadline", f"{_amount(deadline['amount'], deadline['unit'])}, in 95% of runs or more"
        for answer in filter(None, (deadline, deadline.get("faster"))):
            yield "", f"{answer['protocol']}: {_verdict(answer, deadline['unit'])}"


def _best_layouts(layouts: list[Values], now: Values) -> Iterator[str]:
    for key, aim, write in ("time_s", "soonest", duration), ("energy_j", "least energy", joules):
        if not now.get(key):
            continue
        best = min(layouts, key=lambda layout: layout[key])
        edges = counted(best["edges"], "edge")
        where = f"at {best['range_m']:g} m ({edges})" if "range_m" in best else f"with {edges}"
        yield f"{aim} {where}, {write(best[key])}" if best[key] < now[key] else f"{aim} as it is"


def _cause(summary: Any) -> str:
    if not (named := causes(summary["predicted"])):
        return ""
    apart = "communities" in summary["predicted"]["gains"]
    plateau = apart and summary["ensemble"]["plateau_rounds"]
    within = f"; within the communities, {counted(plateau, 'round')} would do" if plateau else ""
    return f", limited by {named}{within}"


def _verdict(answer: Values, unit: str) -> str:
    expected = "for ever" if answer["expected"] is None else _amount(answer["expected"], unit)
    if "p_out" not in answer:
        links = counted(answer["new_links"], "new link")
        if answer["feasible"]:
            return "met already" if answer["met"] else f"met with {links}"
        return f"out of reach; with {links} it takes {expected}"
    if answer["met"]:
        return "met already" + (f", from p_out {answer['p_out']:g} up" if answer["p_out"] else "")
    if answer["feasible"]:
        return f"met from p_out {answer['p_out']:g} up"
    return f"no p_out can meet it; the best takes {expected}"


def _amount(amount: float, unit: str) -> str:
    return duration(amount) if unit == "s" else counted(amount, "round")


def _print_ranking(options: list[Values]) -> None:
    timed = any(option["time_s"] for option in options)
    metered = all(option["energy_j"] for option in options)
    rows = (
        (
            option["name"] + " (now)" * option["current"],
            option["limit"],
            whole(option["rounds"]),
            *[duration(option["time_s"]) if option["time_s"] else ""] * timed,
            size(option["bytes"]),
            *[joules(option["energy_j"] or 0)] * metered,
        )
        for option in options
    )
    costs = *["time"] * timed, "traffic", *["energy"] * metered
    print_table(("protocol", "agrees on the", "rounds", *costs), rows, 2)


def _print_candidates(candidates: list[Values], target: float) -> None:
    """Each network at its best, and the scenario as it is."""
    best = {each["network"]: each for each in reversed(candidates)}
    rows = (
        (
            each["network"] + " (now)" * each["current"],
            *(str(each[key]) for key in ("local_steps", "mixing")),
            f"{each['drift']:.2f}",
            f"{each['accuracy']:.3f}",
            *(
                (whole(each["steps_to_target"]), duration(each["time_to_target_s"]))
                if each["time_to_target_s"]
                else ("", "not reached")
            ),
            duration(each["tried_time_s"]) if each.get("tried_time_s") else "",
        )
        for each in candidates
        if each["current"] or each is best[each["network"]]
    )
    goal = f"to {share(target)}"
    headings = "network", "local steps", "mixing", "drift", "last accuracy", f"steps {goal}"
    print_table((*headings, "forecast time", "when tried"), rows, 1)
