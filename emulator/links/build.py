"""From the scenario's settings to the settings of every link and node."""

import re

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.attributes import attribute_values, edge_name, find_attributes
from emulator.links.hearing import build_medium
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.networks.lookup import choose_nodes, joins_communities
from emulator.networks.pair_values import read_link_values
from emulator.scenario.links import (
    MOST_PACKET_LOSS,
    Attribute,
    Compute,
    LatencyMatrix,
    Links,
    SlowNodes,
)
from emulator.scenario.presets import RADIOS
from emulator.scenario.units import DURATION

_UNSHAPED = {"latency": 0.0, "jitter": 0.0, "bandwidth": np.inf, "loss": 0.0, "packet_loss": 0.0}
_ROUND_TRIP = re.compile(r"(?i)(?<![a-z])ping|rtt|round.?trip")


def build_links(
    graph: Graph, links: Links, compute: Compute | None, seed: int, moving: bool = False
) -> LinkTable:
    attributes, kind = find_attributes(graph, links.attributes), shared_kind(links, moving)
    settings = {
        key: _per_link(graph, links, key, attributes.get(key), bool(kind)) for key in _UNSHAPED
    }
    if (excess := settings["jitter"] > settings["latency"]).any():
        link = int(excess.argmax())
        jitter, latency = (DURATION.write(settings[key][link]) for key in ("jitter", "latency"))
        raise InputError(
            f"links.jitter: {jitter} is more than the latency of {latency} on"
            f" {edge_name(graph, link)}; lower the jitter or raise the latency"
        )
    stated = measured = np.zeros(graph.nodes)
    if compute:
        factors = compute.factor * _slowdowns(graph, compute.slow, seed)
        if compute.time == "measured":
            measured = factors
        else:
            stated = compute.time * factors
    uplink, downlink = links.uplink or np.inf, links.downlink or np.inf
    table = LinkTable(
        **settings,
        uplink=uplink,
        downlink=downlink,
        compute=stated,
        processor_factor=measured,
        medium=build_medium(graph, links, kind) if kind else None,
    )
    check_links(table, links)
    return table


def shared_kind(links: Links, moving: bool = False) -> str | None:
    """The kind of medium that the links share, or None if they are separate, as contacts are."""
    presets = {links.preset, links.between and links.between.preset} - {None}
    kind = links.medium or ("ad-hoc" if presets & RADIOS.keys() and not moving else "separate")
    if kind == "separate":
        if links.range:
            raise InputError("links.range: has no effect on separate links; set links.medium")
        return None
    shared = f"the {kind} medium" + " that a radio's preset shares" * (not links.medium)
    for key, stated, cause in (
        ("medium", moving, "each contact is a link of its own"),
        ("uplink", links.uplink, "the air takes the place of a node's uplink"),
        ("downlink", links.downlink, "the air takes the place of a node's downlink"),
        ("between.preset", presets - {links.preset}, "all links have the same kind of radio"),
    ):
        if stated:
            raise InputError(
                f"links.{key}: does not go with {shared}, as {cause}; remove it, or set"
                " links.medium: separate"
            )
    return kind


def check_links(table: LinkTable, links: Links) -> None:
    """Refuse settings that would have no effect, or that nothing is known about."""
    unlimited, dropping = np.isinf(table.bandwidth), table.packet_loss > 0
    if table.medium and unlimited.any():
        raise InputError("links.medium: needs the rate on the air; set links.bandwidth or a preset")
    if dropping.any() and (unlimited & (table.latency == 0))[dropping].all():
        raise InputError(
            "links.packet_loss: costs round trips, which take no time on links without latency or"
            " bandwidth; set one of them"
        )
    if (worst := table.packet_loss.max(initial=0)) > MOST_PACKET_LOSS:
        raise InputError(
            f"links.packet_loss: an edge has {worst:.0%}, and TCP's time is known only up to"
            f" {MOST_PACKET_LOSS:.0%}; name the attribute under links.attributes.loss if whole"
            " messages are lost"
        )
    if dropping.any() and links.framing.header and not links.framing.tcp:
        raise InputError(
            f"links.packet_loss: slows TCP down, which {links.preset} does not carry here; use"
            " links.loss"
        )


def _per_link(
    graph: Graph, links: Links, setting: str, attribute: Attribute | None, on_air: bool
) -> Floats:
    """One setting of every link: the general value, overlaid by ever more specific ones."""
    sources = []
    if attribute:
        sources.append((f"attribute {attribute.name}", attribute_values(graph, attribute, setting)))
    if (matrix := links.latency_matrix) and setting == "latency":
        sources.append((str(matrix.path), _matrix_values(graph, matrix)))

    # Where single links have values, the others do not silently go unshaped.
    general = links.settings(on_air).get(setting, np.nan if sources else _UNSHAPED[setting])
    values = np.broadcast_to(general, graph.senders.shape)
    if links.between and setting in (between := links.between.settings(on_air)):
        values = np.where(joins_communities(graph, "links.between"), between[setting], values)
    for _, given in sources:
        values = np.where(np.isnan(given), values, given)
    if sources and (gaps := np.isnan(values)).any():
        raise InputError(
            f"{sources[-1][0]}: no {setting} for {gaps.sum() // 2:,} of {graph.edges:,} edges, such"
            f" as {edge_name(graph, int(gaps.argmax()))}; set links.{setting} for those"
        )
    return values


def _matrix_values(graph: Graph, matrix: LatencyMatrix) -> Floats:
    values, heading, unit = read_link_values(matrix.path, graph, matrix.columns, matrix.crop)
    if not (stated := matrix.unit or unit):
        raise InputError(f"links.latency_matrix.unit: {matrix.path.name} states none; add it")
    if unit and DURATION.scale(unit) != DURATION.scale(stated):
        raise InputError(f"links.latency_matrix.unit: {stated} does not fit the heading {heading}")
    round_trip = (
        bool(_ROUND_TRIP.search(heading)) if matrix.round_trip is None else matrix.round_trip
    )
    return values * (float(DURATION.scale(stated)) / (2 if round_trip else 1))


def _slowdowns(graph: Graph, slow: SlowNodes | None, seed: int) -> Floats:
    if slow is None:
        return np.ones(graph.nodes)
    chosen = choose_nodes(graph, slow.nodes, slow.fraction, seed, "compute.slow")
    return np.where(chosen, slow.factor, 1.0)
