"""From the scenario's settings to the settings of every link and node."""

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.networks.lookup import choose_nodes, joins_communities
from emulator.networks.node_tables import read_link_values
from emulator.scenario.links import Attribute, Compute, LatencyMatrix, Links, SlowNodes
from emulator.scenario.units import BANDWIDTH, DURATION, parse_share

_UNSHAPED = {"latency": 0.0, "jitter": 0.0, "bandwidth": np.inf, "loss": 0.0}


def build_links(graph: Graph, links: Links, compute: Compute | None, seed: int) -> LinkTable:
    settings = {setting: _per_link(graph, links, setting) for setting in _UNSHAPED}
    if (excess := settings["jitter"] > settings["latency"]).any():
        link = int(excess.argmax())
        jitter, latency = (DURATION.write(settings[key][link]) for key in ("jitter", "latency"))
        raise InputError(
            f"links.jitter: {jitter} is more than the latency of {latency} on"
            f" {_edge_name(graph, link)}; lower the jitter or raise the latency"
        )
    stated = measured = np.zeros(graph.nodes)
    if compute:
        factors = compute.factor * _slowdowns(graph, compute.slow, seed)
        if compute.time == "measured":
            measured = factors
        else:
            stated = compute.time * factors
    return LinkTable(
        **settings, uplink=links.uplink or np.inf, compute=stated, processor_factor=measured
    )


def _per_link(graph: Graph, links: Links, setting: str) -> Floats:
    """One setting of every link: the general value, overlaid by ever more specific ones."""
    general = links.settings().get(setting, _UNSHAPED[setting])
    values = np.broadcast_to(general, graph.senders.shape)
    if links.between and setting in (between := links.between.settings()):
        values = np.where(joins_communities(graph, "links.between"), between[setting], values)
    if attribute := _attribute(graph, links, setting):
        given = _attribute_values(graph, attribute, setting)
        values = np.where(np.isnan(given), values, given)
    if links.latency_matrix and setting == "latency":
        given = _matrix_values(graph, links.latency_matrix)
        if (unknown := np.isnan(given) & (values == 0)).any():
            raise InputError(
                f"{links.latency_matrix.path}: no latency for"
                f" {_edge_name(graph, int(unknown.argmax()))}; set links.latency for such pairs"
            )
        values = np.where(np.isnan(given), values, given)
    return values


def _attribute(graph: Graph, links: Links, setting: str) -> Attribute | None:
    named: Attribute | None = getattr(links.attributes, setting)
    wanted = named.name if named else setting
    for name in sorted(graph.link_attributes, key=lambda name: name != wanted):
        if name.lower() == wanted.lower():
            return Attribute(name=name, unit=named.unit if named else None)
    if named:
        raise InputError(
            f"links.attributes.{setting}: the edges have no attribute {wanted!r};"
            f" they have {', '.join(graph.link_attributes) or 'none'}"
        )
    return None


def _attribute_values(graph: Graph, attribute: Attribute, setting: str) -> Floats:
    """The attribute in base units, NaN where an edge has none."""
    given = graph.link_attributes[attribute.name].tolist()
    parsed: dict[object, float] = {None: np.nan}
    for link, value in enumerate(given):
        try:
            if value not in parsed:
                parsed[value] = _parse_setting(value, attribute.unit, setting)
        except (ValueError, TypeError) as error:
            unit = "bps" if setting == "bandwidth" else "ms"
            fix = f", or set links.attributes.{setting}: {{name: {attribute.name}, unit: {unit}}}"
            raise InputError(
                f"attribute {attribute.name} of {_edge_name(graph, link)}: {error}"
                + (fix if "needs a unit" in str(error) else "")
            ) from None
    return np.array([parsed[value] for value in given])


def _parse_setting(value: object, unit: str | None, setting: str) -> float:
    text = str(value).strip()
    if unit and text[-1:].isdigit():
        text += unit
    if setting == "loss":
        loss = float(str(parse_share(text)))
        if not 0 <= loss < 1:
            raise ValueError(f"a loss is from 0 to below 1, or a percentage, unlike {value}")
        return loss
    amount = (BANDWIDTH if setting == "bandwidth" else DURATION).parse(text)
    if setting == "bandwidth" and not amount:
        raise ValueError("nothing passes a bandwidth of 0; remove the edge or the value")
    return amount


def _matrix_values(graph: Graph, matrix: LatencyMatrix) -> Floats:
    scale = float(DURATION.scale(matrix.unit)) / (2 if matrix.round_trip else 1)
    return read_link_values(matrix.path, graph) * scale


def _slowdowns(graph: Graph, slow: SlowNodes | None, seed: int) -> Floats:
    if slow is None:
        return np.ones(graph.nodes)
    chosen = choose_nodes(graph, slow.nodes, slow.fraction, seed, "compute.slow")
    return np.where(chosen, slow.factor, 1.0)


def _edge_name(graph: Graph, link: int) -> str:
    sender, receiver = graph.senders[link], graph.receivers[link]
    return f"the edge from {graph.names[sender]} to {graph.names[receiver]}"
