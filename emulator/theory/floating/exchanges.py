"""What two nodes have for each other when they meet, under either variant of the protocol."""

from typing import NamedTuple

import numpy as np

from emulator.arrays import Floats
from emulator.theory.floating.prediction import newer_held
from emulator.theory.floating.reach import Reach, subscribers_at
from emulator.theory.floating.transfers import Meetings


class Exchanges(NamedTuple):
    """Chances for each meeting."""

    holds: Floats
    """That its sender, and in the second row its receiver, has an instance."""
    both_send: Floats
    one_sends: Floats
    merged: Floats
    """That the sender's instance, if it arrives, is merged."""
    merged_twice: Floats
    """That this holds for two given models."""


def standard_exchanges(reach: Reach, meetings: Meetings) -> Exchanges:
    """Probes both ends of each meeting, and their union."""
    sender, receiver, time = meetings
    chances = reach.chances(
        np.tile(time, 3),
        np.concatenate((sender, receiver, sender)),
        np.concatenate((sender, receiver, receiver)),
    )
    held = newer_held(reach.parameters, reach.ages, chances)[:, -1].reshape(3, -1)
    ends, either = held[:2], np.max(held, axis=0)
    news_back, news = -np.expm1(ends - either)
    differ = 1 - (1 - news) * (1 - news_back)
    one_is_empty = np.exp(-ends).sum(axis=0) - 2 * np.exp(-either)
    both_send = np.maximum(differ - one_is_empty, 0)
    return Exchanges(-np.expm1(-ends), both_send, one_is_empty, news, news**2)


def eager_exchanges(reach: Reach, meetings: Meetings) -> Exchanges:
    """Whoever has an instance sends it. A second draw stands for a second model."""
    ends = np.stack((meetings.sender, meetings.receiver))
    holds, again = (1.0 * (first_instances(reach)[ends] <= meetings.time) for _ in range(2))
    sends, replies = holds
    return Exchanges(holds, sends * replies, np.abs(sends - replies), sends, sends * again[0])


def first_instances(reach: Reach) -> Floats:
    """When each visit gets an instance, by its own first observation or from a peer."""
    parameters, visits, transfers = reach.parameters, reach.visits, reach.transfers
    peers = np.maximum(subscribers_at(visits, reach.subscribes, visits.enter), 1)
    observing = parameters.observation_rate * np.minimum(parameters.observers / peers, 1)
    observed = visits.enter + reach.rng.exponential(1 / observing)
    since = (observed + reach.queues.train_delay).tolist()
    columns = (each.tolist() for each in (*transfers.delivered, reach.usable))
    for sender, receiver, start, usable in zip(*columns, strict=True):
        if since[sender] <= start and usable < since[receiver]:
            since[receiver] = usable
    return np.array(since)
