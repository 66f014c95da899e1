"""What a round is over contacts: the mean time from one of a node's contacts to its next."""

import math
from typing import NamedTuple

from emulator.errors import InputError
from emulator.networks.contacts.build import build_contacts
from emulator.networks.contacts.plan import ContactPlan
from emulator.scenario.contacts import ContactNetwork, MobilityNetwork


class Rounds(NamedTuple):
    plan: ContactPlan
    period: float
    available: int
    """How many rounds the plan covers."""


def generated_rounds(
    network: MobilityNetwork, seed: int, rounds: int, period: float | None = None
) -> Rounds:
    period = period or time_between_contacts(network)
    return Rounds(build_contacts(network, seed, max(rounds, 1) * period), period, rounds)


def recorded_rounds(
    network: ContactNetwork, seed: int, rounds: int | None, period: float | None = None
) -> Rounds:
    """The whole recording, which must last for the rounds that the user asks for."""
    plan = build_contacts(network, seed)
    period = period or _rounded(plan.duration * plan.nodes / (2 * max(plan.contacts, 1)))
    if not period:
        raise InputError(f"network.path: the recording lasts {plan.duration:g} s; use a longer one")
    available = math.floor(plan.duration / period) + 1
    if rounds is not None and rounds > available:
        raise InputError(
            f"protocol.rounds: the recording ends after {available:,} rounds of {period:,g} s, not"
            f" {rounds:,}; lower it, or leave it out"
        )
    return Rounds(plan, period, available)


def time_between_contacts(network: MobilityNetwork) -> float:
    """As if nodes were spread evenly, which is close enough for a unit of time."""
    swept = 8 / math.pi * network.range * network.speed
    return _rounded(network.side**2 / (swept * (network.nodes - 1)))


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.2g}")
