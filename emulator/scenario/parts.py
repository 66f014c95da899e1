"""The parts that a training method takes: its `compression` and its `aggregate`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Discriminator, Field, JsonValue, Tag

from emulator.scenario.base import IMPORT_NAME, Section, short_for
from emulator.scenario.units import Share

_BUILT_IN = "emulator.protocols.training"


class Part(Section):
    kind: str
    _class: ClassVar[str]

    def for_hosts(self) -> dict[str, Any]:
        """The part's class, as `module:Name`, and its keyword arguments."""
        parameters = self.model_dump(exclude={"kind", "step"})
        return {"name": f"{_BUILT_IN}.{self._class}", "parameters": parameters}


class OwnPart(Part):
    """A class of your own."""

    kind: str = Field(pattern=f"^{IMPORT_NAME}$")
    """The class, as `module:Class`."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments of that class."""

    def for_hosts(self) -> dict[str, Any]:
        return {"name": self.kind, "parameters": self.parameters}


class _Compression(Part):
    step: float | None = Field(default=None, gt=0, le=1)
    """In gossip, how far a node moves towards its neighbours in a round. Too much diverges. Left
    out: a stable value for the compressor."""


class TopK(_Compression):
    """Send the largest changes, with their indices."""

    kind: Literal["top-k"] = "top-k"
    share: Annotated[Share, Field(gt=0)]
    """The share of the weights that is sent."""
    _class = "compression:TopK"


class RandomK(_Compression):
    """Send the changes of some weights, drawn at random, with the seed of the draw."""

    kind: Literal["random-k"] = "random-k"
    share: Annotated[Share, Field(gt=0)]
    """The share of the weights that is sent."""
    _class = "compression:RandomK"


class Quantize(_Compression):
    """Send all changes, with few bits each."""

    kind: Literal["quantize"] = "quantize"
    bits: int = Field(ge=1, le=16)
    """The bits that are sent for each weight."""
    _class = "compression:Quantize"


class Median(Part):
    """Each weight's median."""

    kind: Literal["median"] = "median"
    _class = "aggregation:Median"


class TrimmedMean(Part):
    """Each weight's mean, without its highest and lowest values."""

    kind: Literal["trimmed-mean"] = "trimmed-mean"
    trim: int | None = Field(default=None, ge=1)
    """How many values are left out at each end, as long as one remains. Left out: a third."""
    _class = "aggregation:TrimmedMean"


class Clipped(Part):
    """The mean, after each model is pulled to within a radius of the node's own."""

    kind: Literal["clipped"] = "clipped"
    radius: float | None = Field(default=None, gt=0)
    """The clipping radius. Left out: the median of the distances."""
    _class = "aggregation:Clipped"


def _kind(given: Any) -> str | None:
    kind = given.get("kind") if isinstance(given, Mapping) else getattr(given, "kind", None)
    return kind and ("module:Class" if ":" in str(kind) else str(kind))


def _mean_is_none(given: Any) -> Any:
    return None if given in ("mean", {"kind": "mean"}) else given


_Own = Annotated[OwnPart, Tag("module:Class")]
Compression = Annotated[
    Annotated[TopK, Tag("top-k")]
    | Annotated[RandomK, Tag("random-k")]
    | Annotated[Quantize, Tag("quantize")]
    | _Own,
    Discriminator(_kind),
    BeforeValidator(short_for("kind")),
]
_Robust = Annotated[
    Annotated[Median, Tag("median")]
    | Annotated[TrimmedMean, Tag("trimmed-mean")]
    | Annotated[Clipped, Tag("clipped")]
    | _Own,
    Discriminator(_kind),
    BeforeValidator(short_for("kind")),
]
Aggregate = Annotated[_Robust | None, BeforeValidator(_mean_is_none)]
