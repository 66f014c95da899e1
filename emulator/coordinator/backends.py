"""Where a run's hosts come from."""

from collections.abc import Iterator
from contextlib import contextmanager

from emulator.coordinator import capacity
from emulator.coordinator.execution import Emulation, Execution, Simulation
from emulator.coordinator.job import Job
from emulator.coordinator.measurement import Observer
from emulator.coordinator.placement import count_actors
from emulator.coordinator.studies.base import Study
from emulator.runtime.fleet import Fleet
from emulator.runtime.ray_backend.pool import RayPool


class Backends:
    """Keeps Ray and its actors from one run to the next, until it is closed."""

    def __init__(self) -> None:
        self._pool: RayPool | None = None

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def ray(self) -> RayPool:
        self._pool = self._pool or RayPool()
        return self._pool

    def prepare(self, study: Study) -> None:
        """Refuse a run that cannot fit, and have its hosts start in the background."""
        if study.scenario.runtime.backend == "ray":
            actors = self._actors(study)
            capacity.check_actors(actors - (self._pool.size if self._pool else 0))
            self.ray().prepare(actors)

    @contextmanager
    def execution(self, study: Study, job: Job, observer: Observer) -> Iterator[Execution]:
        runtime = study.scenario.runtime
        if runtime.backend == "sim":
            yield Simulation(job, observer)
            return
        actors = self._actors(study)
        observer.stage(f"starting {actors} actors")
        with Fleet(self.ray().hosts(actors)) as fleet:
            yield Emulation(job, fleet, runtime.speed, observer)

    def _actors(self, study: Study) -> int:
        return count_actors(study.scenario.runtime.actors, study.graph.nodes, capacity.cpus())
