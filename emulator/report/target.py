"""Which of several runs, or of a sweep's points, reached the target accuracy soonest."""

from collections.abc import Mapping

from emulator.results.summary import Values
from emulator.results.wording import counted, duration, share

_MOST_NAMED = 3


def soonest(measured: Mapping[str, Values], kind: str, always: str = "") -> str:
    """One or two sentences, or none unless several `measured` share one target.

    `kind` is what they are called, and `always` qualifies reaching it, as "in every run" does.
    """
    targets = {each.get("target_accuracy") for each in measured.values()}
    if len(measured) < 2 or len(targets) > 1 or not (target := targets.pop()):
        return ""
    opening = f"Of {counted(len(measured), kind)},"
    goal = f"reached the target of {share(target)}"
    reached = {
        name: each for name, each in measured.items() if each.get("rounds_to_target") is not None
    }
    if not reached:
        return f"{opening} none {goal}{always}."
    timed = all(each.get("time_s") for each in reached.values())
    key = "time_to_target_s" if timed else "rounds_to_target"
    costs = {
        name: duration(each[key]) if timed else counted(each[key], "round")
        for name, each in sorted(reached.items(), key=lambda item: item[1][key])
    }
    names = list(costs)
    best, worst = costs[names[0]], costs[names[-1]]
    first = _listed([name for name in names if costs[name] == best], kind)
    if best != worst:
        result = f"{first} {goal} soonest: {best}, against {worst} for {names[-1]}"
    elif len(reached) < len(measured):
        return f"{opening} only {first} {goal}{always}, after {best}."
    else:
        result = f"each {goal} after {best}"
    missed = _listed([name for name in measured if name not in reached], kind)
    return f"{opening} {result}." + f" It was not reached{always} by {missed}." * bool(missed)


def _listed(names: list[str], kind: str) -> str:
    return " and ".join(names) if len(names) <= _MOST_NAMED else counted(len(names), kind)
