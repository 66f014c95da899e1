"""The `links` and `compute` sections: what takes time."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from emulator.scenario.base import Column, InputPath, Section, short_for
from emulator.scenario.presets import PRESETS, RADIOS, Framing
from emulator.scenario.selection import SomeNodes
from emulator.scenario.units import BANDWIDTH, DURATION, Bandwidth, Duration, Length, Share

MOST_PACKET_LOSS = 0.2
MediumKind = Literal["separate", "ad-hoc", "access-point", "slotted"]


def _preset_name(name: str) -> str:
    """The preset of this name, or the first that it abbreviates: `wifi` is `wifi-5ghz`."""
    if name.lower() in ("zigbee", "thread"):
        raise ValueError(f"the preset for the radio of {name} is 802.15.4; use that")
    for preset in PRESETS:
        if name.lower() in (preset, preset.split("-")[0]):
            return preset
    raise ValueError(f"there is no preset {name!r}; use one of {', '.join(PRESETS)}")


def _duration_unit(unit: str) -> str:
    DURATION.scale(unit)
    return unit


class Link(Section):
    """How a link treats a message."""

    preset: Annotated[str, AfterValidator(_preset_name)] | None = None
    """A kind of real link, which fills in the keys that are left out."""
    latency: Duration | None = None
    """The mean one-way delay."""
    bandwidth: Bandwidth | None = None
    """The rate of each direction. Messages leave first in, first out."""
    jitter: Duration | None = None
    """The standard deviation of the delay, at most `latency`."""
    loss: Annotated[Share, Field(lt=1)] | None = None
    """The chance that a whole message is lost, as 0.05 or 5%."""
    packet_loss: Annotated[Share, Field(le=MOST_PACKET_LOSS)] | None = None
    """The chance that a packet is lost, as in netem or ns-3. It slows TCP down."""

    _short_form = model_validator(mode="before")(short_for("preset"))

    @property
    def framing(self) -> Framing:
        return RADIOS[self.preset].framing if self.preset in RADIOS else Framing()

    def settings(self, on_air: bool = False) -> dict[str, float]:
        """The values that this section sets, itself or through its preset."""
        stated = {key: getattr(self, key) for key in Link.model_fields if key != "preset"}
        values = {key: value for key, value in stated.items() if value is not None}
        if self.preset is None:
            return values
        figures = {"latency": 0, "jitter": 0, **PRESETS[self.preset]}
        if on_air and self.preset in RADIOS:
            figures |= RADIOS[self.preset].on_air
        return Link.model_validate(figures).settings() | values


class LatencyMatrix(Section):
    """A file of delays: a matrix with a row for each sender, or a table with a row a pair."""

    path: InputPath
    unit: Annotated[str, AfterValidator(_duration_unit)] | None = None
    """The unit of the numbers in the file, such as ms. Left out: the one in their heading."""
    round_trip: bool | None = None
    """Whether the numbers are round-trip times, to be halved. Left out: if headed rtt or ping."""
    columns: dict[Literal["source", "target", "latency"], Column] | None = None
    """The column of `source`, `target` or `latency`, by heading or by number from 1."""
    crop: bool = False
    """Use the leading rows and columns of a matrix that is larger than the network."""


class Attribute(Section):
    """An attribute of the network's edges that holds a link setting."""

    name: str
    unit: str | None = None
    """The unit of values that are bare numbers. Left out: the one in the name, if any."""


class Attributes(Section):
    """Edge attributes that have the name of their setting are used without being listed."""

    latency: Attribute | None = None
    bandwidth: Attribute | None = None
    jitter: Attribute | None = None
    loss: Attribute | None = None
    packet_loss: Attribute | None = None

    @field_validator("latency", "jitter", "bandwidth")
    @classmethod
    def _unit_fits(cls, attribute: Attribute | None, info: Any) -> Attribute | None:
        if attribute and attribute.unit:
            (BANDWIDTH if info.field_name == "bandwidth" else DURATION).scale(attribute.unit)
        return attribute


class Links(Link):
    """Settings for all links, and the exceptions. The more specific setting wins."""

    between: Link | None = None
    """Settings for the links that join two communities."""
    attributes: Attributes = Attributes()
    """Settings for single links, from the network's edge attributes."""
    latency_matrix: LatencyMatrix | None = None
    """A latency for each pair of nodes."""
    uplink: Bandwidth | None = None
    """A rate that all the outgoing links of a node share."""
    downlink: Bandwidth | None = None
    """A rate that all the incoming links of a node share."""
    medium: MediumKind | None = None
    """How links share the air. Left out: `ad-hoc` for a radio's preset, or else `separate`."""
    range: Length | None = None
    """How far a radio disturbs others, where nodes have positions. Left out: the longest link."""


StepTime = Annotated[
    float | Literal["measured"],
    PlainValidator(lambda time: time if time == "measured" else DURATION.parse(time)),
    PlainSerializer(lambda time: time if time == "measured" else DURATION.write(time)),
    WithJsonSchema({"type": "string", "examples": ["5ms", "measured"]}),
]


class SlowNodes(SomeNodes):
    """Nodes whose steps take longer than the others'."""

    factor: float = Field(gt=0)
    """How many times longer."""


class Compute(Section):
    """The time of one step: a training step where nodes train, and otherwise a round or a message.

    `compute: 5ms` is short for `time: 5ms`."""

    time: StepTime
    """A duration, or `measured` for the processor time that each step really takes."""
    factor: float = Field(default=1, gt=0)
    """Multiplies the time: how many times slower the emulated device is."""
    slow: SlowNodes | None = None

    _short_form = model_validator(mode="before")(short_for("time", str | int | float))
