"""The `protocol` section for a protocol of the user's own."""

from emulator.scenario.averaging import Agreement


class Custom(Agreement):
    """A `RoundProtocol` or an `EventProtocol` that the user wrote."""

    kind: str
    """Its class, as `module:Name`."""
