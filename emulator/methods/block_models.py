"""What community structure alone says of averaging: the sections `ensemble` and `fit`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from emulator.errors import InputError
from emulator.links.build import shared_kind
from emulator.links.hearing import one_cell
from emulator.networks.graph import Graph
from emulator.results.quantities import Topic
from emulator.results.summary import Sections, Values
from emulator.results.wording import counted, number, rounds_and_time, share
from emulator.scenario.links import Attributes
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import AnyNetwork, Scenario
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.fit import explain_graph
from emulator.theory.ensemble.predict import MOST_BLOCKS, EnsemblePrediction, predict_ensemble
from emulator.theory.ensemble.rounds import AveragingProblem, accelerated_rounds, lossy_rounds
from emulator.theory.ensemble.seconds import BlockLinks, LinkSettings, ensemble_seconds
from emulator.theory.ensemble.spectrum import Form

_QUICK_BLOCKS, _QUICK_EDGES = 20, 20_000
"""The most communities, and edges to fit, for which a run waits for the block theory."""
_MOST_FITTED_EDGES = 2_000_000


@dataclass(frozen=True)
class Workload:
    """A scenario without its network, as the theory of block models takes it."""

    problem: AveragingProblem
    form: Form
    links: BlockLinks | None
    """The links by block, or None if single links or nodes have settings of their own."""
    accelerated: bool = False
    resends: bool = True

    @property
    def bits(self) -> int:
        """The payload of one message. Push-sum's has the mass too."""
        return 64 * (self.problem.dimension + (self.problem.mixing == "push-sum"))

    @property
    def limit(self) -> str:
        return "degree-weighted mean" if self.problem.mixing == "neighbour" else "mean"

    def expect(self, blocks: Blocks) -> EnsemblePrediction:
        """The ensemble's prediction for the mixing alone."""
        return predict_ensemble(blocks, self.problem, form=self.form)

    def rounds(self, blocks: Blocks, plain: float | None) -> float | None:
        """This protocol's rounds, where its mixing alone would take `plain`."""
        if plain and self.accelerated:
            return accelerated_rounds(blocks, self.problem, plain)
        if plain and self.links and not self.resends:
            losses = self.links.inside.loss, self.links.between.loss
            return lossy_rounds(blocks, self.problem, plain, *losses)
        return plain

    def seconds(self, blocks: Blocks, rounds: float | None) -> float | None:
        if rounds is None or not (self.links and self.links.table(np.arange(2) > 0, 1).shaped):
            return None
        links = self.links if self.resends else self.links.everywhere(loss=0)
        return ensemble_seconds(blocks, links, self.bits, rounds)

    def delay_gains(self, blocks: Blocks) -> dict[str, float]:
        """The share of a round's time that removing each cause of delay would save."""
        if not (whole := self.seconds(blocks, 100)) or not (links := self.links):
            return {}
        without = {
            "latency": links.everywhere(latency=0, jitter=0),
            "medium" if links.medium else "bandwidth": replace(
                links.everywhere(bandwidth=np.inf), uplink=np.inf, downlink=np.inf, medium=None
            ),
            "packet_loss": links.everywhere(packet_loss=0),
            "compute": replace(links, compute=0),
        }
        return {
            cause: 1 - (replace(self, links=others).seconds(blocks, 100) or 0) / whole
            for cause, others in without.items()
            if others != links
        }

    def ensemble(self, blocks: Blocks, expected: EnsemblePrediction) -> Values:
        rounds = self.rounds(blocks, expected.rounds)
        # A sample's rounds may lie below the theory's plateau.
        plateau = expected.plateau_rounds and min(
            expected.plateau_rounds, expected.rounds or np.inf
        )
        inside = np.unique(blocks.probabilities.diagonal())
        between = np.unique(blocks.probabilities[blocks.within == 0])
        return {
            "lambda2": expected.lambda2,
            "rounds": rounds,
            "time_s": self.seconds(blocks, rounds),
            "delta": inside[0] - between[0] if len(inside) == len(between) == 1 else None,
            "critical_delta": expected.critical_delta,
            "regime": expected.regime,
            "plateau_rounds": self.rounds(blocks, plateau),
            "method": "sampled" if expected.samples else self.form,
            "samples": expected.samples,
            "warnings": expected.warnings,
        }

    def explain(
        self, network: AnyNetwork, graph: Graph, lambda2: float, thorough: bool
    ) -> Sections:
        """`ensemble` for a drawn graph, and `fit` if the network is no block model."""
        if len(graph.community_names) > (MOST_BLOCKS if thorough else _QUICK_BLOCKS):
            return {}
        if isinstance(network, BlockModel):
            blocks = Blocks.of(network.sizes, network.probabilities)
            try:
                return {"ensemble": self.ensemble(blocks, self.expect(blocks))}
            except InputError:  # This graph came out connected by luck, and the samples did not.
                return {}
        quick = graph.communities is not None and graph.edges <= _QUICK_EDGES
        if not graph.edges or not (quick or (thorough and graph.edges <= _MOST_FITTED_EDGES)):
            return {}
        found = explain_graph(graph, lambda2, self.problem, form=self.form)
        fit, blocks = found.fit, found.fit.blocks
        figures = {
            "detected": fit.detected,
            "sizes": blocks.sizes.astype(int),
            "matrix": blocks.probabilities,
            "modularity": fit.modularity,
            "explained": fit.explained,
            "degree_dispersion": fit.degree_dispersion,
            "lambda2_ratio": found.lambda2_ratio,
            "convincing": found.convincing,
        }
        ensemble = {"ensemble": self.ensemble(blocks, found.ensemble)} if found.ensemble else {}
        return {"fit": figures} | ensemble


def community_gain(sections: Sections) -> Values:
    """The share of rounds saved without the bottleneck between communities, if there is one."""
    ensemble = sections.get("ensemble", {})
    if ensemble.get("regime") != "bottleneck" or not sections.get("fit", {}).get("convincing", 1):
        return {}
    plateau = ensemble["plateau_rounds"]
    return {"communities": plateau and 1 - plateau / (ensemble["rounds"] or np.inf)}


def block_links(scenario: Scenario, nodes: int) -> BlockLinks | None:
    links, compute, kind = scenario.links, scenario.compute, shared_kind(scenario.links)
    if links.latency_matrix or links.attributes != Attributes() or (compute and compute.slow):
        return None
    inside = links.settings(bool(kind))
    between = inside | (links.between.settings(bool(kind)) if links.between else {})
    step = compute.time * compute.factor if compute and compute.time != "measured" else 0.0
    rates = links.uplink or np.inf, step, links.downlink or np.inf
    medium = one_cell(nodes, links, kind) if kind else None
    return BlockLinks(LinkSettings(**inside), LinkSettings(**between), *rates, medium)


_REGIMES = {"bottleneck": "the bottleneck", "plateau": "no bottleneck"}


def _fit(fit: Values) -> Iterator[str]:
    source = "detected" if fit["detected"] else "labelled"
    yield counted(len(fit["sizes"]), f"{source} community", f"{source} communities")
    yield f"modularity {fit['modularity']:.2f}"
    yield f"explaining {share(fit['explained'])} of the edges' entropy"
    if ratio := fit["lambda2_ratio"]:
        yield f"its lambda2 is {number(ratio, 3)} times the graph's"
    yield (
        "a good fit" if fit["convincing"] else "a poor fit: trust the figures for the graph itself"
    )


def _ensemble(ensemble: Values) -> Iterator[str]:
    if ensemble["rounds"] is not None:
        extent = rounds_and_time(ensemble["rounds"], ensemble["time_s"])
        yield f"such graphs typically take {extent}"
    yield f"lambda2 {number(ensemble['lambda2'])}"
    if ensemble["method"] == "paper":
        yield "in the paper's form"


def _communities(ensemble: Values) -> Iterator[str]:
    if ensemble["regime"]:
        yield _REGIMES[ensemble["regime"]]
    if ensemble["critical_delta"] is not None:
        delta, critical = number(ensemble["delta"]), number(ensemble["critical_delta"])
        yield f"p_in - p_out {delta} (critical {critical})"


def _warnings(ensemble: Values) -> Iterator[str]:
    if ensemble["warnings"]:
        yield " ".join(ensemble["warnings"])


TOPICS = [
    Topic("fit", "Block fit", _fit),
    Topic("ensemble", "Ensemble", _ensemble),
    Topic("ensemble", "Communities", _communities),
    Topic("ensemble", "Caution", _warnings),
]
