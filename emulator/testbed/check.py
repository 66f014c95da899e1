"""Measuring a testbed: each device, each link alone, each device's links together, and all."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from statistics import median

from emulator.errors import RunError
from emulator.runtime.fleet import Fleet
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.testbed.agents import PATIENCE, find_agents, identify
from emulator.testbed.inventory import Inventory
from emulator.testbed.measurements import DeviceFigures, LinkFigures, Measurements

Neighbours = Mapping[int, Sequence[int]]
"""By the devices' places in the inventory."""

_SHARED_BELOW = 0.85
"""Flows share a bottleneck if together they get less than this part of their rates alone."""


def ring(devices: int) -> Neighbours:
    return {
        host: sorted({(host - 1) % devices, (host + 1) % devices} - {host})
        for host in range(devices)
    }


def check(
    inventory: Inventory, neighbours: Neighbours, load_for: float, tell: Callable[[str], None]
) -> Measurements:
    """Each rate is measured by sending for `load_for` seconds. `tell` hears what is under way."""
    names = list(inventory.devices)
    with Fleet(find_agents(inventory, names)) as fleet:
        identify(fleet, inventory.sources())
        prober = _Prober(fleet, load_for)
        devices, links, separately = {}, [], 0.0
        for host, name in enumerate(names):
            tell(f"measuring {name}")
            others = neighbours.get(host, ())
            pings = [prober.ping(host, other) for other in others]
            rates = [prober.rate({host: [other]}) for other in others]
            together = prober.rate({host: others}) if len(others) > 1 else sum(rates)
            separately += together
            uplink = _limit(together, sum(rates)) if len(others) > 1 else together or None
            devices[name] = prober.device(host, pings, uplink)
            links += [
                LinkFigures(
                    sender=name,
                    receiver=names[other],
                    round_trip_s=ping.round_trip,
                    round_trip_deviation_s=ping.round_trip_deviation,
                    rate_bps=rate,
                )
                for other, ping, rate in zip(others, pings, rates, strict=True)
            ]
        tell("measuring all links at once")
        medium = _limit(prober.rate(neighbours), separately)
    return Measurements(date=str(date.today()), devices=devices, links=links, medium_bps=medium)


def _limit(together: float, separately: float) -> float | None:
    return together if together < _SHARED_BELOW * separately else None


class _Prober:
    def __init__(self, fleet: Fleet, load_for: float) -> None:
        self._fleet = fleet
        self._load_for = load_for

    def device(
        self, host: int, pings: Sequence[proto.Probe.Link], uplink: float | None
    ) -> DeviceFigures:
        asked = time.time()
        identity = self._ask({host: proto.Frame(identify=proto.Empty())})[host].identity
        clock_error = identity.date - (asked + time.time()) / 2
        step = self._ask({host: proto.Frame(benchmark=proto.Empty())})[host].step_time
        return DeviceFigures(
            version=identity.release,
            architecture=identity.architecture,
            python=identity.python,
            clock_error_s=clock_error,
            step_s=step.fixed,
            per_value_s=step.per_value,
            message_s=median([ping.message_cost for ping in pings] or [0]),
            uplink_bps=uplink,
        )

    def ping(self, host: int, other: int) -> proto.Probe.Link:
        return self._ask({host: self._probe([other], 0)})[host].probe.links[0]

    def rate(self, flows: Neighbours) -> float:
        """Of all these flows together."""
        probes = {host: self._probe(others, self._load_for) for host, others in flows.items()}
        return sum(link.rate for each in self._ask(probes).values() for link in each.probe.links)

    def _probe(self, others: Sequence[int], load_for: float) -> proto.Frame:
        targets = (self._fleet.endpoints[other] for other in others)
        links = [proto.Probe.Link(address=each.address, name=each.name) for each in targets]
        return proto.Frame(probe=proto.Probe(links=links, load_for=load_for))

    def _ask(self, questions: Mapping[int, proto.Frame]) -> dict[int, proto.Frame]:
        answers = self._fleet.ask(questions, self._load_for + 3 * PATIENCE)
        for host, answer in answers.items():
            if answer.failure:
                raise RunError(f"{self._fleet.hosts.describe(host)}: {answer.failure}")
        return answers
