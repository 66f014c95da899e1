"""What community structure alone says of an averaging scenario: the `ensemble` section."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.scenario.averaging import Agreement, Consensus, PushSum
from emulator.scenario.links import Attributes
from emulator.scenario.schema import Scenario
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.explain import Explanation
from emulator.theory.ensemble.faster import accelerated_rounds, lossy_rounds
from emulator.theory.ensemble.predict import EnsemblePrediction, predict_ensemble
from emulator.theory.ensemble.rounds import Task
from emulator.theory.ensemble.seconds import BlockLinks, LinkSettings, ensemble_seconds


@dataclass(frozen=True)
class Workload:
    """A scenario without its network, as the theory of block models takes it."""

    spec: Consensus | PushSum
    dimension: int
    links: BlockLinks | None
    """None if single links or nodes have settings of their own."""

    @classmethod
    def of(cls, scenario: Scenario, spec: Consensus | PushSum, dimension: int) -> Self:
        return cls(spec, dimension, _block_links(scenario))

    @property
    def task(self) -> Task:
        if isinstance(self.spec, PushSum):
            return Task("push-sum", self.spec.epsilon, self.dimension)
        return Task(self.spec.weights, self.spec.epsilon, self.dimension, bool(self.spec.lazy))

    @property
    def bits(self) -> int:
        """The payload of one message. Push-sum's has the mass too."""
        return 64 * (self.dimension + isinstance(self.spec, PushSum))

    @property
    def accelerated(self) -> bool:
        return isinstance(self.spec, Consensus) and self.spec.acceleration is not None

    @property
    def resends(self) -> bool:
        return not (isinstance(self.spec, PushSum) and self.spec.running_sums)

    @property
    def timed(self) -> bool:
        return self.links is not None and self.links.table(np.array([False, True]), 1).shaped

    def decide_laziness(self, network: Graph | Blocks, notes: list[str]) -> bool:
        """As the scenario says, or else as the network needs."""
        if not isinstance(self.spec, Consensus):
            return False
        if self.accelerated or not self.task.oscillates_on(network):
            return bool(self.spec.lazy)
        if self.spec.lazy is False:
            raise InputError(
                "protocol.lazy: the network is bipartite, so values would oscillate for ever;"
                " leave lazy out, or set protocol.weights: metropolis"
            )
        if self.spec.lazy is None:
            notes.append("The network is bipartite, so nodes move only half way each round.")
        return True

    def describe(self, lazy: bool) -> dict[str, Any]:
        """The keys of the summary's `protocol` that tell the variants apart."""
        if isinstance(self.spec, PushSum):
            return {"running_sums": self.spec.running_sums, "limit": limit_of(self.spec)}
        return {
            "weights": self.spec.weights,
            "acceleration": self.spec.acceleration,
            "limit": limit_of(self.spec),
            "lazy": lazy,
        }

    def expect(self, blocks: Blocks) -> EnsemblePrediction:
        """Of the mixing alone."""
        return predict_ensemble(blocks, self.task, form=self.spec.theory)

    def rounds(self, blocks: Blocks, plain: float | None) -> float | None:
        """This protocol's rounds, where its mixing alone would take `plain`."""
        if not plain:
            return plain
        if self.accelerated:
            return accelerated_rounds(blocks, self.task, plain)
        if not self.resends and self.links:
            losses = self.links.inside.loss, self.links.between.loss
            return lossy_rounds(blocks, self.task, plain, *losses)
        return plain

    def seconds(self, blocks: Blocks, rounds: float | None) -> float | None:
        if self.links is None or rounds is None or not self.timed:
            return None
        links = self.links if self.resends else self.links.everywhere(loss=0)
        return ensemble_seconds(blocks, links, self.bits, rounds)


def limit_of(spec: Agreement) -> str:
    """What the nodes come to agree on."""
    weighted = isinstance(spec, Consensus) and spec.weights == "neighbour"
    return "degree-weighted mean" if weighted else "mean"


def ensemble_section(
    blocks: Blocks, expected: EnsemblePrediction, workload: Workload
) -> dict[str, Any]:
    rounds = workload.rounds(blocks, expected.rounds)
    # A sample's rounds may lie below the theory's plateau.
    plateau = expected.plateau_rounds and min(expected.plateau_rounds, expected.rounds or np.inf)
    return {
        "lambda2": expected.lambda2,
        "rounds": rounds,
        "time_s": workload.seconds(blocks, rounds),
        "delta": _prevalence(blocks),
        "critical_delta": expected.critical_delta,
        "regime": expected.regime,
        "plateau_rounds": workload.rounds(blocks, plateau),
        "method": "sampled" if expected.samples else workload.spec.theory,
        "samples": expected.samples,
        "warnings": expected.warnings,
    }


def fit_section(explanation: Explanation) -> dict[str, Any]:
    fit = explanation.fit
    return {
        "detected": fit.detected,
        "sizes": fit.blocks.sizes.astype(int),
        "matrix": fit.blocks.probabilities,
        "modularity": fit.modularity,
        "explained": fit.explained,
        "degree_dispersion": fit.degree_dispersion,
        "lambda2_ratio": explanation.lambda2_ratio,
        "convincing": explanation.convincing,
    }


def communities_limit(ensemble: dict[str, Any], timed: bool) -> bool:
    """Whether they cost more than anything else: over half of the rounds, or all there is."""
    if ensemble.get("regime") != "bottleneck":
        return False
    rounds, plateau = ensemble["rounds"], ensemble["plateau_rounds"]
    return not (timed and rounds and plateau) or rounds >= 2 * plateau


def _prevalence(blocks: Blocks) -> float | None:
    """p_in - p_out, if there is just one of each."""
    inside = np.unique(blocks.probabilities.diagonal())
    between = np.unique(blocks.probabilities[blocks.within == 0])
    return float(inside[0] - between[0]) if len(inside) == len(between) == 1 else None


def _block_links(scenario: Scenario) -> BlockLinks | None:
    links, compute = scenario.links, scenario.compute
    if links.latency_matrix or links.attributes != Attributes() or (compute and compute.slow):
        return None
    inside = links.settings()
    between = inside | (links.between.settings() if links.between else {})
    step = compute.time * compute.factor if compute and compute.time != "measured" else 0.0
    return BlockLinks(LinkSettings(**inside), LinkSettings(**between), links.uplink or np.inf, step)
