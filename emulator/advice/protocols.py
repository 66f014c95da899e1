"""The averaging protocols, ranked by what they would cost on one network."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from emulator.errors import InputError
from emulator.methods.averaging import AveragingSpec, too_large_to_draw
from emulator.methods.consensus import ConsensusSpec
from emulator.methods.pairwise import PairwiseMethod, PairwiseSpec
from emulator.methods.push_sum import PushSumSpec
from emulator.networks.graph import Graph
from emulator.planning.plan import plan
from emulator.scenario.protocol import ProtocolSpec
from emulator.scenario.schema import Scenario
from emulator.theory.modes import MOST_DENSE_NODES


@dataclass(frozen=True)
class Option:
    spec: ProtocolSpec
    rounds: float
    time_s: float | None
    bytes: float
    """The payload of all messages, with those that are sent again."""
    energy_j: float | None = None

    @property
    def limit(self) -> str:
        by_degree = getattr(self.spec, "weights", None) == "neighbour"
        return "degree-weighted mean" if by_degree else "mean"

    def describe(self) -> dict[str, Any]:
        return {
            "name": protocol_name(self.spec),
            "limit": self.limit,
            "rounds": round(self.rounds),
            "time_s": self.time_s,
            "bytes": round(self.bytes),
            "energy_j": self.energy_j,
        }


def protocol_name(spec: ProtocolSpec) -> str:
    traits = {
        "Metropolis weights": getattr(spec, "weights", None) == "metropolis",
        "lazy": getattr(spec, "lazy", None),
        "Chebyshev": getattr(spec, "acceleration", None),
        "running sums": getattr(spec, "running_sums", None),
    }
    return ", ".join([spec.kind, *(trait for trait, present in traits.items() if present)])


def rank_protocols(scenario: Scenario, own: ProtocolSpec, graph: Graph | None) -> list[Option]:
    """Fastest first, then thriftiest. Without a graph, for the scenario's block model."""
    options = [assess(scenario, own, graph)]
    # Pairwise gossip's rounds are no rounds of the others, so only seconds can compare them.
    pairwise = bool(graph and graph.nodes <= MOST_DENSE_NODES and options[0].time_s)
    for spec in _alternatives(scenario, own, pairwise):
        with suppress(InputError):  # Such as resending, on links that lose and take no time.
            options.append(assess(scenario, spec, graph))
    return sorted(options, key=lambda option: (option.time_s or option.rounds, option.bytes))


def assess(scenario: Scenario, spec: ProtocolSpec, graph: Graph | None) -> Option:
    scenario = scenario.model_copy(update={"protocol": spec})
    if graph is None:
        return _on_blocks(scenario)
    planned = plan(scenario, graph)
    method = planned.method
    rounds, payloads = method.rounds or 0, 2.0 * graph.edges
    if isinstance(method, PairwiseMethod) and not method.task.model:
        # A free node makes an offer, and gets an answer if its neighbour is free too.
        payloads = graph.nodes * (method.on_edges.success**0.5 + method.on_edges.success)
    if method.resends and graph.edges:
        payloads *= float(np.mean(1 / (1 - method.setup.links.loss)))
    time = method.timing.time_of(rounds)
    used = planned.energy and planned.energy.predict({"rounds": rounds, "time_s": time})
    joules = used.sections["predicted"]["energy_j"] if used else None
    return Option(spec, rounds, time, rounds * payloads * method.costs.bits / 8, joules)


def _alternatives(scenario: Scenario, own: ProtocolSpec, pairwise: bool) -> Iterator[ProtocolSpec]:
    """The other protocols, with the same task as the scenario's own."""
    others: list[ProtocolSpec] = [
        ConsensusSpec(),
        ConsensusSpec(acceleration="chebyshev"),
        ConsensusSpec(weights="metropolis"),
        ConsensusSpec(weights="metropolis", acceleration="chebyshev"),
        PushSumSpec(),
    ]
    if any(
        kind and kind.settings().get("loss") for kind in (scenario.links, scenario.links.between)
    ):
        others.append(PushSumSpec(running_sums=True))
    if pairwise:
        others.append(PairwiseSpec())
    task = own.model_fields_set & AveragingSpec.model_fields.keys() - {"kind", "period"}
    for spec in others:
        if protocol_name(spec) != protocol_name(own):
            shared = task & type(spec).model_fields.keys()
            yield spec.model_copy(update={key: getattr(own, key) for key in shared})


def _on_blocks(scenario: Scenario) -> Option:
    undrawn = too_large_to_draw(scenario)
    assert undrawn is not None
    blocks, workload = undrawn
    rounds = workload.rounds(blocks, workload.expect(blocks).rounds)
    if rounds is None and workload.form == "paper":
        raise InputError(
            "protocol.theory: the paper's form sees no convergence here; remove the key"
        )
    if rounds is None:
        raise InputError("network: theory sees no convergence at such low degrees; raise p_in")
    assert workload.links
    losses = np.where(blocks.within, workload.links.inside.loss, workload.links.between.loss)
    tries = np.average(1 / (1 - losses * workload.resends), weights=blocks.links)
    sent = rounds * 2 * blocks.edges * tries * workload.bits / 8
    return Option(scenario.protocol, rounds, workload.seconds(blocks, rounds), sent)
