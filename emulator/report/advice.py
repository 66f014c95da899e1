"""Advice on the terminal."""

from collections.abc import Iterator

from rich import box
from rich.table import Table

from emulator.report.facts import setup
from emulator.report.terminal import plain_console, print_trimmed
from emulator.report.topics import Summary
from emulator.report.wording import counted, duration, number, printable, size


def print_advice(summary: Summary) -> None:
    console, advice = plain_console(), summary["advice"]
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold")
    notes = (("Note", note) for note in summary["notes"])
    for topic, line in (*setup(summary), *notes, ("", ""), *_findings(summary)):
        lines.add_row(topic, printable(line))
    print_trimmed(console, lines)
    if advice["protocols"]:
        print_trimmed(console, _ranking(advice["protocols"]))
    if written := advice.get("written"):
        changes = "; ".join(written["changes"]) or "no change"
        console.print(f"Wrote {printable(written['path'])} ({changes})", soft_wrap=True)
    elif "written" in advice:
        console.print("No scenario meets the deadline, so none was written.")


def _findings(summary: Summary) -> Iterator[tuple[str, str]]:
    advice, now = summary["advice"], summary["predicted"]
    yield "Now", _cost(now) + _cause(summary)
    if links := advice["links"]:
        first, last = (number(links["lambda2"][end]) for end in (0, -1))
        pairs = ", ".join(f"{one} to {other}" for one, other in links["pairs"])
        yield "New links", f"{_cost(links)}, as lambda2 goes from {first} to {last}: {pairs}"
    if deadline := advice.get("deadline"):
        yield "Deadline", f"{_amount(deadline['amount'], deadline['unit'])}, in 95% of runs or more"
        for answer in filter(None, (deadline, deadline.get("faster"))):
            yield "", f"{answer['protocol']}: {_verdict(answer, deadline['unit'])}"


def _cost(figures: Summary) -> str:
    rounds = counted(figures["rounds"], "round")
    return f"{rounds} in {duration(figures['time_s'])}" if figures["time_s"] else rounds


def _cause(summary: Summary) -> str:
    cause, plateau = (
        summary["advice"]["limited_by"],
        summary.get("ensemble", {}).get("plateau_rounds"),
    )
    if cause == "communities":
        alone = f", which alone would need {counted(round(plateau), 'round')}" if plateau else ""
        return f", limited by the few links between the communities{alone}"
    return f", limited by {cause}" if cause else ""


def _verdict(answer: Summary, unit: str) -> str:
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
    return duration(amount) if unit == "s" else counted(round(amount), "round")


def _ranking(options: list[Summary]) -> Table:
    timed = any(option["time_s"] for option in options)
    table = Table("protocol", "agrees on the", box=box.SIMPLE_HEAD)
    for heading in ("rounds", *["time"] * timed, "traffic"):
        table.add_column(heading, justify="right")
    for option in options:
        name = option["name"] + " (now)" * option["current"]
        time = [duration(option["time_s"]) if option["time_s"] else ""] * timed
        table.add_row(name, option["limit"], f"{option['rounds']:,}", *time, size(option["bytes"]))
    return table
