"""The `protocol` section for a protocol of the user's own."""

from pydantic import Field, JsonValue, field_validator

from emulator.scenario.averaging import Agreement
from emulator.scenario.units import PositiveDuration


class Custom(Agreement):
    """A `RoundProtocol` or an `EventProtocol` that the user wrote."""

    kind: str
    """Its class, as `module:Name`. The module lies beside the scenario, or is installed."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments of that class."""
    period: PositiveDuration | None = None
    """For an event protocol, the time that counts as one round. Left out: 100ms."""

    @field_validator("kind")
    @classmethod
    def _names_a_class(cls, kind: str) -> str:
        module, _, name = kind.partition(":")
        if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), name])):
            raise ValueError(f"write mine:Gossip for the class Gossip in mine.py, not {kind!r}")
        return kind
