"""The `runtime` section: where the nodes run."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from emulator.scenario.base import InputPath, Section, as_list
from emulator.scenario.units import Duration

_PATIENCE = 120.0


def _actor_count(given: object) -> object:
    if given in ("auto", "per-node") or (type(given) is int and given >= 1):
        return given
    raise ValueError(f"use auto, per-node or a whole number from 1, not {given!r}")


class Runtime(Section):
    """Where the nodes run. Only `device_data` changes the values or the rounds."""

    backend: Literal["ray", "processes", "testbed", "sim"] = "ray"
    """Ray actors, forked processes on this machine, or real devices, which all talk gRPC; or else
    one process in virtual time."""
    address: str | None = None
    """The head of a running Ray cluster, as HOST:PORT, or `auto` in a Ray job. Left out: a Ray of
    the run's own, on this machine."""
    inventory: InputPath | None = None
    """The file that lists a testbed's devices."""
    device_data: bool = False
    """Whether devices with `data` in the inventory learn from that file, in place of a shard."""
    actors: Annotated[Literal["auto", "per-node"] | int, BeforeValidator(_actor_count)] = "auto"
    """How many Ray actors or processes share the nodes. `auto` is one a node up to 8 nodes a CPU,
    and beyond that one a CPU and at least two."""
    speed: float = Field(default=1, gt=0)
    """The most emulated seconds that pass in a real second."""
    on_failure: Literal["recover", "stop"] = "recover"
    """Whether a run that loses a host goes on from its last checkpoint, or fails at once."""
    patience: Duration | None = None
    """How long a testbed waits for a device that has dropped out, before its nodes count as
    crashed. Left out: 2 minutes."""
    exclude: Annotated[list[str], BeforeValidator(as_list)] = Field(default=[])
    """Devices of the inventory that the run does without."""

    @property
    def waits(self) -> float:
        return _PATIENCE if self.patience is None else self.patience

    @field_validator("address")
    @classmethod
    def _head_or_auto(cls, address: str | None) -> str | None:
        if address and not re.fullmatch(r"auto|([\w.-]+|\[[\w:.]+\]):\d{1,5}", address):
            raise ValueError(f"use auto, or the head's HOST:PORT like 10.0.0.1:6379, not {address}")
        return address

    @model_validator(mode="after")
    def _keys_suit_the_backend(self) -> Self:
        """Refuse keys of other back ends. `sim` ignores most, so that one --set switches to it."""
        if self.backend == "testbed" and not self.inventory:
            raise ValueError("the testbed back end needs inventory, the file of its devices")
        if self.backend == "testbed" and (self.address or self.actors != "auto"):
            raise ValueError("address and actors are for Ray; a testbed has one host a device")
        if self.backend == "processes" and self.address:
            raise ValueError("address is for Ray; processes run on this machine alone")
        if self.backend in ("ray", "processes") and self.inventory:
            raise ValueError("inventory needs backend: testbed")
        if self.backend in ("ray", "processes") and (self.exclude or self.patience is not None):
            raise ValueError("patience and exclude need backend: testbed")
        if self.on_failure == "stop" and self.patience is not None:
            raise ValueError("patience has no effect with on_failure: stop")
        if self.backend != "testbed" and self.device_data:
            raise ValueError("device_data needs backend: testbed")
        return self
