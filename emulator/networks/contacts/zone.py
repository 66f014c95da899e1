"""The zone of Floating Gossip: where it lies, who is in it when, and who meets there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emulator.arrays import Ints
from emulator.errors import InputError
from emulator.networks.contacts.intervals import Complexes, unite
from emulator.networks.contacts.motion import Motion
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.shapes import Circle, Polygon, Shape
from emulator.networks.contacts.visits import Visits
from emulator.networks.places import Places
from emulator.scenario.zones import Point, ZoneSpec

_SEGMENTS_AT_ONCE = 2**18
_LEAST_FILL = 1e-4
"""A polygon is refused as a line if its area is below this share of its squared extent."""


@dataclass(frozen=True, eq=False)
class Zone:
    visits: Visits
    plan: ContactPlan
    """The contacts, each cut down to the time that both of its nodes are in the zone."""
    first_visit: Ints
    """For each of those contacts, the visit that its first node is on."""
    second_visit: Ints
    shape: Shape | None
    """The zone's outline. None if the plan has no positions, so that all nodes are inside."""


def zone_of(plan: ContactPlan, spec: ZoneSpec | None = None) -> Zone:
    """Build the zone: by default a circle at the area's centre, as wide as its longer side."""
    if (motion := plan.motion) is None:
        if spec:
            raise InputError(
                "protocol.zone: a contact trace has no positions, so every node is always in the"
                " zone; remove zone or zone_radius"
            )
        if not plan.presence:
            everyone = Visits.throughout(plan.nodes, plan.duration)
            return Zone(everyone, plan, plan.first, plan.second, None)
        shape, visits = None, plan.presence.select(plan.presence.enter < plan.presence.leave)
    else:
        shape = _shape_of(spec or ZoneSpec(), motion)
        visits = _visits_to(shape, motion)

    def clip(plan: ContactPlan, node: Ints) -> tuple[ContactPlan, Ints, Ints]:
        contact, visit = visits.during(node, plan.start, plan.end)
        start = np.maximum(plan.start[contact], visits.enter[visit])
        end = np.minimum(plan.end[contact], visits.leave[visit])
        return replace(plan.select(contact), start=start, end=end), contact, visit

    plan, _, first_visit = clip(plan, plan.first)
    plan, kept, second_visit = clip(plan, plan.second)
    order = np.lexsort((plan.first * plan.nodes + plan.second, plan.start))
    return Zone(visits, plan.select(order), first_visit[kept[order]], second_visit[order], shape)


def extent_of(motion: Motion) -> str:
    low, high = motion.area
    return (
        f"the nodes keep to x from {low.real:,.0f} to {high.real:,.0f} m and y from"
        f" {low.imag:,.0f} to {high.imag:,.0f} m"
    )


def _shape_of(spec: ZoneSpec, motion: Motion) -> Shape:
    if not spec.polygon:
        centre = _on_map([spec.centre], motion)[0] if spec.centre else motion.centre
        return Circle(complex(centre), spec.radius or motion.side / 2)
    polygon = Polygon(_on_map(spec.polygon, motion))
    extent = np.abs(polygon.corners - polygon.corners[0]).max()
    if polygon.crosses_itself or polygon.area <= _LEAST_FILL * extent**2:
        raise InputError(
            "protocol.zone.polygon: its sides cross, or enclose next to nothing; list the corners"
            " in their order around the zone"
        )
    return polygon


def _on_map(points: Sequence[Point], motion: Motion) -> Complexes:
    places = Places(np.array([each.coordinates for each in points]), points[0].in_degrees)
    return places.on(motion.projection, "protocol.zone")


def _visits_to(shape: Shape, motion: Motion) -> Visits:
    found = []
    for first in range(0, len(motion.node), _SEGMENTS_AT_ONCE):
        part = slice(first, first + _SEGMENTS_AT_ONCE)
        segments = motion.origin[part], motion.velocity[part], motion.start[part], motion.end[part]
        inside, enter, leave = shape.time_inside(*segments)
        found.append(unite(motion.node[part][inside], enter, leave))
    visits = Visits(*unite(*map(np.concatenate, zip(*found, strict=True))))
    if not len(visits):
        middle = shape.corners.mean()
        raise InputError(
            f"protocol.zone: no node ever enters it. It lies around x = {middle.real:,.0f} m and"
            f" y = {middle.imag:,.0f} m, and {extent_of(motion)}"
        )
    return visits
