"""The energy that radios use: their time in each state, times its power."""

from typing import NamedTuple, Self

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.medium import Medium
from emulator.scenario.energy import Energy
from emulator.scenario.presets import RADIOS


class States(NamedTuple):
    """A value for each state of a radio: one number, or an array with one for each node."""

    transmit: Floats | float
    receive: Floats | float
    idle: Floats | float

    @classmethod
    def powers(
        cls, stated: Energy | None, preset: str | None, medium: Medium | None
    ) -> Self | None:
        """The power of each state in watts, or None if energy is not counted."""
        known = RADIOS[preset].powers if preset in RADIOS else None
        if not (stated or (known and medium)):
            return None
        watts = stated.model_dump(exclude_none=True) if stated else {}
        usual = known._asdict() if known else {}
        if known and medium and medium.slotted:
            usual["idle"] = known.asleep
        if missing := [key for key in cls._fields if key not in usual | watts]:
            raise InputError(
                f"energy.{missing[0]}: is missing, and links.preset names no radio with known"
                " powers; state it, like 50mW"
            )
        return cls(*(getattr(stated, key) if key in watts else usual[key] for key in cls._fields))

    @classmethod
    def seconds(cls, radio: Floats, lasts: Floats, medium: Medium | None) -> Self:
        """The seconds in each state, from the run times in `lasts` and the busy times in `radio`.

        A radio that contends for a medium receives whatever it hears, unless it is sending.
        """
        transmit, receive = radio
        if medium and not medium.slotted:
            heard = _heard(transmit, medium) * lasts / (lasts.max() or 1)
            receive = np.clip(lasts - transmit, 0, heard)
        return cls(transmit, receive, np.maximum(lasts - transmit - receive, 0))

    def joules(self, powers: "States") -> Floats:
        return np.asarray(sum(map(np.multiply, self, powers)))


def _heard(transmit: Floats, medium: Medium) -> Floats:
    if len(medium.heard):
        return np.bincount(medium.hearers, transmit[medium.heard]) - transmit
    return np.asarray(transmit.sum() * (2 if medium.kind == "access-point" else 1) - transmit)
