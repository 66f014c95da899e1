"""The `faults` section: what goes wrong in the experiment, and when."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema, model_validator

from emulator.scenario.base import Section
from emulator.scenario.selection import Names, SomeNodes
from emulator.scenario.units import DURATION, Bandwidth, Duration, Share


@dataclass(frozen=True)
class Time:
    """An amount of emulated seconds, or of rounds."""

    amount: float
    in_rounds: bool = False

    @classmethod
    def parse(cls, given: object) -> Self:
        if counted := re.fullmatch(r"\s*(\d{1,12})\s*rounds?\s*", str(given), re.IGNORECASE):
            return cls(float(counted[1]), in_rounds=True)
        try:
            return cls(DURATION.parse(given))
        except ValueError as error:
            raise ValueError(f"{error}, or count rounds, like 20 rounds") from None

    def write(self) -> str:
        return f"{self.amount:.0f} rounds" if self.in_rounds else DURATION.write(self.amount)


When = Annotated[
    Time,
    PlainValidator(Time.parse),
    PlainSerializer(Time.write),
    WithJsonSchema({"type": "string", "examples": ["2s", "20 rounds"]}),
]
Edges = Annotated[list[tuple[int | str, int | str]], Field(min_length=1)]


class _Fault(Section):
    at: When = Time(0)
    """The time, or the number of rounds, after which the fault begins."""

    @property
    def times(self) -> list[Time]:
        """The times that the fault states, apart from zeros, which have no unit."""
        return [each for each in vars(self).values() if isinstance(each, Time) and each.amount]


class _Passing(_Fault):
    until: When | None = None
    """When it ends. Left out: never."""

    @model_validator(mode="after")
    def _times_fit(self) -> Self:
        if len({time.in_rounds for time in self.times}) > 1:
            raise ValueError("give all times of one fault in seconds, or all in rounds")
        if self.until and self.until.amount <= self.at.amount:
            raise ValueError("until must be later than at")
        return self


class Crash(SomeNodes, _Fault):
    """Nodes fall silent for good, and what they hold is lost."""

    kind: Literal["crash"] = "crash"


class Leave(SomeNodes, _Passing):
    """Nodes go out of reach, and return with what they hold."""

    kind: Literal["leave"] = "leave"
    until: When
    """When they return."""


class Churn(_Passing):
    """Every node's time is cut into sessions, and it is away for a random share of them."""

    kind: Literal["churn"] = "churn"
    away: Annotated[Share, Field(gt=0, le=0.9)]
    """The chance that a node misses a session."""
    session: When
    """The length of a session."""

    @model_validator(mode="after")
    def _sessions_last(self) -> Self:
        if not self.session.amount:
            raise ValueError("session must be longer than 0")
        return self


class LinkFailure(_Passing):
    """Edges carry nothing, in either direction."""

    kind: Literal["link"] = "link"
    edges: Edges
    """Pairs of ids."""


class Split(_Passing):
    """The network falls into parts that cannot reach each other."""

    kind: Literal["split"] = "split"
    nodes: Names | None = None
    """The ids on one side. Left out: each community is a part."""


class SpeedChange(_Passing):
    """Links have another latency or bandwidth."""

    kind: Literal["speed"] = "speed"
    edges: Literal["all", "between"] | Edges = "all"
    """All, those `between` communities, or pairs of ids."""
    latency: Duration | None = None
    """The new latency. Jitter is held to at most this."""
    bandwidth: Bandwidth | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.latency is None and self.bandwidth is None:
            raise ValueError("give the new latency or bandwidth")
        return self


class Byzantine(SomeNodes, _Passing):
    """Nodes try to spoil the training. Scores count only the honest ones."""

    kind: Literal["byzantine"] = "byzantine"
    attack: Literal["sign-flip", "little-is-enough", "label-flip"] = "sign-flip"
    """They send their negated weights; or the honest mean less `z` standard deviations; or they
    train on reversed class labels."""
    z: float | None = Field(default=None, gt=0)
    """The standard deviations of `little-is-enough`. Left out: 1.5."""

    @model_validator(mode="after")
    def _keys_suit_the_attack(self) -> Self:
        if self.z and self.attack != "little-is-enough":
            raise ValueError(f"z has no effect on {self.attack}; remove it")
        if self.times and self.attack == "label-flip":
            raise ValueError("labels are flipped for the whole run; remove at and until")
        return self


Fault = Annotated[
    Crash | Leave | Churn | LinkFailure | Split | SpeedChange | Byzantine,
    Field(discriminator="kind"),
]
