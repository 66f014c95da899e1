"""Averaging in rounds: consensus and push-sum."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.coordinator.job import Job
from emulator.coordinator.studies import structure
from emulator.coordinator.studies.agreement import MOST_SUMMARY_VALUES, AgreementStudy
from emulator.coordinator.studies.base import Columns, Sections
from emulator.errors import InputError
from emulator.machine import check_memory
from emulator.networks.graph import Graph
from emulator.scenario.averaging import Consensus, PushSum
from emulator.scenario.links import Attributes
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import Scenario
from emulator.theory.chebyshev import ChebyshevPrediction, predict_chebyshev
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.explain import explain_graph
from emulator.theory.ensemble.predict import MOST_BLOCKS
from emulator.theory.rounds import RoundsPrediction, predict_rounds
from emulator.theory.running_sums import rounds_under_loss

_CURVE_POINTS = 60
_CONFIRMING_ROUNDS = 10
"""Accelerated errors oscillate, so a first dip below epsilon proves nothing."""
_QUICK_BLOCKS, _QUICK_EDGES = 20, 20_000
"""A run makes time for the theory of this many communities, and for a fit to this many edges."""
_MOST_FITTED_EDGES = 2_000_000


class AveragingStudy(AgreementStudy):
    spec: Consensus | PushSum

    def __init__(self, scenario: Scenario, graph: Graph, spec: Consensus | PushSum) -> None:
        super().__init__(scenario, graph, spec)
        self.workload = structure.Workload.of(scenario, spec, self.initial.shape[1])
        if any(name.lower() in Attributes.model_fields for name in graph.link_attributes):
            self.workload = replace(self.workload, links=None)
        self.mixing, self.bits = self.workload.task.mixing, self.workload.bits
        self.resends = self.workload.resends
        self.lazy = isinstance(spec, Consensus) and self._decide_laziness(spec)
        if self.resends:
            self.refuse_idle_loss()
        else:  # Three arrays with a message for each link.
            size = 3 * 2 * graph.edges * self.bits / 8
            check_memory("protocol.running_sums", "the totals last heard on each link", size)

    def _decide_laziness(self, spec: Consensus) -> bool:
        if spec.acceleration or not self._oscillates:
            return bool(spec.lazy)
        if spec.lazy is False:
            raise InputError(
                "protocol.lazy: the network is bipartite, so values would oscillate for ever;"
                " leave lazy out, or set protocol.weights: metropolis"
            )
        if spec.lazy is None:
            self.notes.append("The network is bipartite, so nodes move only half way each round.")
        return True

    @property
    def _oscillates(self) -> bool:
        return self.mixing == "neighbour" and self.graph.bipartite

    @property
    def influence(self) -> Floats:
        if self.mixing == "neighbour" and self.graph.edges:
            return self.graph.degrees.astype(float)
        return super().influence

    @cached_property
    def plain(self) -> RoundsPrediction:
        """The mixing alone: no acceleration, and no message lost for good."""
        lazy = self.lazy or self._oscillates
        return predict_rounds(self.graph, self.mixing, self.initial, self.spec.epsilon, lazy=lazy)

    @cached_property
    def accelerated(self) -> ChebyshevPrediction | None:
        if not (isinstance(self.spec, Consensus) and self.spec.acceleration):
            return None
        arguments = self.graph, self.spec.weights, self.initial, self.spec.epsilon
        return predict_chebyshev(*arguments, confirm=_CONFIRMING_ROUNDS)

    @cached_property
    def rounds_to_agree(self) -> int:
        if self.accelerated:
            return self.accelerated.rounds
        if self.resends:
            return self.plain.rounds
        return rounds_under_loss(self.graph, self.plain, self.links.loss, self.spec.epsilon)

    def seconds(self, rounds: int) -> float | None:
        """How long these rounds take, if anything takes time."""
        time: float | None = self.predict_time(self.bits, rounds, resend=self.resends)["time_s"]
        return time

    @property
    def _predicted_rounds(self) -> int:
        return self.rounds_to_agree if self.spec.rounds is None else self.spec.rounds

    def _errors_at(self, rounds: Ints) -> Floats:
        if self.accelerated:
            return self.accelerated.errors_at(rounds)
        # Loss stretches the lossless curve.
        pace = self.plain.rounds / self.rounds_to_agree if self.rounds_to_agree else 1
        return self.plain.errors_at(np.round(rounds * pace))

    def describe(self) -> Sections:
        sections = super().describe()
        sections["protocol"] |= self.workload.describe()
        if isinstance(self.spec, Consensus):
            sections["protocol"]["lazy"] = self.lazy
        return sections

    def predict(self, thorough: bool = False) -> Sections:
        """`thorough` spends seconds on the communities where a run would leave them out."""
        plain, rounds = self.plain, self._predicted_rounds
        unchanged = not self.accelerated and (self.resends or not self.links.loss.any())
        communities = self._communities(thorough)
        predicted = {
            "rounds": rounds,
            **self.predict_time(self.bits, rounds, resend=self.resends),
            "value": plain.value[:MOST_SUMMARY_VALUES],
            "lambda2": plain.lambda2,
            "lambda_max": plain.lambda_max,
            "rounds_estimate": plain.estimate if unchanged else None,
            "rounds_bound": plain.bound if unchanged else None,
            "limited_by": self._limited_by(communities),
        }
        if self.spec.rounds is not None:
            predicted["error"] = self._errors_at(np.array([rounds]))[0]
        return {"predicted": predicted, **communities}

    def _communities(self, thorough: bool) -> Sections:
        """`ensemble`, and `fit` if the network is no block model."""
        graph, network = self.graph, self.scenario.network
        if len(graph.community_names) > (MOST_BLOCKS if thorough else _QUICK_BLOCKS):
            return {}
        if isinstance(network, BlockModel):
            blocks = Blocks.of(network.sizes, network.probabilities)
            try:
                expected = self.workload.expect(blocks)
            except InputError:  # This graph came out connected by luck, and the samples did not.
                return {}
            return {"ensemble": structure.ensemble_section(blocks, expected, self.workload)}
        quick = graph.communities is not None and graph.edges <= _QUICK_EDGES
        if not graph.edges or not (quick or (thorough and graph.edges <= _MOST_FITTED_EDGES)):
            return {}
        found = explain_graph(graph, self.plain.lambda2, self.workload.task, form=self.spec.theory)
        sections = {"fit": structure.fit_section(found)}
        if found.ensemble:
            arguments = found.fit.blocks, found.ensemble, self.workload
            sections["ensemble"] = structure.ensemble_section(*arguments)
        return sections

    def _limited_by(self, communities: Sections) -> str | None:
        trusted = self.spec.rounds is None and communities.get("fit", {}).get("convincing", True)
        timed = self._stated_times
        if trusted and structure.communities_limit(communities.get("ensemble", {}), timed):
            return "communities"
        return structure.main_delay(self.graph, self.links, self.bits) if timed else None

    def job(self) -> Job:
        bound = max(self.plain.bound, self.rounds_to_agree)
        if isinstance(self.spec, PushSum):
            name = "PushSum" if self.resends else "RunningSums"
            return self._job(f"emulator.protocols.push_sum:{name}", {}, bound)
        parameters: dict[str, Any] = {"weights": self.mixing, "lazy": self.lazy}
        if not self.accelerated:
            return self._job("emulator.protocols.consensus:Consensus", parameters, bound)
        job = self._job(
            "emulator.protocols.consensus:Chebyshev",
            parameters | {"interval": self.accelerated.interval},
            self.rounds_to_agree,
        )
        if self.spec.rounds is not None:
            return job
        last = job.settings.last_step + _CONFIRMING_ROUNDS  # They do not count against max_rounds.
        settings = replace(job.settings, confirm=_CONFIRMING_ROUNDS, last_step=last)
        return replace(job, settings=settings)

    @cached_property
    def predicted_tables(self) -> dict[str, Columns]:
        last = self._predicted_rounds
        rounds = np.unique(np.linspace(0, last, _CURVE_POINTS).round().astype(int))
        curve = {"round": rounds, "error": self._errors_at(rounds)}
        curve |= self.predict_times(self.bits, rounds, resend=self.resends)
        return {"prediction": curve}
