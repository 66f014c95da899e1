"""The scenario as a whole, and loading it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from emulator.errors import InputError
from emulator.scenario.base import InputPath, Section, locate
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.data import Data
from emulator.scenario.energy import Energy
from emulator.scenario.faults import Fault
from emulator.scenario.links import Compute, Links
from emulator.scenario.messages import explain
from emulator.scenario.model import Evaluate, Model
from emulator.scenario.networks import StaticNetwork
from emulator.scenario.overrides import apply_overrides
from emulator.scenario.protocol import METHODS, SYNONYMS, ProtocolSpec, method_class
from emulator.scenario.runtime import Runtime
from emulator.scenario.schedules import Exponential, Redrawn
from emulator.scenario.yaml_files import read_yaml

AnyNetwork = Annotated[
    StaticNetwork | Exponential | Redrawn | ContactNetwork, Field(discriminator="kind")
]


class Profile(Section):
    """`links` and `compute` in a file of their own, as measured on real devices."""

    links: Links | None = None
    compute: Compute | None = None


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
    energy: Energy | None = None
    """What radios draw. Left out: what the preset's radio does on a shared medium."""
    profile: InputPath | None = Field(default=None, exclude=True)
    """A file from `testbed check --profile`, which fills in `links` and `compute`."""
    protocol: SerializeAsAny[ProtocolSpec] = Field(default=None, validate_default=True)
    """What the nodes do."""
    data: Data | None = None
    """The data that the nodes learn from."""
    model: Model | None = None
    """The model that the nodes train, if it is not GADGET's SVM."""
    evaluate: Evaluate | None = None
    """How the nodes' models are scored."""
    faults: list[Fault] = Field(default=[], max_length=1000)
    """What goes wrong, and when."""
    runtime: Runtime = Runtime()
    """Where the nodes run."""
    inputs: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each input file, by its path. A stored run fills it in, to notice changes."""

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
        """Keys that `links` and `compute` leave out are taken from the profile."""
        if not isinstance(given, Mapping) or not isinstance(given.get("profile"), str | Path):
            return given
        try:
            path = locate(Path(given["profile"]), info)
            stored = read_yaml(path)
            profile = Profile.model_validate(stored, context={"folder": path.parent})
        except ValidationError as error:
            raise ValueError(f"profile: {path}: {explain(error, stored)}") from None
        except ValueError as error:
            raise ValueError(f"profile: {error}") from None
        sections = dict(given)
        for name, measured in profile.model_dump(exclude_unset=True, exclude_none=True).items():
            stated = given.get(name) or {}
            if isinstance(stated, Mapping) and "preset" not in stated:
                sections[name] = measured | dict(stated)
        return sections

    @model_validator(mode="after")
    def _every_section_is_used(self) -> Self:
        for section, lack in ("data", "learns nothing"), ("model", "trains none"):
            if getattr(self, section) and section not in self.protocol.uses:
                able = [kind for kind in METHODS if section in method_class(kind).Spec.uses]
                raise ValueError(
                    f"{section}: {self.protocol.kind} {lack}; use protocol.kind: {', '.join(able)}"
                )
        return self

    @field_validator("network", mode="before")
    @classmethod
    def _graph_alone_is_a_network(cls, given: Any) -> Any:
        return {"kind": "graph", "graph": given} if hasattr(given, "adj") else given

    @field_validator("protocol", mode="before")
    @classmethod
    def _keys_of_the_method(cls, given: Any, info: ValidationInfo) -> Any:
        given = {"kind": given} if isinstance(given, str) else {} if given is None else given
        if not isinstance(given, Mapping):
            return given
        kind = str(given.get("kind", "consensus"))
        kind = SYNONYMS.get(kind, kind)
        if kind not in METHODS and ":" not in kind:
            known = {"tag": kind, "expected_tags": ", ".join(map(repr, METHODS))}
            raise PydanticCustomError("union_tag_invalid", "unknown kind", known)
        return method_class(kind).Spec.model_validate({**given, "kind": kind}, context=info.context)

    @field_validator("links", "runtime", mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: Any) -> Any:
        return {} if given is None else given


def load(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read a scenario file, with other values for some dotted keys."""
    path = Path(path)
    sections = apply_overrides(read_yaml(path), overrides or {})
    if "scenario" in sections or "axes" in sections:
        raise InputError(f"{path}: this is a sweep, not one scenario; use `gossip-emu sweep`")
    try:
        return Scenario.from_mapping(sections, path.parent)
    except InputError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in str(error).split("\n"))) from None
