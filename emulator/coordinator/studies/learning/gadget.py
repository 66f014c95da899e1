"""GADGET: nodes learn a linear SVM, and then settle."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from emulator.coordinator.job import Job
from emulator.coordinator.measurement import Measurement
from emulator.coordinator.studies.base import Findings, Sections
from emulator.coordinator.studies.learning.base import LearningStudy
from emulator.coordinator.studies.learning.holdings import Holdings
from emulator.coordinator.studies.learning.task import SvmTask
from emulator.networks.graph import Graph
from emulator.scenario.learning import Gadget
from emulator.scenario.schema import Scenario
from emulator.theory.gadget import Gossip, predict_settling

_POOR_OBJECTIVE = 1.1
"""Times the centralized one."""


class GadgetStudy(LearningStudy):
    task: SvmTask

    def __init__(self, scenario: Scenario, graph: Graph, spec: Gadget, holdings: Holdings) -> None:
        super().__init__(scenario, graph, holdings)
        self.spec = spec
        self.task = SvmTask(holdings, spec.regularization)
        self.gossip = Gossip.on(graph, spec.push)
        self.mixing = self._choose_mixing(spec.mixing, spec.steps)
        self.learning_rounds = spec.steps * self.mixing
        self.bits = 64 * (self.task.size + 1)  # The sums and the mass.

    def describe(self) -> Sections:
        sections = super().describe()
        sections["protocol"] |= self._parameters | {"epsilon": self.spec.epsilon}
        sections["model"] = {"name": "linear SVM", "weights": self.task.size}
        return sections

    def predict(self) -> Sections:
        settling, disagreement = self._settling
        rounds = self.learning_rounds + settling
        predicted = {
            "rounds": rounds,
            **self._predict_time(rounds),
            "learning_rounds": self.learning_rounds,
            "learning_time_s": self._learning_time,
            "settling_rounds": settling,
            "settling_time_s": self._settling_time(settling),
            "disagreement": disagreement,
            **self._pace(),
        }
        return {"predicted": predicted}

    def job(self) -> Job:
        spec = self.spec
        # Models lie in a ball. Pushed to one neighbour, mass may be long in reaching a leaf.
        widest = 2 * math.sqrt(self.task.size / spec.regularization)
        waiting = 50 * int(self.graph.degrees.max()) if spec.push == "one" else 0
        bound = self.gossip.rounds_to_shrink(widest, spec.epsilon) + waiting
        return self._job(
            "gadget:Gadget",
            self._parameters,
            spec.epsilon,
            watch_from=self.learning_rounds,
            last_step=self.learning_rounds + 3 * bound + 100,
            **self.task.sampling(self.learning_rounds),
        )

    def findings(self, measurement: Measurement) -> Findings:
        findings = self.task.findings(measurement, self.spec.steps, self.notes)
        sections, learnt = findings.sections, self.learning_rounds
        if measurement.verdict.step < learnt:
            return findings
        times = measurement.times
        sections["measured"] |= {
            "learning_rounds": learnt,
            "learning_time_s": times[learnt],
            "settling_rounds": measurement.verdict.step - learnt,
            "settling_time_s": times[-1] - times[learnt],
            "disagreement": measurement.first_error,
        }
        if math.isfinite(measurement.first_error) and not self.scenario.faults:
            rounds = self.gossip.rounds_to_shrink(measurement.first_error, self.spec.epsilon)
            sections["predicted"] = {
                "conditional_settling_rounds": rounds,
                "conditional_settling_time_s": self._settling_time(rounds),
            }
        self._note_poor_objective(sections)
        return findings

    @property
    def _parameters(self) -> dict[str, Any]:
        return self.spec.model_dump(exclude={"kind", "epsilon"}) | {"mixing": self.mixing}

    @cached_property
    def _settling(self) -> tuple[int, float]:
        return predict_settling(
            self.gossip,
            self.holdings.dataset.train,
            self.holdings.holders,
            self.task.optimum,
            regularization=self.spec.regularization,
            steps=self.spec.steps,
            mixing=self.mixing,
            epsilon=self.spec.epsilon,
        )

    def _predict_time(self, rounds: int) -> dict[str, Any]:
        """Theory has nodes wait for all neighbours. If links are alike, one takes just as long."""
        links = self.links
        alike = all(
            len(np.unique(each)) <= 1 for each in (links.latency, links.bandwidth, links.compute)
        )
        if self.spec.push == "all" or (alike and not links.random and math.isinf(links.uplink)):
            return self.predict_time(self.bits, rounds)
        self.notes.append(
            "When nodes push to one neighbour, seconds are predicted only if all links and nodes"
            " are alike, with no jitter, loss or uplink."
        )
        return {"time_s": None}

    @cached_property
    def _learning_time(self) -> float | None:
        return self._predict_time(self.learning_rounds)["time_s"]

    def _settling_time(self, rounds: int) -> float | None:
        if self._learning_time is None:
            return None
        return self._predict_time(self.learning_rounds + rounds)["time_s"] - self._learning_time

    def _note_poor_objective(self, sections: Sections) -> None:
        if "baselines" not in sections:
            return
        ratio = (
            sections["measured"]["objective"] / sections["baselines"]["centralized"]["objective"]
        )
        if ratio > _POOR_OBJECTIVE:
            self.notes.append(
                f"The objective is {ratio:,.2f} times the centralized one. More protocol.steps,"
                " more regularization or scaled features would bring it closer."
            )
