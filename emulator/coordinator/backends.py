"""Starts a run's hosts on the chosen back end, after checking that they fit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from emulator.coordinator.checkpoints import Checkpoints
from emulator.coordinator.execution import Emulation, Execution, Simulation
from emulator.coordinator.routing import switches_pay
from emulator.errors import InputError
from emulator.machine import cpus, free_memory, free_threads
from emulator.planning.plan import Plan
from emulator.results.measurement import Observer
from emulator.runtime.fleet import Fleet
from emulator.runtime.job import Job
from emulator.runtime.placement import count_actors, host_of_nodes, place
from emulator.runtime.pool import Pool, ProcessPool
from emulator.runtime.ray_backend.cluster import ClusterPool, spread
from emulator.runtime.ray_backend.limits import ACTOR_THREADS
from emulator.runtime.ray_backend.pool import RayPool

ACTOR_BYTES = 75 * 2**20
_PROCESS_BYTES, _PROCESS_THREADS = 25 * 2**20, 15
_UNSHARED_LIBRARY = 0.2
"""The share of a framework's memory that each forked host needs for itself."""


class Backends:
    """Keeps a back end and its hosts from one run to the next, until it is closed."""

    def __init__(self) -> None:
        self._pool: Pool | None = None

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def ray(self, address: str | None = None) -> RayPool:
        """The pool of Ray actors on this machine, or on the cluster at this address."""
        if not (isinstance(self._pool, RayPool) and self._pool.address == address):
            self.close()
            self._pool = ClusterPool(address) if address else RayPool()
        return self._pool

    def prepare(self, plan: Plan) -> None:
        """Refuse a run that cannot fit, and have its hosts start in the background."""
        runtime = plan.scenario.runtime
        if runtime.backend == "testbed":
            from emulator.coordinator.devices import plan_devices

            plan_devices(plan)
        if runtime.backend not in ("ray", "processes"):
            return
        actors = self._actors(plan)
        if cluster := self._cluster(plan):
            _check_cluster(cluster, actors, ACTOR_BYTES + plan.task.host_bytes(actors))
        else:
            kind = ProcessPool if runtime.backend == "processes" else RayPool
            _check_room(plan, actors, self._pool.size if type(self._pool) is kind else 0)
        self._pool_for(plan).prepare(actors)

    @contextmanager
    def execution(
        self, plan: Plan, job: Job, observer: Observer, checkpoints: Checkpoints | None = None
    ) -> Iterator[Execution]:
        runtime = plan.scenario.runtime
        if runtime.backend == "sim":
            yield Simulation(job, observer, checkpoints)
        elif runtime.inventory:
            from emulator.coordinator.devices import on_devices

            observer.stage("reaching the devices")
            with on_devices(plan, job) as (theirs, fleet):
                yield Emulation(theirs, fleet, runtime.speed, observer, checkpoints)
        else:
            actors, machines = self._actors(plan), 1
            observer.stage(f"starting {actors} {'actors' if runtime.backend == 'ray' else 'hosts'}")
            if cluster := self._cluster(plan):
                plan.setup.notes.append(_describe_spread(cluster, job, actors))
                machines = len(set(spread(cluster.machines, actors)))
            cores = self._cpus(plan) / machines
            switched = switches_pay(job, actors, plan.task.bits / 8, cores)
            with Fleet(self._pool_for(plan).hosts(actors, switched)) as fleet:
                yield Emulation(job, fleet, runtime.speed, observer, checkpoints)

    def _pool_for(self, plan: Plan) -> Pool:
        if plan.scenario.runtime.backend == "ray":
            return self.ray(plan.scenario.runtime.address)
        if not isinstance(self._pool, ProcessPool):
            self.close()
            self._pool = ProcessPool()
        self._pool.preload(plan.task.model.libraries if plan.task.model else ())
        return self._pool

    def _cluster(self, plan: Plan) -> ClusterPool | None:
        address = plan.scenario.runtime.address
        return cast(ClusterPool, self.ray(address)) if address else None

    def _cpus(self, plan: Plan) -> int:
        cluster = self._cluster(plan)
        return int(sum(each.cpus for each in cluster.machines)) if cluster else cpus()

    def _actors(self, plan: Plan) -> int:
        nodes = plan.graph.nodes
        heavy = plan.task.host_bytes(nodes) > ACTOR_BYTES
        return count_actors(plan.scenario.runtime.actors, nodes, self._cpus(plan), heavy)


def _check_room(plan: Plan, count: int, running: int) -> None:
    """Refuse more hosts than this machine can start, beside those that are running."""
    model = plan.task.host_bytes(count)
    shared = int((1 - _UNSHARED_LIBRARY) * plan.task.model.library_bytes) if plan.task.model else 0
    rooms = {
        "ray": _room(ACTOR_BYTES + model, ACTOR_THREADS),
        "processes": _room(_PROCESS_BYTES + model - shared, _PROCESS_THREADS),
    }
    room, scarce = rooms[backend := plan.scenario.runtime.backend]
    if count > room + running:
        fix = "let nodes share them, with runtime.actors: auto"
        if backend == "ray" and count <= rooms["processes"][0]:
            fix = f"use runtime.backend: processes, whose hosts are smaller, or {fix}"
        raise InputError(
            f"runtime.actors: this machine has the {scarce} for {room + running:,}"
            f" {'actors' if backend == 'ray' else 'processes'}, not {count:,}; {fix}"
        )


def _room(size: int, threads: int) -> tuple[int, str]:
    """How many hosts of so many bytes and threads fit, and what runs out first."""
    return min((free_memory() // size, "memory"), (free_threads() // threads, "threads"))


def _check_cluster(cluster: ClusterPool, actors: int, each: int) -> None:
    for machine, count in Counter(spread(cluster.machines, actors)).items():
        if count > (room := int(machine.memory // each)):
            raise InputError(
                f"runtime.actors: the machine {machine.address} has the memory for {room:,} actors,"
                f" not its share of {count:,}; add machines, or use runtime.actors: auto"
            )


def _describe_spread(cluster: ClusterPool, job: Job, actors: int) -> str:
    graph, machines = job.graph, spread(cluster.machines, actors)
    numbers = np.array([cluster.machines.index(machine) for machine in machines])
    machine_of = numbers[host_of_nodes(place(graph, actors))]
    crossing = np.count_nonzero(machine_of[graph.senders] != machine_of[graph.receivers]) // 2
    return (
        f"The actors ran on {len(set(machines))} of the cluster's {len(cluster.machines)} machines,"
        f" and {crossing:,} of the {graph.edges:,} edges joined two machines."
    )
