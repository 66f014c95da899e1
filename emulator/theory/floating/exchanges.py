"""What two nodes have for each other when they meet, under either variant of the protocol."""

from typing import NamedTuple

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.theory.floating.prediction import newer_held
from emulator.theory.floating.reach import Reach, subscribers_at
from emulator.theory.floating.transfers import Traffic


class Exchanges(NamedTuple):
    traffic: Traffic
    merged: float
    """The share of transfers that end in a merge."""
    merged_together: float
    """Given one such merge, the chance that the same two nodes have one for another model."""


NO_EXCHANGES = Exchanges(Traffic(0, 0, 0), 0, 0)


def standard_exchanges(reach: Reach, sample: Ints) -> Exchanges:
    """Probes both ends of these transfers, and their union."""
    transfers = reach.transfers
    sender, receiver = transfers.sender[sample], transfers.receiver[sample]
    chances = reach.chances(
        np.tile(transfers.start[sample], 3),
        np.concatenate((sender, receiver, sender)),
        np.concatenate((sender, receiver, receiver)),
    )
    held = newer_held(reach.parameters, reach.ages, chances)[:, -1]
    at_sender, at_receiver, at_either = held.reshape(3, -1)
    news, news_back = -np.expm1(at_receiver - at_either), -np.expm1(at_sender - at_either)
    differ = 1 - (1 - news) * (1 - news_back)
    one_is_empty = np.exp(-at_sender) + np.exp(-at_receiver) - 2 * np.exp(-at_either)
    return _averaged(differ - one_is_empty, one_is_empty, -np.expm1(-at_receiver), news)


def eager_exchanges(reach: Reach, sample: Ints, rng: np.random.Generator) -> Exchanges:
    """Whoever has an instance sends it. Two draws show how far that goes together across models."""
    transfers = reach.transfers
    since = np.stack([first_instances(reach, rng) for _ in range(2)])
    sends = since[:, transfers.sender[sample]] <= transfers.start[sample]
    replies = since[:, transfers.receiver[sample]] <= transfers.start[sample]
    exchanges = _averaged(sends & replies, sends ^ replies, replies, sends)
    return exchanges._replace(merged_together=2 * sends.all(axis=0).sum() / max(sends.sum(), 1))


def first_instances(reach: Reach, rng: np.random.Generator) -> Floats:
    """When each visit gets an instance, by its own first observation or from a peer."""
    parameters, visits, transfers = reach.parameters, reach.visits, reach.transfers
    peers = np.maximum(subscribers_at(visits, reach.subscribes, visits.enter), 1)
    observing = parameters.observation_rate * np.minimum(parameters.observers / peers, 1)
    since = (visits.enter + rng.exponential(1 / observing) + reach.queues.train_delay).tolist()
    merged = transfers.arrival + reach.queues.merge_delay
    columns = transfers.sender, transfers.receiver, transfers.start, merged
    for sender, receiver, start, done in zip(*(each.tolist() for each in columns), strict=True):
        if since[sender] <= start and done < since[receiver]:
            since[receiver] = done
    return np.array(since)


def _averaged(both_send: Array, one_sends: Array, replies: Array, merges: Array) -> Exchanges:
    chances = (float(np.clip(each.mean(), 0, 1)) for each in (both_send, one_sends, replies))
    merged = float(merges.mean())
    return Exchanges(Traffic(*chances), merged, float(np.mean(merges**2)) / merged if merged else 0)
