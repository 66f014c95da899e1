"""The sentences that the report of a run or a prediction opens with."""

from collections.abc import Iterator

from emulator.report.facts import presentation
from emulator.results.quantities import ROUNDING
from emulator.results.summary import Summary, Values, section
from emulator.results.wording import (
    counted,
    duration,
    joules,
    lifetime,
    number,
    rounded,
    rounds_and_time,
    share,
    size,
)

_CAUSES = {
    "communities": "the few links between communities",
    "compute": "compute time",
    "medium": "the shared medium",
    "packet_loss": "packet loss",
}
_WORTH_NAMING = 0.2


def answer(summary: Summary, live: bool = False) -> str:
    return " ".join(sentences(summary, live))


def sentences(summary: Summary, live: bool = False) -> list[str]:
    """What was measured, what was predicted, what it cost, and what limited the run."""
    found = _of_run(summary, live) if "measured" in summary else _of_prediction(summary)
    return [f"{sentence}." for sentence in found]


def _of_run(summary: Summary, live: bool) -> Iterator[str]:
    measured, expected = summary["measured"], _expected(summary)
    yield _ending(summary, live) + (f"; theory predicts {expected}" if expected else "")
    yield from _target(measured)
    yield from presentation(summary).remarks(summary)
    yield from _energy(measured, "used")
    if measured["rounds"] and (named := causes(summary["predicted"])):
        yield f"The pace {'is' if live else 'was'} set by {named}"
    recoveries = summary.get("runtime", {}).get("recoveries", ())
    if lost := sum(len(each.get("crashed", ())) for each in recoveries):
        yield f"A device stayed away, so the run counts {counted(lost, 'node')} as crashed"


def _of_prediction(summary: Summary) -> Iterator[str]:
    if "predicted" not in summary:
        return
    found = _prediction(summary)
    yield f"Theory predicts that {found}" if found else "Theory predicts no outcome here"
    yield from presentation(summary).remarks(summary | {"measured": {}})
    yield from _energy(summary["predicted"], "use")
    if named := causes(summary["predicted"]):
        yield f"The pace is set by {named}"


def _prediction(summary: Summary) -> str:
    predicted = {key: value for key, value in summary["predicted"].items() if value is not None}
    if "availability" in predicted:
        return (
            f"a model is available to {share(predicted['availability'])} of its subscribers in the"
            f" zone, and a node holds {number(predicted['stored'], 3)} observations"
        )
    extent = _extent(summary, "predicted") or _without_faults(summary)
    if not extent or summary["task"] == "availability":
        return ""
    count = summary["network"]["nodes"]
    nodes, s = counted(count, "node"), "s" * (count == 1)
    if "clients" in summary["protocol"]:
        nodes = counted(count - 1, "client")
    if "accuracy" in predicted:
        seconds = predicted.get("time_to_target_s")
        target = f", and the target takes {duration(seconds)}" if seconds else ""
        return f"{nodes} reach {share(predicted['accuracy'])} accuracy in {extent}{target}"
    if summary["task"] == "training":
        return f"training {nodes} takes {extent}"
    if (error := predicted.get("tracking_error", predicted.get("error"))) is not None:
        left = f"an error of {number(error, 3)}" if error > ROUNDING else "no error but rounding"
        return f"{nodes} run{s} {extent}, with {left}"
    agreeing = summary["task"] == "agreement" and summary["protocol"].get("rounds") is None
    return f"{nodes} agree{s} after {extent}" if agreeing else f"{nodes} run{s} {extent}"


def _target(measured: Values) -> Iterator[str]:
    if not (target := measured.get("target_accuracy")):
        return
    if (rounds := measured["rounds_to_target"]) is None:
        yield f"The target of {share(target)} was not reached"
    else:
        extent = rounds_and_time(rounds, measured["time_to_target_s"])
        traffic = size(measured["bytes_to_target"])
        yield f"The target of {share(target)} took {extent}, with {traffic} sent"


def _energy(values: Values, verb: str) -> Iterator[str]:
    if energy := values.get("energy_j"):
        life = values.get("battery_life_s")
        battery = life and (
            f", and the first battery lasts {lifetime(life)} without a pause, or"
            f" {rounded(life / values['time_s'], 3):,.10g} such runs"
        )
        yield f"The radios {verb} {joules(energy)}{battery or ''}"


def causes(predicted: Values) -> str:
    """What limits a run, with the share of its time that each cause costs."""
    if not (first := predicted.get("limited_by")):
        return ""
    gains = predicted.get("gains", {}).items()
    others = [
        f" and by {_CAUSES.get(cause, cause)}" + (f" ({share(gain)})" if gain else "")
        for cause, gain in gains
        if cause != first and (gain is None or gain >= _WORTH_NAMING)
    ]
    most = others and f" (removing it would save {share(predicted['gains'][first])} of the time)"
    return f"{_CAUSES.get(first, first)}{most or ''}{''.join(others)}"


def standing(summary: Summary, live: bool = False) -> str:
    """The status, in which a run that nobody has ended is told from one that the user did."""
    if summary["status"] == "interrupted" and summary.get("reason"):
        return "running" if live else "unfinished"
    return summary["status"]


def _ending(summary: Summary, live: bool) -> str:
    status, count = standing(summary, live), summary["network"]["nodes"]
    nodes, extent = counted(count, "node"), _extent(summary, "measured")
    after = f"after {extent}" if extent else "before its first round"
    if status == "running":
        return f"The run of {nodes} {f'has reached {extent}' if extent else 'is starting'}"
    if status in ("failed", "interrupted", "unfinished"):
        verb = {"failed": "failed", "interrupted": "was interrupted", "unfinished": "breaks off"}
        return f"The run of {nodes} {verb[status]} {after}"
    if (survivors := section(summary, "faults").get("survivors", count)) < count:
        nodes = f"The {counted(survivors, 'survivor')} of {nodes}"
    if (remaining := summary["measured"].get("remaining", count)) < survivors:
        nodes = f"The {remaining:,} remaining of {counted(count, 'node')}"
    if status == "not-converged":
        return f"{nodes} had not agreed {after}"
    return presentation(summary).outcome(summary, nodes, extent)


def _expected(summary: Summary) -> str:
    if expectation := presentation(summary).expectation(summary):
        return expectation
    if summary["status"] == "completed":  # Its rounds were set, not predicted.
        timed = summary["predicted"].get("time_s") and "contacts" not in summary["network"]
        return duration(summary["predicted"]["time_s"]) if timed else ""
    return _extent(summary, "predicted") or _without_faults(summary)


def _without_faults(summary: Summary) -> str:
    extent = _extent(summary, "without_faults")
    return extent and f"{extent} without the faults"


def _extent(summary: Summary, name: str) -> str:
    """Over contacts, a round is only the interval at which the nodes are looked at."""
    rounds, seconds = (section(summary, name).get(key) for key in ("rounds", "time_s"))
    if seconds and (rounds is None or "contacts" in summary["network"]):
        return duration(seconds)
    return "" if rounds is None else rounds_and_time(rounds, seconds)
