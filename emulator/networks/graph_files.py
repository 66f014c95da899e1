"""Graphs from files, whose content tells their format."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from emulator.errors import InputError
from emulator.files.collector import collector_paused
from emulator.files.reading import content_suffix, open_bytes, read_opening, read_text
from emulator.networks.assembly import assemble
from emulator.networks.communities import label_from_file
from emulator.networks.conversion import from_networkx
from emulator.networks.edge_lists import read_edge_list
from emulator.networks.graph import Graph
from emulator.networks.ids import as_ids
from emulator.networks.limits import check_size
from emulator.scenario.networks import GraphFile

_GML_START = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_OTHER_FORMAT = re.compile(r"(?i)[{\[]|\*(?:vertices|network)|(?:strict +)?(?:di)?graph\b.*\{")
_OPENING_BYTES = 4096


def read_graph(spec: GraphFile) -> Graph:
    path, suffix = spec.path, content_suffix(spec.path)
    opening = read_opening(path, _OPENING_BYTES).decode("utf-8-sig", "replace").lstrip()
    if suffix == ".gml" or _GML_START.search(opening):
        return _read_gml(spec)
    if suffix == ".graphml" or opening.startswith("<"):
        graph = _read_graphml(spec)
    elif _OTHER_FORMAT.match(opening) or suffix == ".adjlist":
        raise InputError(f"{path}: save it as an edge list, or as GML, GraphML or Matrix Market")
    elif spec.communities is not None:
        raise InputError(
            f"network.communities: {path.name} has no node attributes;"
            " give a file of `node label` rows as network.labels"
        )
    elif suffix == ".mtx" or opening.lower().lstrip("%").startswith("matrixmarket"):
        graph = _parse(path, "Matrix Market", _parse_matrix_market)
    else:
        graph = read_edge_list(path, read_text(path))
    return _labelled(graph, spec)


def _labelled(graph: Graph, spec: GraphFile) -> Graph:
    if spec.labels is None:
        return graph
    notes = tuple(note for note in graph.notes if not note.startswith("Communities"))
    return label_from_file(replace(graph, notes=notes), spec.labels)


def _parse(path: Path, form: str, parser: Callable[[Path], Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parser(path)
    except InputError:
        raise
    except Exception as error:  # these parsers meet a damaged file with errors of every kind
        cause = re.sub(r"at \((\d+), (\d+)\)", r"at line \1, column \2", str(error))
        raise InputError(f"{path}: is not valid {form}: {cause[:300]}") from None


def _from_parsed(source: Any, spec: GraphFile) -> Graph:
    nodes = list(source)
    ids = as_ids(nodes)
    order = nodes if ids.dtype == object else [nodes[index] for index in np.argsort(ids)]
    return from_networkx(source, spec.path, spec.communities, order)


@collector_paused()
def _read_graphml(spec: GraphFile) -> Graph:
    return _from_parsed(_parse(spec.path, "GraphML", _parse_graphml), spec)


@collector_paused()
def _read_gml(spec: GraphFile) -> Graph:
    """Ids order the nodes. Labels name them if all differ and none could be taken for an id."""
    source = _parse(spec.path, "GML", _parse_gml)
    graph = _from_parsed(source, spec)
    label_of = {str(node): str(label).strip() for node, label in source.nodes("label", default="")}
    labels = [label_of[str(name)] for name in graph.names]
    if len(set(labels)) < len(labels) or any(re.fullmatch(r"[-+]?\d*", label) for label in labels):
        return _labelled(graph, spec)
    try:
        return replace(_labelled(graph, spec), names=labels)
    except InputError:  # a file of labels may list nodes by either
        return _labelled(replace(graph, names=labels), spec)


def _parse_gml(path: Path) -> Any:
    import networkx as nx

    # Published files often repeat an edge without declaring a multigraph.
    text = _GML_START.sub(r"\g<0> multigraph 1 ", read_text(path), count=1)
    return nx.parse_gml(text, label=None)


def _parse_graphml(path: Path) -> Any:
    import networkx as nx

    return nx.read_graphml(open_bytes(path))


def _parse_matrix_market(path: Path) -> Graph:
    from scipy.io import mminfo, mmread

    content = (read_text(path).strip() + "\n").encode()
    rows, columns, entries, _, field, _ = mminfo(io.BytesIO(content))
    if rows != columns or field == "complex":
        raise InputError(
            f"{path}: holds a {field} matrix of {rows} by {columns}; a graph's is square and real"
        )
    check_size(path, rows, entries / 2)
    matrix = sparse.coo_array(mmread(io.BytesIO(content)))
    matrix.eliminate_zeros()
    weights = {} if field == "pattern" else {"weight": matrix.data.astype(float)}
    return assemble(path, range(1, rows + 1), matrix.row, matrix.col, weights, directed=True)
