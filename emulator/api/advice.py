"""Asking what would make a scenario faster."""

from pathlib import Path
from typing import Any

from emulator.api.runs import ScenarioLike, as_scenario
from emulator.coordinator.advice.adviser import advise_averaging
from emulator.coordinator.advice.deadline import Deadline
from emulator.coordinator.summary import FORMAT, plain
from emulator.errors import InputError
from emulator.scenario.floating import FloatingGossip


def advise(
    scenario: ScenarioLike,
    *,
    deadline: int | str | None = None,
    links: int | None = None,
    write: str | Path | None = None,
) -> dict[str, Any]:
    """The prediction, and under `advice` the ranked protocols and the best new `links`.

    A `deadline` is a number of rounds, or a duration such as "5s". The new file `write` gets the
    scenario that meets it; or, without one, the fastest protocol and the links asked for.
    """
    loaded = as_scenario(scenario)
    if isinstance(loaded.protocol, FloatingGossip):
        from emulator.coordinator.studies.contacts.advice import advise_floating

        if (deadline, links, write) != (None, None, None):
            raise InputError("advice on floating-gossip takes no deadline, links or file to write")
        return {"format": FORMAT, "seed": loaded.seed, "notes": []} | plain(advise_floating(loaded))
    due = None if deadline is None else Deadline.of(deadline)
    return advise_averaging(loaded, due, links, None if write is None else Path(write))
