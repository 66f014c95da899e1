"""What consensus and push-sum share: all nodes mix their values linearly, in every round."""

from abc import abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import InputError, NoPredictionError
from emulator.links.attributes import find_attributes
from emulator.links.build import check_links
from emulator.methods.base import Method, ample_rounds
from emulator.methods.block_models import Workload, block_links, community_gain
from emulator.methods.costs import Costs
from emulator.methods.course import curve_rounds, predict_course, recursion_of
from emulator.methods.timing import ranked_causes
from emulator.networks.graph import Graph
from emulator.results.summary import (
    Sections,
    Summary,
    Values,
    describe_links,
    describe_medium,
    summarize,
)
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import Scenario
from emulator.tasks.agreement import Agreement, AgreementSpec
from emulator.tasks.base import Findings, Setup
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.seconds import BlockLinks
from emulator.theory.rounds import RoundsPrediction, predict_rounds

MOST_DRAWN_NODES, MOST_DRAWN_EDGES = 250_000, 5_000_000


class AveragingSpec(AgreementSpec):
    theory: Literal["corrected", "paper"] = "corrected"
    """The form of random-matrix theory behind `ensemble`: `corrected` for finite size, or as in
    the `paper`. It changes no measurement."""

    @abstractmethod
    def workload(self, dimension: int, links: BlockLinks | None) -> Workload: ...

    @abstractmethod
    def variant(self, network: Graph | Blocks, notes: list[str]) -> Values:
        """The keys of the summary's `protocol` that tell the variants apart."""


class AveragingMethod(Method):
    spec: AveragingSpec
    task: Agreement

    def __init__(self, setup: Setup, keeps_sum: bool = True) -> None:
        super().__init__(setup)
        graph, spec = self.graph, self.spec
        if spec.theory == "paper" and not setup.topology.plain:
            raise InputError("protocol.theory: has no effect on such a network; remove the key")
        by_degree = spec.workload(1, None).problem.mixing == "neighbour" and graph.edges
        influence = graph.degrees.astype(float) if by_degree else np.ones(graph.nodes)
        self.task, self._keeps_sum = Agreement(setup, spec, influence, keeps_sum), keeps_sum
        placed = setup.topology.contacts or (setup.links.medium and graph.positions is not None)
        alike = not (placed or find_attributes(graph, setup.scenario.links.attributes))
        links = block_links(setup.scenario, graph.nodes) if alike else None
        self.workload = spec.workload(self.task.size, links)
        self.resends, self.variant = self.workload.resends, spec.variant(graph, setup.notes)

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.workload.bits)

    def describe(self) -> Sections:
        return {"protocol": self.variant | {"limit": self.workload.limit}}

    @cached_property
    def plain(self) -> RoundsPrediction:
        """Theory for the mixing alone: no acceleration, and no message lost for good."""
        problem = self.workload.problem
        lazy = problem.lazy or problem.oscillates_on(self.graph)
        return predict_rounds(
            self.graph, problem.mixing, self.task.initial, problem.epsilon, lazy=lazy
        )

    @property
    def is_plain(self) -> bool:
        return not self.workload.accelerated and (self.resends or not self.setup.links.loss.any())

    @abstractmethod
    def errors_at(self, rounds: Ints) -> Floats:
        """The predicted error after each of these rounds."""

    def patience(self) -> int:
        if not self.setup.topology.plain:
            rounds = self._on_schedule.sections["predicted"]["rounds"]
            return max(super().patience(), ample_rounds(rounds or 0))
        if self.rounds_to_agree is None or self.workload.accelerated:
            return super().patience()
        return ample_rounds(max(self.plain.bound, self.rounds_to_agree))

    def predict(self) -> Findings:
        setup = self.setup
        if not setup.topology.plain:
            return self._on_schedule
        plain, rounds, fixed = self.plain, self.rounds or 0, self.spec.rounds is not None
        network = setup.scenario.network
        communities = self.workload.explain(network, self.graph, plain.lambda2, setup.thorough)
        predicted = self.timing.predict(rounds, {} if fixed else community_gain(communities)) | {
            **self.task.expected(),
            "lambda2": plain.lambda2,
            "lambda_max": plain.lambda_max,
            "rounds_estimate": plain.estimate if self.is_plain else None,
            "rounds_bound": plain.bound if self.is_plain else None,
        }
        points = curve_rounds(rounds)
        curve = {"round": points, "error": self.errors_at(points)}
        if seconds := self.timing.seconds(rounds):
            curve["time_s"] = seconds.at(points)
        if fixed:
            predicted["error"] = curve["error"][-1]
        return Findings({"predicted": predicted} | communities, {"prediction": curve})

    @cached_property
    def _on_schedule(self) -> Findings:
        """Predict by iterating the recursion, as changing or one-way links have no modes."""
        if not (recursion := recursion_of(self)):
            return super().predict()
        try:
            return predict_course(self, recursion, None, self._keeps_sum)
        except NoPredictionError as error:
            self.setup.notes.append(f"No error is predicted: {error}.")
            unknown = {} if self._keeps_sum else {"value": None}
            return super().predict() | Findings({"predicted": unknown})

    @classmethod
    def predict_undrawn(cls, scenario: Scenario) -> Summary | None:
        if not (undrawn := too_large_to_draw(scenario)):
            return None
        (blocks, workload), spec = undrawn, scenario.protocol
        assert workload.links
        assert isinstance(spec, AveragingSpec)
        linked = blocks.links > 0
        table = workload.links.table(blocks.within[linked] == 0, 1)
        if (table.jitter > table.latency).any():
            raise InputError(
                "links.jitter: is more than the latency; lower it or raise the latency"
            )
        check_links(table, scenario.links)
        if workload.resends:
            table.refuse_idle_loss()
        spec.stop_rule()
        notes = ["No graph was drawn at this size: the figures are those of the block model alone."]
        idle = {"links.range": scenario.links.range, "protocol.period": spec.period}
        for key, stated in (idle | {"evaluate": scenario.evaluate}).items():
            if stated:
                raise InputError(f"{key}: has no effect on averaging in a block model; remove it")
        if scenario.energy:
            notes.append("Energy is predicted only for a graph that is drawn.")
        if (lone := float(blocks.sizes @ np.exp(-blocks.degrees))) > 1:
            notes.append(
                f"About {lone:,.0f} of these nodes would have no edge. The figures are for the"
                " others."
            )
        ensemble = workload.ensemble(blocks, workload.expect(blocks))
        rounds = ensemble["rounds"] if spec.rounds is None else spec.rounds
        gains = community_gain({"ensemble": ensemble}) if spec.rounds is None else {}
        sections: Sections = {
            "network": {
                "nodes": blocks.nodes,
                "edges": round(blocks.edges),
                "communities": dict(enumerate(blocks.sizes.astype(int))),
                "draws": 0,
            },
            "links": describe_links(table, blocks.links[linked]),
            **describe_medium(table.medium),
            "protocol": {
                "kind": spec.kind,
                "dimension": spec.dimension or 1,
                "epsilon": spec.epsilon,
                "rounds": spec.rounds,
            }
            | spec.variant(blocks, notes)
            | {"limit": workload.limit},
            "predicted": {
                "rounds": rounds and round(rounds),
                "time_s": workload.seconds(blocks, rounds),
                "lambda2": ensemble["lambda2"],
                **ranked_causes(workload.delay_gains(blocks) | gains),
            },
            "ensemble": ensemble,
        }
        return summarize("agreement", scenario.seed, notes, sections)


def too_large_to_draw(scenario: Scenario) -> tuple[Blocks, Workload] | None:
    """The blocks and workload of a model too large to draw, if the ensemble can predict it."""
    network, spec = scenario.network, scenario.protocol
    if scenario.faults or not (isinstance(network, BlockModel) and isinstance(spec, AveragingSpec)):
        return None
    blocks = Blocks.of(network.sizes, network.probabilities)
    large = blocks.nodes > MOST_DRAWN_NODES or blocks.edges > MOST_DRAWN_EDGES
    workload = spec.workload(spec.dimension or 1, block_links(scenario, blocks.nodes))
    random_start = isinstance(spec.initial, str) and spec.initial in ("uniform", "normal")
    return (blocks, workload) if large and random_start and workload.links else None
