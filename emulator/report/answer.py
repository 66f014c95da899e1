"""The sentence that a run's report opens with."""

from emulator.report.facts import ROUNDING
from emulator.report.topics import Summary
from emulator.report.wording import counted, duration, number, rounds_and_time, share

LIMITS = {
    "communities": "the few links between communities",
    "latency": "latency",
    "bandwidth": "bandwidth",
    "compute": "compute time",
}


def answer(summary: Summary, live: bool = False) -> str:
    """What was measured, what was predicted, and what limited the run."""
    predicted = summary.get("predicted", {})
    expected = _expected(summary)
    clauses = [_ending(summary, live), *([f"theory predicts {expected}"] if expected else [])]
    sentences = ["; ".join(clauses)]
    if summary["measured"]["rounds"] and (limit := LIMITS.get(predicted.get("limited_by"))):
        sentences.append(f"The pace {'is' if live else 'was'} set by {limit}")
    if "floating" in summary and (accuracy := summary["measured"].get("accuracy")):
        sentences.append(f"The models reached {share(accuracy)} accuracy")
    if (stability := summary.get("stability")) and not stability["stable"]:
        sentences.append("The scenario is unstable: nodes get more work than they can do")
    return ". ".join(sentences) + "."


def standing(summary: Summary, live: bool = False) -> str:
    """The status, in which a run that nobody has ended is told from one that the user did."""
    if summary["status"] == "interrupted" and summary.get("reason"):
        return "running" if live else "unfinished"
    return str(summary["status"])


def _ending(summary: Summary, live: bool) -> str:
    measured, status = summary["measured"], standing(summary, live)
    nodes, extent = counted(summary["network"]["nodes"], "node"), _extent(summary, "measured")
    after = f"after {extent}" if extent else "before its first round"
    if status == "running":
        return f"The run of {nodes} {f'has reached {extent}' if extent else 'is starting'}"
    if status in ("failed", "interrupted", "unfinished"):
        verb = {"failed": "failed", "interrupted": "was interrupted", "unfinished": "breaks off"}
        return f"The run of {nodes} {verb[status]} {after}"
    if status == "not-converged":
        return f"{nodes} had not agreed {after}"
    if "floating" in summary:
        return _afloat(measured)
    if measured.get("accuracy") is not None:
        central = summary.get("baselines", {}).get("centralized")
        against = f" (centralized: {share(central['accuracy'])})" if central else ""
        return f"{nodes} reached {share(measured['accuracy'])} accuracy{against} in {extent}"
    if status == "completed":
        return f"{nodes} ran {extent}, leaving an error of {number(measured['error'] or 0, 2)}"
    survivors = summary.get("faults", {}).get("survivors", summary["network"]["nodes"])
    if survivors < summary["network"]["nodes"]:
        nodes = f"The {counted(survivors, 'survivor')} of {nodes}"
    return f"{nodes} agreed {after}"


def _afloat(measured: Summary) -> str:
    if measured.get("availability") is None:
        return "No node was in the zone"
    return (
        f"A model was available to {share(measured['availability'])} of its subscribers in the"
        f" zone, and a node held {number(measured['stored'], 3)} observations"
    )


def _expected(summary: Summary) -> str:
    predicted = summary.get("predicted", {})
    if predicted.get("availability") is not None:
        available, stored = share(predicted["availability"]), number(predicted["stored"], 3)
        if summary["status"] == "completed":
            return f"{available} and {stored}"
        return f"{available} availability"
    if (error := predicted.get("error")) is not None:
        return f"an error of {number(error, 2)}" if error > ROUNDING else "none but rounding"
    if summary["status"] == "completed":  # Its rounds were set, not predicted.
        timed = predicted.get("time_s") and "contacts" not in summary["network"]
        return duration(predicted["time_s"]) if timed else ""
    if extent := _extent(summary, "predicted"):
        return extent
    without = _extent(summary, "without_faults")
    return without and f"{without} without the faults"


def _extent(summary: Summary, section: str) -> str:
    """Over contacts, a round is only the interval at which the nodes are looked at."""
    rounds, seconds = (summary.get(section, {}).get(key) for key in ("rounds", "time_s"))
    if seconds and (rounds is None or "contacts" in summary["network"]):
        return duration(seconds)
    return "" if rounds is None else rounds_and_time(rounds, seconds)
