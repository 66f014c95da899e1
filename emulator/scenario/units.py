"""Quantities with units. Inside the package they are floats in seconds, bits and metres."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

_LARGEST = 1e15
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*?)\s*")


@dataclass(frozen=True)
class Dimension:
    """A kind of quantity, and the units that it may be written in."""

    name: str
    example: str
    units: Mapping[str, Decimal]
    written: tuple[str, ...]
    """The units that `write` chooses from, smallest first."""
    signed: bool = False

    def parse(self, value: object) -> float:
        match = None if isinstance(value, bool) else _QUANTITY.fullmatch(str(value))
        if match is None:
            raise ValueError(f"{value!r} is not a {self.name}; write it like {self.example}")
        number, unit = Decimal(match[1]), match[2]
        if re.match(r",\d", unit):
            raise ValueError(f"write {value} with a decimal point, and no mark between thousands")
        if not unit and number:
            raise ValueError(f"{value} needs a unit; write it like {self.example}")
        amount = float(number * self.scale(unit)) if unit else 0.0
        if not 0 <= (abs(amount) if self.signed else amount) <= _LARGEST:
            raise ValueError(
                f"a {self.name} is not negative and at most {self.write(_LARGEST)}, unlike {value}"
            )
        return amount

    def scale(self, unit: str) -> Decimal:
        if unit not in self.units:
            raise ValueError(
                f"{unit!r} is not a unit of {self.name}; use one of {', '.join(self.written)}"
                " (letter case matters)"
            )
        return self.units[unit]

    def write(self, amount: float) -> str:
        """Text that `parse` turns back into exactly this amount."""
        exact = Decimal(repr(float(amount)))
        fitting = [unit for unit in self.written if self.units[unit] <= abs(exact)]
        unit = fitting[-1] if fitting else self.written[0]
        if not exact:
            unit = min(self.written, key=len)
        return f"{(exact / self.units[unit]).normalize():f}{unit}"


def _units(**scales: str) -> dict[str, Decimal]:
    return {unit: Decimal(scale) for unit, scale in scales.items()}


_SECONDS = _units(
    ns="1e-9", us="1e-6", ms="1e-3", s="1", sec="1", min="60", h="3600", d="86400"
) | dict.fromkeys(["\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"], Decimal("1e-6"))
_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
_BITS = {
    prefix + unit: Decimal(factor * bits)
    for prefix, factor in _PREFIXES.items()
    for unit, bits in {"b": 1, "bit": 1, "bits": 1, "B": 8}.items()
}
_METRES = _units(cm="0.01", m="1", km="1000")

DURATION = Dimension("duration", "20ms or 1.5s", _SECONDS, ("us", "ms", "s"))
SIZE = Dimension("size", "10kbit or 2MB", _BITS, ("bit", "kbit", "Mbit", "Gbit"))
BANDWIDTH = Dimension(
    "bandwidth",
    "10Mbps (bits) or 1.25MB/s (bytes)",
    {unit + per: scale for unit, scale in _BITS.items() for per in ("/s", "ps")},
    ("bps", "kbps", "Mbps", "Gbps"),
)
LENGTH = Dimension("length", "5m", _METRES, ("m", "km"))
COORDINATE = Dimension("coordinate", "250m", _METRES, ("m", "km"), signed=True)
SPEED = Dimension("speed", "1.4m/s", {"m/s": Decimal(1), "km/h": 1 / Decimal("3.6")}, ("m/s",))
FREQUENCY = Dimension(
    "rate",
    "0.1/s",
    {"Hz": Decimal(1)} | {f"/{unit}": 1 / _SECONDS[unit] for unit in ("s", "min", "h", "d")},
    ("/s",),
)
POWER = Dimension(
    "power",
    "50mW",
    _units(nW="1e-9", uW="1e-6", mW="1e-3", W="1") | {"\N{MICRO SIGN}W": Decimal("1e-6")},
    ("uW", "mW", "W"),
)
ENERGY = Dimension(
    "energy", "27kJ or 7.5Wh", _units(mJ="1e-3", J="1", kJ="1e3", mWh="3.6", Wh="3600"), ("J", "kJ")
)
DIMENSIONS = DURATION, SIZE, BANDWIDTH, LENGTH, SPEED, FREQUENCY, POWER, ENERGY


def parse_share(value: object) -> object:
    """Lets a share be written as 0.05 or as 5%."""
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value)) and match[2] == "%":
        return float(Decimal(match[1]) / 100)
    return value


def _field(dimension: Dimension) -> tuple[object, ...]:
    return (
        BeforeValidator(dimension.parse),
        PlainSerializer(dimension.write),
        WithJsonSchema({"type": "string", "examples": [dimension.example.split()[0]]}),
    )


Duration = Annotated[float, *_field(DURATION)]
PositiveDuration = Annotated[float, Field(gt=0), *_field(DURATION)]
Size = Annotated[float, Field(gt=0), *_field(SIZE)]
Bandwidth = Annotated[float, Field(gt=0), *_field(BANDWIDTH)]
Length = Annotated[float, Field(gt=0), *_field(LENGTH)]
Coordinate = Annotated[float, *_field(COORDINATE)]
Speed = Annotated[float, Field(gt=0), *_field(SPEED)]
Frequency = Annotated[float, Field(gt=0), *_field(FREQUENCY)]
Rate = Annotated[float, *_field(FREQUENCY)]
Watts = Annotated[float, *_field(POWER)]
Joules = Annotated[float, *_field(ENERGY)]
Share = Annotated[
    float,
    Field(ge=0, le=1),
    BeforeValidator(parse_share),
    WithJsonSchema({"type": ["number", "string"], "examples": [0.05, "5%"], "pattern": r"\d"}),
]
