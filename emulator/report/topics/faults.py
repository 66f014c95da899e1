"""Scripted faults."""

from collections import Counter
from collections.abc import Iterator

from emulator.report.topics import Summary, Topics
from emulator.report.wording import counted, rounds_and_time


def _faults(faults: Summary) -> Iterator[str]:
    for kind, count in Counter[str](faults["kinds"]).items():
        yield kind if count == 1 else f"{kind} ({count} times)"
    if "survivors" in faults:
        yield counted(faults["survivors"], "survivor")
    if faults.get("value_shift") is not None:
        yield f"whose value moved by {faults['value_shift']:.3g}"


def _without(without: Summary) -> Iterator[str]:
    if without.get("rounds") is not None:
        yield f"{rounds_and_time(without['rounds'], without.get('time_s'))} predicted"


TOPICS: Topics = {"faults": ("Faults", _faults), "without_faults": ("Without them", _without)}
