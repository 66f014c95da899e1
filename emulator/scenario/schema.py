"""The scenario as a whole."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from emulator.errors import InputError
from emulator.scenario.averaging import Consensus, Pairwise, PushSum
from emulator.scenario.base import InputPath, Section
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.custom import Custom
from emulator.scenario.data import Data
from emulator.scenario.faults import Fault
from emulator.scenario.floating import FloatingGossip
from emulator.scenario.learning import Gadget, ModelAveraging
from emulator.scenario.links import Compute, Links
from emulator.scenario.messages import explain
from emulator.scenario.model import Model
from emulator.scenario.networks import StaticNetwork
from emulator.scenario.overrides import apply_overrides
from emulator.scenario.profile import with_profile
from emulator.scenario.runtime import Runtime


def _protocol_tag(given: Any) -> str | None:
    kind = given.get("kind") if isinstance(given, Mapping) else getattr(given, "kind", given)
    return "module:Class" if ":" in str(kind) else str(kind)


AnyNetwork = Annotated[StaticNetwork | ContactNetwork, Field(discriminator="kind")]
AnyProtocol = Annotated[
    Annotated[Consensus, Tag("consensus")]
    | Annotated[PushSum, Tag("push-sum")]
    | Annotated[Pairwise, Tag("pairwise")]
    | Annotated[Gadget, Tag("gadget")]
    | Annotated[ModelAveraging, Tag("model-averaging")]
    | Annotated[FloatingGossip, Tag("floating-gossip")]
    | Annotated[Custom, Tag("module:Class")],
    Discriminator(_protocol_tag),
]


class Scenario(Section):
    """Everything that decides a run. In Python, `network` may also be a networkx graph."""

    format: int = Field(default=1, ge=1, le=1)
    """The version of the scenario format."""
    seed: int = Field(default=0, ge=0)
    """Decides every random choice."""
    network: AnyNetwork
    """Who can talk to whom."""
    links: Links = Links()
    """How long messages take. Left out: no shaping, and the hosts run flat out."""
    compute: Compute | None = None
    """How long a step takes."""
    profile: InputPath | None = Field(default=None, exclude=True)
    """A file from `testbed check --profile`, which fills in `links` and `compute`."""
    protocol: AnyProtocol = Consensus()
    """What the nodes do."""
    data: Data | None = None
    """What they learn from."""
    model: Model | None = None
    """What they learn, if it is not GADGET's SVM."""
    faults: list[Fault] = Field(default=[], max_length=1000)
    """What goes wrong, and when."""
    runtime: Runtime = Runtime()
    """Where the nodes run."""

    _folder: Path = PrivateAttr()

    def __init__(self, **sections: Any) -> None:
        try:
            super().__init__(**sections)
        except ValidationError as error:
            raise InputError(explain(error, sections)) from None

    # Without this mark pydantic would route its own validation through __init__, and lose the
    # context that says which folder paths start from.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path()).resolve()

    @property
    def folder(self) -> Path:
        """Where relative paths start, and the user's modules lie."""
        return self._folder

    @classmethod
    def from_mapping(cls, sections: Mapping[str, Any], folder: Path = Path()) -> Self:
        """Validate a scenario whose paths are relative to `folder`."""
        try:
            return cls.model_validate(sections, context={"folder": folder})
        except ValidationError as error:
            raise InputError(explain(error, sections)) from None

    def changed(self, overrides: Mapping[str, Any]) -> Self:
        """A copy with other values for some keys, such as `{"links.latency": "5ms"}`."""
        stated = self.model_dump(exclude_unset=True)
        for name in ("network", "protocol"):
            stated[name] = {"kind": getattr(self, name).kind} | stated.get(name, {})
        for fault, section in zip(self.faults, stated.get("faults", ()), strict=True):
            section["kind"] = fault.kind
        return self.from_mapping(apply_overrides(stated, overrides), self.folder)

    @model_validator(mode="before")
    @classmethod
    def _profile_fills_in(cls, given: Any, info: ValidationInfo) -> Any:
        return with_profile(given, info)

    @model_validator(mode="after")
    def _every_section_is_used(self) -> Self:
        kind = self.protocol.kind
        if self.data and isinstance(self.protocol, Consensus | PushSum | Pairwise):
            raise ValueError(f"data: {kind} learns nothing; use protocol.kind: gadget")
        if self.model and not isinstance(self.protocol, ModelAveraging | FloatingGossip):
            raise ValueError(f"model: {kind} trains none; use protocol.kind: model-averaging")
        return self

    @field_validator("network", mode="before")
    @classmethod
    def _graph_alone_is_a_network(cls, given: Any) -> Any:
        return {"kind": "graph", "graph": given} if hasattr(given, "adj") else given

    @field_validator("protocol", mode="before")
    @classmethod
    def _kind_is_optional(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"kind": given}
        return {"kind": "consensus", **given} if isinstance(given, Mapping) else given

    @field_validator("links", "protocol", "runtime", mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: Any) -> Any:
        return {} if given is None else given
