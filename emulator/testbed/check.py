"""`testbed check`: measures the devices and their links, and then rehearses a run on them."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from statistics import median

import numpy as np

from emulator.errors import RunError
from emulator.links.build import build_links
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.runtime.assignment import Settings
from emulator.runtime.fleet import Fleet
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.job import Job
from emulator.runtime.journal import Progress
from emulator.runtime.pace import Stretch
from emulator.runtime.placement import place_on_devices
from emulator.runtime.stopping import StopRule
from emulator.scenario.links import Links
from emulator.testbed.agents import PATIENCE, find_agents, identify
from emulator.testbed.calibration import device_network
from emulator.testbed.inventory import Inventory, load_inventory
from emulator.testbed.measurements import DeviceFigures, LinkFigures, Measurements

_FEWEST_ROUNDS, _MOST_ROUNDS = 8, 200
Neighbours = Mapping[int, Sequence[int]]
"""Each device's neighbours, all by their places in the inventory."""
Rates = dict[tuple[int, int], float]
"""Bits a second, by sender and receiver."""

_SHARED_BELOW = 0.65
"""Flows share a bottleneck if together they get less than this part of their rates alone.

Two that do get half. Traffic in both directions alone can cost TCP a quarter.
"""
_SUMS_ERR_BY = 1.15
"""The factor by which a sum of competing flows may overstate an uplink's rate."""


def check_devices(
    path: Path, graph: Graph | None, load_for: float, tell: Callable[[str], None]
) -> Measurements:
    """Measure a testbed and store the figures. Neighbours are the graph's, or else a ring."""
    inventory = load_inventory(path)
    names = list(inventory.devices)
    graph = graph or _ring(names)
    devices, _ = device_network(graph, place_on_devices(graph, names))
    places = np.array([names.index(str(name)) for name in devices.names])
    others = np.split(places[devices.senders], devices.adjacency.indptr[1:-1])
    neighbours = {int(host): each.tolist() for host, each in zip(places, others, strict=True)}
    measured = _measure(inventory, neighbours, load_for, tell)
    if measured.links:
        tell("rehearsing")
        rounds = 4 * load_for / max(link.round_trip_s for link in measured.links)
        rounds = int(np.clip(rounds, _FEWEST_ROUNDS, _MOST_ROUNDS))
        measured.round_s = _rehearse(inventory, devices, rounds)
    measured.save(inventory)
    return measured


def _ring(names: list[str]) -> Graph:
    places = np.arange(len(names))
    return Graph(adjacency_from_edges(len(names), places, np.roll(places, 1)), names)


def _rehearse(inventory: Inventory, devices: Graph, rounds: int) -> float:
    """Time a round of consensus on one value in real seconds, with a node on each device."""
    settings = Settings(
        protocol="emulator.protocols.consensus:Consensus",
        parameters={"weights": "metropolis", "lazy": False},
        seed=0,
        network_size=devices.nodes,
        stop=StopRule(rounds),
        shaped=False,
    )
    unshaped = build_links(devices, Links(), None, settings.seed)
    job = Job(settings, devices, unshaped, lambda ids: {"initial": ids[:, None] * 1.0})
    placement = place_on_devices(devices, list(inventory.devices))
    done: list[list[float]] = [[] for _ in placement]
    with Fleet(find_agents(inventory, list(placement))) as fleet:
        fleet.assign(job.assignments(list(placement.values())))
        fleet.reset()
        fleet.pace(Stretch(time.monotonic(), emulated=0, speed=1))
        while min(map(len, done)) <= rounds:
            for host, report in fleet.reports(timeout=0.2):
                assert isinstance(report, Progress)
                done[host] += report.reals
    ends = np.max([reals[: rounds + 1] for reals in done], axis=0)
    return float(np.diff(ends)[rounds // 4 :].mean())  # The first rounds are slow.


def _measure(
    inventory: Inventory, neighbours: Neighbours, load_for: float, tell: Callable[[str], None]
) -> Measurements:
    """Probe each device and link, loading links for `load_for` seconds. `tell` gets progress."""
    names = list(inventory.devices)
    with Fleet(find_agents(inventory, names)) as fleet:
        identify(fleet, inventory.sources())
        prober = _Prober(fleet, load_for)
        pings = {}
        alone: Rates = {}
        together: Rates = {}
        for host, others in neighbours.items():
            tell(f"measuring {names[host]}")
            for other in others:
                pings[host, other] = prober.ping(host, other)
                alone |= prober.rates({host: [other]})
            together |= prober.rates({host: others})
        tell("measuring all links at once")
        at_once = prober.rates(neighbours)
        rates, uplinks, medium = bottlenecks(alone, together, at_once)
        devices = {
            name: prober.device(
                host, [pings[host, other] for other in neighbours.get(host, ())], uplinks.get(host)
            )
            for host, name in enumerate(names)
        }
    links = [
        LinkFigures(
            sender=names[sender],
            receiver=names[receiver],
            round_trip_s=ping.round_trip,
            round_trip_deviation_s=ping.round_trip_deviation,
            rate_bps=rates[sender, receiver],
        )
        for (sender, receiver), ping in sorted(pings.items())
    ]
    return Measurements(date=str(date.today()), devices=devices, links=links, medium_bps=medium)


def bottlenecks(
    alone: Rates, together: Rates, at_once: Rates
) -> tuple[Rates, dict[int, float], float | None]:
    """Infer each link's rate, the devices' shared uplinks, and any rate that all share.

    Competing flows cannot speed one up, so each link gets the best of its three measurements.
    """
    rates = {link: max(alone[link], together[link], at_once[link]) for link in alone}
    uplinks, separately = {}, 0.0
    for host in {sender for sender, _ in rates}:
        own = [link for link in rates if link[0] == host]
        best = [rates[link] for link in own]
        total = max(*best, *(sum(trial[link] for link in own) for trial in (together, at_once)))
        separately += total
        if len(own) == 1 or total < _SHARED_BELOW * sum(best):
            uplinks[host] = total if total > _SUMS_ERR_BY * max(best) else max(best)
    medium = sum(at_once.values())
    return rates, uplinks, medium if medium < _SHARED_BELOW * separately else None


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

    def rates(self, flows: Neighbours) -> Rates:
        """Measure the rates of these flows, all at the same time."""
        probes = {host: self._probe(others, self._load_for) for host, others in flows.items()}
        return {
            (host, other): link.rate
            for host, answer in self._ask(probes).items()
            for other, link in zip(flows[host], answer.probe.links, strict=True)
        }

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
