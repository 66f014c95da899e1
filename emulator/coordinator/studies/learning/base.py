"""What studies share whose nodes learn in rounds on a fixed network."""

from pathlib import Path
from typing import Any

from emulator.coordinator.job import Goal, Job
from emulator.coordinator.measurement import Measurement
from emulator.coordinator.studies.base import Columns, Sections, Study
from emulator.coordinator.studies.learning.holdings import Holdings
from emulator.coordinator.studies.learning.task import Task
from emulator.coordinator.studies.structure import main_delay
from emulator.networks.graph import Graph
from emulator.runtime.assignment import Settings
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import Scenario
from emulator.theory.gadget import Gossip, mixing_for_skew
from emulator.theory.rounds import laplacian_extremes

MOST_DEFAULT_MIXING = 500


class LearningStudy(Study):
    bits: int
    """The payload of one message."""
    gossip: Gossip
    task: Task

    def __init__(self, scenario: Scenario, graph: Graph, holdings: Holdings) -> None:
        super().__init__(scenario, graph)
        self.refuse_idle_loss()
        self.holdings = holdings
        self.notes += holdings.notes

    def describe(self) -> Sections:
        sections, network = super().describe(), self.scenario.network
        if isinstance(network, BlockModel) and network.p_in and network.p_out:
            sections["network"]["delta"] = network.p_in - network.p_out
        return sections | {"data": self.holdings.describe()}

    def save_input(self, folder: Path) -> dict[str, Any]:
        return self.holdings.save_input(super().save_input(folder), folder)

    def tables_so_far(self, measurement: Measurement) -> dict[str, Columns]:
        return {"learning": self.task.curve(measurement)}

    def _choose_mixing(self, stated: int | None, steps: int) -> int:
        """The rounds of gossip for each step. Shuffled rows have no skew but that of chance."""
        holdings, needed = self.holdings, 1
        if not holdings.shuffled:
            needed = mixing_for_skew(self.gossip, holdings.dataset.train, holdings.holders, steps)
        mixing = stated or min(needed, MOST_DEFAULT_MIXING)
        if mixing < needed:
            self.warnings.append(
                f"The label skew on this network calls for {needed:,} rounds of gossip a step."
                f" With protocol.mixing at {mixing:,}, the model may be poor."
            )
        elif mixing > 1 and not stated:
            self.notes.append(
                f"To make up for the label skew, nodes gossip for {mixing:,} rounds a step."
                " Set protocol.mixing to change that."
            )
        return mixing

    def _pace(self) -> dict[str, Any]:
        """The keys of `predicted` that say how fast the network mixes, and what slows it."""
        limit = main_delay(self.graph, self.links, self.bits) if self._stated_times else None
        lambda2 = laplacian_extremes(self.graph)[0]
        return {"gap": self.gossip.gap, "limited_by": limit, "lambda2": lambda2}

    def _job(
        self, protocol: str, parameters: dict[str, Any], epsilon: float | None, **more: Any
    ) -> Job:
        """Disagreement is the diagonal of the box that holds all models: no two differ more."""
        settings = Settings(
            protocol=f"emulator.protocols.{protocol}",
            parameters=parameters,
            seed=self.scenario.seed,
            network_size=self.graph.nodes,
            shaped=self.links.shaped,
            gauge="box",
            **more,
        )
        goal = Goal(epsilon, relative=False, norm=2)
        return Job(settings, goal, self.graph, self.links, self.holdings.shard)
