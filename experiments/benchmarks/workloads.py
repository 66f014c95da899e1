"""The scenarios that the groups share."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias
from unittest import mock

Sections: TypeAlias = dict[str, Any]

DIMENSION = 124
NETS = Path(__file__).parents[1] / "learning" / "nets.py"
RUNTIMES: dict[str, Sections] = {
    "sim": {"backend": "sim"},
    "shared": {"backend": "ray", "actors": 2},
    "per-node": {"backend": "ray", "actors": "per-node"},
    "processes": {"backend": "processes", "actors": "per-node"},
}


def routed(switched: bool) -> AbstractContextManager[object]:
    """Runs in this block use switches, or direct streams, even where that is slower."""
    return mock.patch("emulator.coordinator.backends.switches_pay", return_value=switched)


def dense(nodes: int) -> Sections:
    """Communities of 30% and 70% of the nodes, with p_in 0.9 and p_out 0.1."""
    fewer = round(0.3 * nodes)
    return {"kind": "sbm", "sizes": [fewer, nodes - fewer], "p_in": 0.9, "p_out": 0.1}


def sparse(nodes: int) -> Sections:
    """Two equal communities, of degree 25 however large: 22.5 edges inside and 2.5 between."""
    half = nodes // 2
    inside, between = min(22.5 / half, 1), min(2.5 / half, 1)
    return {"kind": "sbm", "sizes": [half, half], "p_in": inside, "p_out": between}


def regular(nodes: int, degree: int) -> Sections:
    """A ring, or else a random graph."""
    generator, args = ("cycle", [nodes]) if degree == 2 else ("random_regular", [degree, nodes])
    return {"kind": "networkx", "generator": generator, "args": args}


def moving(nodes: int) -> Sections:
    """As crowded as Floating Gossip's default, which has 200 nodes in a square of 200 m."""
    return {"kind": "mobility", "nodes": nodes, "side": f"{(200 * nodes) ** 0.5:.1f}m"}


def scenario(network: Sections, runtime: str = "sim", **protocol: Any) -> Sections:
    return {"seed": 1, "network": network, "protocol": protocol, "runtime": RUNTIMES[runtime]}


def with_latency(sections: Sections, latency: str) -> Sections:
    return sections | {"links": {"latency": latency}}
