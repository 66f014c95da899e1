"""From a networkx graph to ours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emulator.errors import InputError
from emulator.networks.assembly import as_attribute, assemble
from emulator.networks.communities import label_from_attribute
from emulator.networks.graph import Graph
from emulator.networks.ids import as_ids
from emulator.networks.limits import check_size


def from_networkx(
    source: Any, place: object, communities: str | None, order: Sequence[Any] | None = None
) -> Graph:
    """Nodes keep the order that networkx gives them, unless `order` lists them anew."""
    check_size(place, len(source))
    nodes = list(source if order is None else order)
    names = as_ids(nodes).tolist()
    if len(set(names)) < len(names):
        raise InputError(f"{place}: two nodes are written alike, as 1 and '1' are; rename one")

    index = {node: number for number, node in enumerate(nodes)}
    edges = list(source.edges(data=True))
    ends = np.array([(index[a], index[b]) for a, b, _ in edges], dtype=np.int64).reshape(-1, 2)
    defaults = _defaults(source, "edge_default")
    keys = dict.fromkeys(defaults) | {key: None for *_, data in edges for key in data}
    attributes = {
        str(key): as_attribute(data.get(key, defaults.get(key)) for *_, data in edges)
        for key in keys
    }
    graph = assemble(place, names, ends[:, 0], ends[:, 1], attributes, source.is_directed())
    node_defaults = _defaults(source, "node_default")
    node_data = [{**node_defaults, **source.nodes[node]} for node in nodes]
    return label_from_attribute(graph, node_data, communities)


def _defaults(source: Any, key: str) -> Mapping[str, Any]:
    """GraphML's default values, which networkx keeps aside instead of applying them."""
    defaults = source.graph.get(key)
    return defaults if isinstance(defaults, dict) else {}
