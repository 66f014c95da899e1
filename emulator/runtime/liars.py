"""Byzantine nodes: falsifies their messages, for any protocol.

A lie is made up where it is heard. So a liar can tell each neighbour something else, and can know
what that neighbour's honest neighbours have sent, as the strongest attacks assume.
"""

from collections.abc import Mapping

import numpy as np

from emulator.arrays import Array, Bools, Floats
from emulator.links.faults import FaultScript
from emulator.runtime.wiring import Wiring


class Liars:
    """Falsifies a round's messages. Each link from a liar gets its own row, after the true ones."""

    def __init__(self, script: FaultScript, wiring: Wiring) -> None:
        self._true_senders, self._receivers = wiring.senders, wiring.incoming.rows
        self._links = np.flatnonzero(script.liars[:, wiring.incoming.neighbours].any(axis=0))
        self.senders = wiring.senders.copy()
        self.senders[self._links] = wiring.heard_rows + np.arange(len(self._links))

    def falsify(
        self, heard: Mapping[str, Array], lies: Floats, arrived: Bools | None, size: int
    ) -> dict[str, Array]:
        """Append the false rows for `lies` from `Faults.lies`. Indices and `mass` stay true."""
        honest = np.isnan(lies) if arrived is None else np.isnan(lies) & arrived
        kind = "f" if any(rows.dtype.kind == "f" for rows in heard.values()) else "i"
        falsified = {}
        for name, rows in heard.items():
            claims = rows[self._true_senders[self._links]]
            weights = rows.dtype.kind == kind and name != "mass"
            for link, claim in zip(self._links, claims[:, :size], strict=True) if weights else ():
                if lies[link] == 0:
                    claim *= -1
                elif lies[link] > 0:
                    victim = self._receivers[link]
                    seen = rows[[victim, *self._true_senders[honest & (self._receivers == victim)]]]
                    claim[:] = (seen.mean(axis=0) - lies[link] * seen.std(axis=0))[:size]
            falsified[name] = np.concatenate([rows, claims])
        return falsified


def negated(payload: Array, size: int) -> Array:
    """An event protocol's vector with its first `size` values, a model's weights, negated."""
    lie = np.concatenate([-payload[:size], payload[size:]])
    lie.flags.writeable = False
    return lie
