"""Kinds of real links, and their radios on a shared medium. Sources: docs/reference/links.md."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Framing:
    """How a radio sends a message, in bits and seconds. By default, just its bits."""

    payload: float = math.inf
    """The largest payload of one frame."""
    header: float = 0
    preamble: float = 0
    acknowledgement: float = 0
    gaps: float = 0
    """The silence that a frame needs: to assess the channel, and to turn radios around."""
    backoff: float = 0
    """The mean of the random wait before a frame. Without one, radios never collide."""
    crowding: float = 0
    """The share of airtime that collisions add, for each square root of a sender's rivals."""
    slot: float = 0
    """The length of a slot, if a schedule does not fit it to the frame."""
    duty_cycle: float = 1
    tcp: bool = False
    """Whether frames hold TCP segments, of which every second is answered by a frame."""


class Powers(NamedTuple):
    """What a radio draws, in watts."""

    transmit: float
    receive: float
    idle: float
    """The power while it listens for a frame that may come at any time."""
    asleep: float
    """The power between the slots of a schedule."""


class Radio(NamedTuple):
    framing: Framing
    powers: Powers | None
    on_air: dict[str, object] = {}  # noqa: RUF012
    """Link settings that differ on a shared medium, where frames account for the rest."""


PRESETS = {
    "ethernet": {"bandwidth": "941Mbps"},
    "wifi-5ghz": {"bandwidth": "77Mbps", "latency": "3.5ms", "jitter": "2.5ms"},
    "wifi-2.4ghz": {"bandwidth": "35Mbps"},
    "802.11a": {"bandwidth": "25Mbps"},
    "bluetooth-le": {"bandwidth": "1.36Mbps", "latency": "7.5ms"},
    "802.15.4": {"bandwidth": "79kbps", "latency": "5ms"},
    "lora": {"bandwidth": "5kbps"},
    "lora-long-range": {"bandwidth": "0.3kbps"},
    "5g-sidelink": {"bandwidth": "10Mbps"},
}
"""The settings of each preset, for a link that has the air to itself."""

_OFDM = Framing(
    8 * 1448, 8 * 88, 20e-6, 28e-6, gaps=50e-6, backoff=67.5e-6, crowding=0.09, tcp=True
)
_AGGREGATED = replace(_OFDM, payload=8 * 65535)
_ZIGBEE = Framing(
    8 * 100, 8 * 17, 0, 352e-6, gaps=512e-6, backoff=1120e-6, crowding=0.13, slot=10e-3
)
_BLUETOOTH = Framing(8 * 244, 8 * 18, 0, 44e-6, gaps=300e-6)
_LORA_SF7 = Framing(8 * 222, 8 * 13, 20.7e-3, duty_cycle=0.01)
_LORA_SF12 = Framing(8 * 51, 8 * 13, 663.6e-3, duty_cycle=0.01)

_INTEL_5300 = Powers(1.14, 0.94, 0.82, 0.1)
_CC2420 = Powers(52.2e-3, 56.4e-3, 56.4e-3, 60e-6)
_NRF52840 = Powers(14.4e-3, 13.8e-3, 4.5e-6, 4.5e-6)
_SX1276 = Powers(95.7e-3, 35.6e-3, 35.6e-3, 0.66e-6)

RADIOS = {
    "wifi-5ghz": Radio(_AGGREGATED, _INTEL_5300),
    "wifi-2.4ghz": Radio(_AGGREGATED, _INTEL_5300),
    "802.11a": Radio(_OFDM, _INTEL_5300, {"bandwidth": "54Mbps"}),
    "bluetooth-le": Radio(_BLUETOOTH, _NRF52840, {"bandwidth": "2Mbps"}),
    "802.15.4": Radio(_ZIGBEE, _CC2420, {"bandwidth": "250kbps", "latency": 0}),
    "lora": Radio(_LORA_SF7, _SX1276),
    "lora-long-range": Radio(_LORA_SF12, _SX1276),
    "5g-sidelink": Radio(Framing(), None),
}
