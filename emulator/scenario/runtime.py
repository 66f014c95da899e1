"""The `runtime` section: where the nodes run."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from emulator.scenario.base import Section


def _actor_count(given: object) -> object:
    if given in ("auto", "per-node") or (type(given) is int and given >= 1):
        return given
    raise ValueError(f"use auto, per-node or a whole number from 1, not {given!r}")


class Runtime(Section):
    """Where the nodes run. None of this changes the values or the rounds."""

    backend: Literal["ray", "sim"] = "ray"
    """Real processes that talk gRPC, or one process in virtual time."""
    actors: Annotated[Literal["auto", "per-node"] | int, BeforeValidator(_actor_count)] = "auto"
    """How many Ray actors share the nodes. `auto` is one a node up to 8 nodes a CPU, and beyond
    that one a CPU and at least two."""
    speed: float = Field(default=1, gt=0)
    """The most emulated seconds that pass in a real second."""
