"""How long TCP takes over a link that loses packets.

Each loss narrows the congestion window, which settles at about C / sqrt(p) segments a round trip
(Mathis et al., 1997). So a long message takes several round trips, and a loss among its last
segments, which no later ones make up for, stalls it.
"""

from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats

_SEGMENT_BITS = 8 * 1448
_WINDOW = 0.8
"""C, fitted to Linux's CUBIC. It is below the 1.2 of an endless stream, as messages end."""
_STALL = 2
"""The length of a stall in round trips: a probe for the lost tail, and its repeat."""


class Transfer(NamedTuple):
    sending: Floats
    """The time from sending the first bit to sending the last."""
    risk: Floats
    """The chance of a stall."""
    stall: Floats
    """The length of a stall."""


def transfer(
    bits: Floats | float,
    latency: Floats | float,
    bandwidth: Floats | float,
    packet_loss: Floats | float,
) -> Transfer:
    segments = np.maximum(np.ceil(bits / _SEGMENT_BITS), 1)
    round_trip = 2 * latency + _SEGMENT_BITS / np.asarray(bandwidth)
    windows = np.maximum(segments * np.sqrt(packet_loss) / _WINDOW, 1)
    # The window swings about its mean, so the rate binds at some times and the window at others.
    sending = np.hypot(bits / bandwidth, (windows - 1) * round_trip)
    return Transfer(sending, 1 - (1 - packet_loss) ** (segments / windows), _STALL * round_trip)
