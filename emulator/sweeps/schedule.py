"""Where a sweep's runs take place: here, on Ray's workers, or alone on the machine."""

import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from emulator.coordinator.backends import Backends
from emulator.machine import cpus
from emulator.results.folder import CHECKPOINTS
from emulator.runtime.release import release
from emulator.sweeps.points import Run
from emulator.sweeps.rows import Row, as_json, row_of, row_on_worker

_WORTH_RAY = 15.0
"""The seconds of remaining work from which starting Ray pays, even on two cores."""
_LEAST_EVIDENCE = 3.0


def carry_out(
    runs: Sequence[Run], measure: bool, backends: Backends, parallel: bool | None, out: Path | None
) -> Generator[tuple[Run, Row], None, None]:
    """Yield each run's row as it ends. Runs against the real clock come last, one at a time."""
    with TemporaryDirectory(prefix="gossip-emu-baselines-") as cache:
        worker = _Worker(measure, backends, Path(cache), out)
        timed = [run for run in runs if measure and _needs_quiet(run)]
        waiting = deque(run for run in runs if not (measure and _needs_quiet(run)))
        began, done = time.monotonic(), 0
        while waiting:
            spent = time.monotonic() - began
            long = spent > _LEAST_EVIDENCE and spent / done * len(waiting) > _WORTH_RAY
            if parallel or (parallel is None and long and min(len(waiting), cpus()) > 1):
                yield from worker.spread(waiting)
                break
            done += 1
            yield worker.here(waiting.popleft())
        yield from map(worker.here, timed)


def _needs_quiet(run: Run) -> bool:
    scenario = run.scenario
    measures_compute = scenario.compute is not None and scenario.compute.time == "measured"
    return scenario.runtime.backend != "sim" or measures_compute


@dataclass(frozen=True)
class _Worker:
    measure: bool
    backends: Backends
    cache: Path
    out: Path | None

    def here(self, run: Run) -> tuple[Run, Row]:
        return run, row_of(
            run.scenario, self.measure, self.backends, self.cache, self._kept_in(run)
        )

    def spread(self, runs: Sequence[Run]) -> Iterator[tuple[Run, Row]]:
        portable = {run.key: sections for run in runs if (sections := as_json(run.scenario))}
        if sent := [run for run in runs if run.key in portable]:
            function = f"{row_on_worker.__module__}:{row_on_worker.__name__}"
            arguments = [(portable[run.key], self.measure, self._folders(run)) for run in sent]
            try:
                for index, row in self.backends.ray().map(function, arguments):
                    yield sent[index], row
            except BaseException:
                self.backends.close()  # The workers would go on.
                raise
        yield from (self.here(run) for run in runs if run.key not in portable)

    def _folders(self, run: Run) -> list[str]:
        return [str(each) for each in (run.scenario.folder, self.cache, self._kept_in(run)) if each]

    def _kept_in(self, run: Run) -> Path | None:
        return self.out and self.out.resolve() / f"{CHECKPOINTS}-{release()}-{run.key}"
