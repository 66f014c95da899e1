"""How emulated time maps to a real clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emulator.arrays import Floats


@dataclass(frozen=True)
class Stretch:
    """From the real time `real`, emulated time runs on from `emulated` at `speed`."""

    real: float
    emulated: float
    speed: float


class Pace:
    """Converts between real and emulated time. Deadlines are absolute, so lags never add up."""

    def __init__(self) -> None:
        self.stretches: list[Stretch] = []

    def real_at(self, emulated: float) -> float:
        for stretch in reversed(self.stretches):
            if stretch.emulated <= emulated:
                break
        return stretch.real + (emulated - stretch.emulated) / stretch.speed

    def emulated_at(self, real: float) -> float:
        for stretch in reversed(self.stretches):
            if stretch.real <= real:
                break
        return stretch.emulated + (real - stretch.real) * stretch.speed


class Silences:
    """Emulated times in which no nodes are in contact. They are left out of what is paced."""

    def __init__(self, spans: Sequence[Sequence[float]]) -> None:
        self._edges = np.ravel(spans)
        totals = np.cumsum([0, *(end - start for start, end in spans)])
        self._skipped: Floats = np.repeat(totals, 2)[1:-1]

    def skipped_by(self, emulated: float) -> float:
        return float(np.interp(emulated, self._edges, self._skipped)) if len(self._edges) else 0.0

    def paced(self, emulated: float) -> float:
        """An emulated time without the silences before it, as `Pace` takes it."""
        return emulated - self.skipped_by(emulated)
