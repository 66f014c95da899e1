"""Actors on the machines of a Ray cluster that is already running."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import accumulate, pairwise

from emulator.errors import RunError
from emulator.runtime.credentials import COORDINATOR, host_name
from emulator.runtime.fleet import Hosts
from emulator.runtime.ray_backend.machine import START_PATIENCE
from emulator.runtime.ray_backend.pool import RayPool
from emulator.runtime.release import release

_LIFETIME = timedelta(days=365)
"""Of certificates: longer than any run. The authority's key is dropped once they are signed."""


@dataclass(frozen=True)
class Machine:
    id: str
    address: str
    cpus: float
    memory: float


def spread(machines: Sequence[Machine], count: int) -> list[Machine]:
    """Assign each actor a machine, in consecutive blocks proportional to the machines' CPUs."""
    totals = list(accumulate((machine.cpus for machine in machines), initial=0.0))
    if not totals[-1]:
        raise RunError("no machine of the cluster has a CPU to offer")
    shares = pairwise(round(count * total / totals[-1]) for total in totals)
    return [each for each, share in zip(machines, shares, strict=True) for _ in range(*share)]


class ClusterPool(RayPool):
    """A pool of actors on a running cluster. Closing it ends them, but not the cluster."""

    @cached_property
    def machines(self) -> list[Machine]:
        """The cluster's live machines, at the time of the first call."""
        self._ask("tell_machines")
        return [Machine(**each) for each in self._answer()]

    def prepare(self, count: int, switched: bool = False) -> None:
        places = [[machine.id, machine.address] for machine in self._places(count, switched)]
        self._ask("place_actors", places=places)

    def hosts(self, count: int, switched: bool = False) -> Hosts:
        from emulator.runtime.authority import Authority

        self.prepare(count, switched)
        self._ask("tell_keys")
        releases, keys = zip(*self._answer(), strict=True)
        places = self._places(count, switched)
        for machine, theirs in zip(places, releases, strict=True):
            if theirs != release():
                raise RunError(
                    f"the machine {machine.address} has gossip-emu {theirs} and this one"
                    f" {release()}; install the same on all"
                )
        authority, labels = Authority.create(_LIFETIME), [str(host) for host in range(len(keys))]
        certificates = [
            authority.certify(host_name(label), key.encode(), _LIFETIME).decode()
            for label, key in zip(labels, keys, strict=True)
        ]
        self._ask("listen", authority=authority.certificate.decode(), certificates=certificates)
        own = authority.issue(COORDINATOR, _LIFETIME)
        switch_of = [places.index(each, count) for each in places[:count]] if switched else []
        return Hosts(self._answer(), credentials=own, labels=labels, switch_of=switch_of)

    def _places(self, count: int, switched: bool) -> list[Machine]:
        """The machine of each host, and then of each switch."""
        places = spread(self.machines, count)
        return [*places, *dict.fromkeys(places)] if switched else places


def await_machines(address: str, count: int) -> list[Machine]:
    """List a cluster's machines. With a `count`, wait until that many have joined."""
    deadline = time.monotonic() + (START_PATIENCE if count else 0)
    while True:
        try:
            with ClusterPool(address) as pool:
                if len(pool.machines) >= count:
                    return pool.machines
                raise RunError(f"only {len(pool.machines)} of {count} machines have joined")
        except RunError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(2)
