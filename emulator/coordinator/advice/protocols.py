"""The averaging protocols, ranked by what they would cost on one network."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from emulator.coordinator.forecast import too_large_to_draw
from emulator.coordinator.studies.averaging import AveragingStudy
from emulator.coordinator.studies.pairwise import PairwiseStudy
from emulator.coordinator.studies.structure import limit_of
from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.scenario.averaging import Averaging, Consensus, Pairwise, PushSum
from emulator.scenario.schema import Scenario
from emulator.theory.modes import DENSE_NODES

Spec = Consensus | PushSum | Pairwise


@dataclass(frozen=True)
class Option:
    spec: Spec
    rounds: float
    time_s: float | None
    bytes: float
    """The payload of all messages, each counted once however often it is sent."""

    @property
    def limit(self) -> str:
        return limit_of(self.spec)

    def describe(self) -> dict[str, Any]:
        return {
            "name": protocol_name(self.spec),
            "limit": self.limit,
            "rounds": round(self.rounds),
            "time_s": self.time_s,
            "bytes": round(self.bytes),
        }


def protocol_name(spec: Spec) -> str:
    traits = {
        "Metropolis weights": getattr(spec, "weights", None) == "metropolis",
        "lazy": getattr(spec, "lazy", None),
        "Chebyshev": getattr(spec, "acceleration", None),
        "running sums": getattr(spec, "running_sums", None),
    }
    return ", ".join([spec.kind, *(trait for trait, present in traits.items() if present)])


def rank_protocols(scenario: Scenario, own: Spec, graph: Graph | None) -> list[Option]:
    """Fastest first, then thriftiest. Without a graph, for the scenario's block model."""
    options = [assess(scenario, own, graph)]
    # Pairwise gossip's rounds are no rounds of the others, so only seconds can compare them.
    pairwise = bool(graph and graph.nodes <= DENSE_NODES and options[0].time_s)
    for spec in _alternatives(scenario, own, pairwise):
        with suppress(InputError):  # Such as resending, on links that lose and take no time.
            options.append(assess(scenario, spec, graph))
    return sorted(options, key=lambda option: (option.time_s or option.rounds, option.bytes))


def assess(scenario: Scenario, spec: Spec, graph: Graph | None) -> Option:
    scenario = scenario.model_copy(update={"protocol": spec})
    if graph is None:
        return _on_blocks(scenario)
    if isinstance(spec, Pairwise):
        return _pairwise(PairwiseStudy(scenario, graph, spec))
    study = AveragingStudy(scenario, graph, spec)
    rounds = study.rounds_to_agree
    time = seconds.time if (seconds := study.seconds(rounds)) else None
    return Option(spec, rounds, time, rounds * 2 * graph.edges * study.bits / 8)


def _alternatives(scenario: Scenario, own: Spec, pairwise: bool) -> Iterator[Spec]:
    """The other protocols, with the same task as the scenario's own."""
    others: list[Spec] = [
        Consensus(),
        Consensus(acceleration="chebyshev"),
        Consensus(weights="metropolis"),
        Consensus(weights="metropolis", acceleration="chebyshev"),
        PushSum(),
    ]
    if any(
        kind and kind.settings().get("loss") for kind in (scenario.links, scenario.links.between)
    ):
        others.append(PushSum(running_sums=True))
    if pairwise:
        others.append(Pairwise())
    task = own.model_fields_set & Averaging.model_fields.keys()
    for spec in others:
        if protocol_name(spec) != protocol_name(own):
            shared = task & type(spec).model_fields.keys()
            yield spec.model_copy(update={key: getattr(own, key) for key in shared})


def _pairwise(study: PairwiseStudy) -> Option:
    periods, success = study.rounds_to_agree, study.prediction.success
    # A free node makes an offer, and gets an answer if its neighbour is free too.
    payloads = periods * study.graph.nodes * (success**0.5 + success)
    return Option(study.spec, periods, periods * study.period, payloads * study.bits / 8)


def _on_blocks(scenario: Scenario) -> Option:
    undrawn = too_large_to_draw(scenario)
    assert undrawn is not None
    blocks, workload = undrawn
    rounds = workload.rounds(blocks, workload.expect(blocks).rounds)
    if rounds is None and workload.spec.theory == "paper":
        raise InputError(
            "protocol.theory: the paper's form sees no convergence here; remove the key"
        )
    if rounds is None:
        raise InputError("network: theory sees no convergence at such low degrees; raise p_in")
    time = workload.seconds(blocks, rounds)
    return Option(workload.spec, rounds, time, rounds * 2 * blocks.edges * workload.bits / 8)
