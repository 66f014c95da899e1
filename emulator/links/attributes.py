"""Link settings that a network's edges carry as attributes, such as `latency_ms`."""

import re

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.files.cells import simplify
from emulator.files.table import listing
from emulator.networks.graph import Graph
from emulator.networks.headings import LATENCIES, PERCENT, RATES, split_unit
from emulator.scenario.links import Attribute, Attributes
from emulator.scenario.units import BANDWIDTH, DURATION, parse_share

_UNITS = {"latency": LATENCIES, "jitter": LATENCIES, "bandwidth": RATES, "loss": PERCENT}
_UNITS |= {"packet_loss": PERCENT}
_SYNONYMS = {"packetloss": "packet_loss", "lossrate": "loss"}
_SYNONYMS_WITH_UNIT = {"delay": "latency", "bw": "bandwidth"}
_LIKE_A_SETTING = re.compile(
    r"(?i)latenc|delay|rtt|\bping|jitter|loss|bandwidth|\bbw|capacity|speed"
)


def find_attributes(graph: Graph, named: Attributes) -> dict[str, Attribute]:
    """Find the attribute, and the unit of its bare numbers, for each setting that edges carry."""
    found = {}
    for setting, units in _UNITS.items():
        wanted: Attribute | None = getattr(named, setting)
        if wanted:
            names = [name for name in graph.link_attributes if name.lower() == wanted.name.lower()]
            if not names:
                raise InputError(
                    f"links.attributes.{setting}: the edges have no attribute {wanted.name!r};"
                    f" they have {', '.join(graph.link_attributes) or 'none'}"
                )
        else:
            names = [name for name in graph.link_attributes if _means(name, setting)]
        if names:
            name = min(names, key=lambda name: name != (wanted.name if wanted else setting))
            unit = (wanted and wanted.unit) or split_unit(name, units)[1]
            found[setting] = Attribute(name=name, unit=unit)
    return found


def unused_attribute_notes(graph: Graph, named: Attributes) -> list[str]:
    """A note on the attributes that look like link settings, but set nothing."""
    used = {attribute.name for attribute in find_attributes(graph, named).values()}
    unused = [
        name for name in graph.link_attributes if _LIKE_A_SETTING.search(name) and name not in used
    ]
    note = (
        f"Edge attributes that shape no link unless links.attributes names them: {listing(unused)}."
    )
    return [note] if unused else []


def attribute_values(graph: Graph, attribute: Attribute, setting: str) -> Floats:
    """The attribute of each link in base units, NaN where an edge has none."""
    given = graph.link_attributes[attribute.name].tolist()
    parsed: dict[object, float] = {None: np.nan}
    for link, value in enumerate(given):
        try:
            if value not in parsed:
                parsed[value] = _parse(value, attribute.unit, setting)
        except (ValueError, TypeError) as error:
            unit = "bps" if setting == "bandwidth" else "ms"
            fix = f", or set links.attributes.{setting}: {{name: {attribute.name}, unit: {unit}}}"
            raise InputError(
                f"attribute {attribute.name} of {edge_name(graph, link)}: {error}"
                + (fix if "needs a unit" in str(error) else "")
            ) from None
    return np.array([parsed[value] for value in given])


def edge_name(graph: Graph, link: int) -> str:
    sender, receiver = graph.senders[link], graph.receivers[link]
    return f"the edge from {graph.names[sender]} to {graph.names[receiver]}"


def _means(attribute: str, setting: str) -> bool:
    name, unit = split_unit(attribute, _UNITS[setting])
    if unit and unit not in _UNITS[setting].values():
        return False
    synonyms = _SYNONYMS | (_SYNONYMS_WITH_UNIT if unit else {})
    return synonyms.get(simplify(name), simplify(name)) == setting


def _parse(value: object, unit: str | None, setting: str) -> float:
    text = str(value).strip()
    if unit and text[-1:].isdigit():
        text += unit
    if setting.endswith("loss"):
        loss = float(str(parse_share(text)))
        if not 0 <= loss < 1:
            raise ValueError(f"a loss is from 0 to below 1, or a percentage, unlike {value}")
        return loss
    amount = (BANDWIDTH if setting == "bandwidth" else DURATION).parse(text)
    if setting == "bandwidth" and not amount:
        raise ValueError("nothing passes a bandwidth of 0; remove the edge or the value")
    return amount
