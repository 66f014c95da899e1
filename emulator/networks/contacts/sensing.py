"""Which nodes of a zone are near enough to record something that happens at a place."""

from typing import NamedTuple

import numpy as np

from emulator.arrays import Bools, Floats, Ints
from emulator.errors import InputError
from emulator.networks.contacts.intervals import Complexes, expand
from emulator.networks.contacts.motion import Motion
from emulator.networks.contacts.visits import Visits

_PAIRS_AT_ONCE = 2**20
_MOST_SIGHTINGS = 10_000_000


class Sightings(NamedTuple):
    """Pairs of an event and a visit, sorted by event, and then from near to far."""

    event: Ints
    visit: Ints

    def nearest(self, most: int, eligible: Bools | None = None) -> "Sightings":
        """Keep the `most` nearest visits of each event, among those flagged as `eligible`."""
        event, visit = (each if eligible is None else each[eligible[self.visit]] for each in self)
        near = np.arange(len(event)) - event.searchsorted(event) < most
        return Sightings(event[near], visit[near])


def sightings_of(
    times: Floats, places: Complexes, radius: float, visits: Visits, motion: Motion
) -> Sightings:
    """The visits that are under way within `radius` of each event. `times` ascend."""
    first, beyond = times.searchsorted(visits.enter), times.searchsorted(visits.leave)
    passes, found = 1 + int((beyond - first).sum()) // _PAIRS_AT_ONCE, []
    for some in np.array_split(np.arange(len(visits)), passes):
        place, rank = expand((beyond - first)[some])
        visit = some[place]
        event = first[visit] + rank
        distance = np.abs(motion.places(visits.node[visit], times[event]) - places[event])
        found.append([each[distance <= radius] for each in (event, visit, distance)])
        if sum(len(each[0]) for each in found) > _MOST_SIGHTINGS:
            raise InputError(
                f"protocol.sensing_range: observations are within range of over {_MOST_SIGHTINGS:,}"
                " nodes in all; lower it, or observation_rate or duration"
            )
    event, visit, distance = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((distance, event))
    return Sightings(event[order], visit[order])
