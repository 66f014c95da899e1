"""The keys that select nodes, by id or as a random fraction."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from emulator.scenario.base import Section
from emulator.scenario.units import Share

Names = Annotated[list[int | str], Field(min_length=1)]


class SomeNodes(Section):
    nodes: Names | None = None
    """The ids of the nodes."""
    fraction: Share | None = None
    """In place of `nodes`: a share of all nodes, drawn at random."""

    @model_validator(mode="after")
    def _chosen_one_way(self) -> Self:
        if (self.nodes is None) == (self.fraction is None):
            raise ValueError("give either nodes, a list of ids, or fraction, such as 10%")
        return self
