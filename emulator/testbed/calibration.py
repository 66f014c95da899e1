"""The time that rounds take on a testbed's real links, from what its check measured.

Devices stand in for nodes. In each round a device sends each neighbouring device one frame, with
the rows of all its nodes that have a neighbour there.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from emulator.arrays import Ints
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph, adjacency_from_edges
from emulator.runtime.placement import host_of_nodes, place_on_devices
from emulator.testbed.inventory import load_inventory
from emulator.testbed.measurements import Measurements

_HEADER_BITS = 8 * 190
"""A frame's overhead: protobuf, HTTP/2, TLS, TCP, IP, Ethernet and TCP's acknowledgement."""


def device_network(graph: Graph, placement: Mapping[str, Ints]) -> tuple[Graph, Ints]:
    """Which devices talk to each other, and for each of their links the rows in a frame."""
    device_of, count = host_of_nodes(list(placement.values())), len(placement)
    sent = np.unique(graph.senders.astype(np.int64) * count + device_of[graph.receivers])
    senders, receivers = device_of[sent // count], sent % count
    devices = Graph(adjacency_from_edges(count, senders, receivers), list(placement))
    rows = np.bincount(senders * count + receivers, minlength=count**2).reshape(count, count)
    return devices, rows[devices.senders, devices.receivers]


def measured_timing(
    path: Path, excluded: list[str], graph: Graph, bits: float, notes: list[str]
) -> tuple[Graph, LinkTable] | None:
    """The graph of devices and its measured link table, for messages of this many bits."""
    inventory = load_inventory(path)
    placement = place_on_devices(graph, inventory.without(excluded))
    names, measured = list(placement), Measurements.read(inventory)
    devices, rows = device_network(graph, placement)
    if (
        not measured
        or placement.keys() - measured.devices
        or (devices.edges and not measured.links)
    ):
        notes.append("For predicted seconds on real links, run `gossip-emu testbed check` first.")
        return None
    pairs = [(names[a], names[b]) for a, b in zip(devices.senders, devices.receivers, strict=True)]
    notes.append(f"Predicted seconds rest on the testbed's check of {measured.date}.")
    if guessed := len(set(pairs) - measured.probed.keys()):
        notes.append(
            f"That check left out {guessed} of the {len(pairs)} links between devices, which are"
            " taken to be like their ends' other links; `testbed check --scenario` measures all."
        )
    round_trip, rate = np.reshape([measured.between(*pair) for pair in pairs], (-1, 2)).T
    figures = [measured.devices[name] for name in names]
    frames = rows * bits + _HEADER_BITS
    uplinks = np.array([each.uplink_bps or np.inf for each in figures])
    sending = np.bincount(devices.senders, frames, len(names)) / uplinks
    handling = list(map(measured.handling_s, names, devices.degrees))
    # A device handles one frame while others are on their way, so only the slowest stage counts.
    transfer = np.maximum(frames / rate, np.maximum(sending, handling)[devices.senders])
    transfer = np.maximum(transfer, frames.sum() / (measured.medium_bps or np.inf))
    compute = [
        each.step_s + each.per_value_s * graph.degrees[ids].sum() * bits / 64
        for each, ids in zip(figures, placement.values(), strict=True)
    ]
    return devices, LinkTable(
        latency=round_trip / 2,
        jitter=np.zeros(len(pairs)),
        bandwidth=bits / transfer,
        loss=np.zeros(len(pairs)),
        packet_loss=np.zeros(len(pairs)),
        uplink=np.inf,
        compute=np.array(compute),
        processor_factor=np.zeros(len(names)),
    )
