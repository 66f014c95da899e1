"""Chooses the speed of emulated time, so that a busy machine never passes for a slow network."""

from dataclasses import dataclass

from emulator.errors import RunError
from emulator.runtime.pace import Pace, Stretch

TOLERANCE = 0.01
"""How far the real clock may be from the deadline of the deciding step, as a share of the run."""
_MOST_RESTARTS = 8
_CHECK_EVERY = 0.25
_HARMLESS_LAG = 0.01
_HEADROOM = 0.7
_CALM, _LONG_RUN, _RECOVERY = 3.0, 30.0, 1.25
_SHORTEST_RUN = 0.5
"""In real seconds. Timers are a millisecond or two late, which must stay within the tolerance."""


@dataclass(frozen=True)
class Restart:
    speed: float
    wall_s: float
    reason: str


class Governor:
    """Slows a run down when its hosts are late. They can catch up, as deadlines are absolute.

    If they fall far behind, or are late for the deciding step, the run starts again, slower.
    A long run that has been slowed tries for more speed again whenever all is calm.
    """

    def __init__(self, speed: float) -> None:
        self.speed = self._most = speed
        self._last_late = 0.0
        self.restarts: list[Restart] = []
        self.pace = Pace()
        self._checked = (0.0, 0.0, 0.0)

    def begin(self, real: float, emulated: float = 0) -> Stretch:
        self.pace = Pace()
        self.pace.stretches.append(Stretch(real, emulated, self.speed))
        self._checked = (emulated, real, 0)
        return self.pace.stretches[0]

    def check(self, due: float, real: float, soonest: float) -> Stretch | Restart | None:
        """Change speed or restart, if the lag of a step calls for it.

        The step was `due` at an emulated time and done at a `real` one. A new stretch begins at
        the real time `soonest`.
        """
        last_due, last_real, last_lag = self._checked
        if real - last_real < _CHECK_EVERY or due <= last_due:
            return None
        lag = real - self.pace.real_at(due)
        self._checked = (due, real, lag)
        covered = due / self.speed  # The run so far, in real seconds of the present stretch.
        if max(lag, last_lag) < _HARMLESS_LAG:
            calm = real - max(self._last_late, self.pace.stretches[-1].real) > _CALM
            # Should more speed prove too much, a long run can absorb the lag until it is noticed.
            if calm and covered > _LONG_RUN and self.speed < self._most:
                return self._change(min(self._most, self.speed * _RECOVERY), soonest)
            return None
        self._last_late = real
        # One late step is a hiccup. Only a lag that stays means that the hosts are flat out.
        if last_lag < max(_HARMLESS_LAG, covered * TOLERANCE / 2) or lag < last_lag:
            return None
        speed = _HEADROOM * min(self.speed, (due - last_due) / (real - last_real))
        if lag > 0.1 * (elapsed := real - self.pace.stretches[0].real):
            return self._restart(speed, elapsed, f"the hosts fell {lag:.2f} s behind")
        self._checked = (due, real, 0)
        return self._change(speed, soonest)

    def conclude(self, due: float, real: float) -> Restart | None:
        """Restart if the deciding step missed its deadline by more than the tolerance."""
        reading = self.pace.emulated_at(real)
        if not due or abs(reading - due) <= TOLERANCE * due:
            return None
        elapsed = real - self.pace.stretches[0].real
        covered = due - self.pace.stretches[0].emulated or due
        speed = _HEADROOM * min(self.speed, covered / max(elapsed, _SHORTEST_RUN))
        lag = real - self.pace.real_at(due)
        return self._restart(speed, elapsed, f"the last round ended {lag * 1000:.0f} ms late")

    def _change(self, speed: float, real: float) -> Stretch:
        self.speed = speed
        self.pace.stretches.append(Stretch(real, self.pace.emulated_at(real), speed))
        return self.pace.stretches[-1]

    def _restart(self, speed: float, elapsed: float, reason: str) -> Restart:
        if len(self.restarts) == _MOST_RESTARTS:
            raise RunError(
                f"{reason}, even at speed {self.speed:.3g} after {_MOST_RESTARTS} restarts;"
                " close other programs, or lower runtime.speed"
            )
        self.restarts.append(Restart(self.speed, elapsed, reason))
        self.speed = speed
        return self.restarts[-1]
