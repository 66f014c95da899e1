"""Which contacts would carry one followed model, if their sender had news of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.networks.contacts.zone import Zone
from emulator.theory.floating.parameters import Parameters


class Traffic(NamedTuple):
    """The chances that decide how long a contact's list is, for each model that both nodes want."""

    both_send: float
    one_sends: float
    replies: float
    """That the receiver sends its instance too, given that the sender has news."""


@dataclass(frozen=True, eq=False)
class Transfers:
    """Snapshots that travel from one visit to another, sorted by the time that they are taken."""

    sender: Ints
    receiver: Ints
    start: Floats
    arrival: Floats
    release: Floats
    """When the exchange is over, and the receiver can meet another node."""
    success: float
    """The share of attempted transfers that end before their contact does."""
    busy_time: float
    """The node-seconds that all exchanges in the window take."""


def draw_transfers(
    parameters: Parameters,
    zone: Zone,
    subscribes: Bools,
    traffic: Traffic,
    window: tuple[float, float],
    rng: np.random.Generator,
) -> Transfers:
    """Draws a list for each contact up to the window's end. `subscribes` has a flag a visit."""
    count = np.searchsorted(zone.plan.start, window[1], "right")
    start, end = zone.plan.start[:count], zone.plan.end[:count]
    ends = np.stack((zone.first_visit[:count], zone.second_visit[:count]), axis=1)
    shared = subscribes[ends].all(axis=1)

    def sent(models: Ints) -> Ints:
        counts = rng.multinomial(models, [traffic.both_send, traffic.one_sends, 0])
        return 2 * counts[:, 0] + counts[:, 1]

    def done(items: Ints) -> Floats:
        return start + (items > 0) * parameters.setup_time + items * parameters.transfer_time

    others = sent(_other_shared_models(parameters, subscribes[ends], rng))
    usual = others + sent(shared.astype(np.int64))
    with_news = np.where(shared, others + 1 + (rng.random(count) < traffic.replies), usual)
    usual_release, release = np.minimum(done(usual), end), np.minimum(done(with_news), end)
    free = _run_clocks(len(subscribes), ends, start, usual_release, release)
    busy_time = 2 * float((usual_release - start) @ (free[:, 2] & (start >= window[0])))

    # When both ends send, their places in the list differ.
    length = np.maximum(with_news, 1)
    place = rng.integers(length)
    arrival = np.stack((done(1 + place), done(length - place)), axis=1)
    attempted = free[:, :2] & shared[:, None]
    contact, side = np.nonzero(attempted & (arrival <= end[:, None]))
    return Transfers(
        sender=ends[contact, side],
        receiver=ends[contact, 1 - side],
        start=start[contact],
        arrival=arrival[contact, side],
        release=release[contact],
        success=len(contact) / max(int(attempted.sum()), 1),
        busy_time=busy_time,
    )


def _other_shared_models(
    parameters: Parameters, subscribes: Bools, rng: np.random.Generator
) -> Ints:
    """How many models besides the followed one each pair has in common."""
    others = parameters.models - 1
    if parameters.share == 1:
        return np.full(len(subscribes), others)
    first, second = (parameters.subscribed - subscribes.astype(np.int64)).T
    return np.asarray(rng.hypergeometric(first, others - first, second))


def _run_clocks(
    visits: int, ends: Ints, start: Floats, usual_release: Floats, release: Floats
) -> Bools:
    """For each contact: whether its first end can send news, its second can, and both are idle.

    A node with news sends more than usual, so it has a second clock for when it is free again.
    """
    idle_from, sender_from = [0.0] * visits, [0.0] * visits
    free: list[bool] = []
    columns = (column.tolist() for column in (*ends.T, start, usual_release, release))
    for first, second, now, usually, with_news in zip(*columns, strict=True):
        first_idle, second_idle = idle_from[first] <= now, idle_from[second] <= now
        if forward := second_idle and sender_from[first] <= now:
            sender_from[first] = with_news
        if backward := first_idle and sender_from[second] <= now:
            sender_from[second] = with_news
        if both_idle := first_idle and second_idle:
            idle_from[first] = idle_from[second] = usually
        free += forward, backward, both_idle
    return np.array(free, dtype=bool).reshape(-1, 3)
