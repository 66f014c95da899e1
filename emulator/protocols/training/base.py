"""What the synchronous training protocols have in common."""

import pkgutil
from collections.abc import Mapping
from typing import Any, TypeAlias

from emulator.arrays import Array
from emulator.protocols.rounds import Nodes, RoundProtocol

Part: TypeAlias = Mapping[str, Any] | None
"""A compressor or an aggregator, as its class's `name` and its `parameters`."""


class RoundTraining(RoundProtocol):
    """Synchronous training from common initial weights, which are updated in place."""

    mixes_in_place = True

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        assert nodes.model
        self.model = nodes.model
        self.weights: Array = nodes.data["initial"].copy()

    def estimates(self) -> Array:
        return self.weights


def build(part: Part) -> Any:
    return part and pkgutil.resolve_name(part["name"])(**part["parameters"])
