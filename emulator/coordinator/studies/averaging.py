"""Averaging in rounds: consensus and push-sum."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from emulator.arrays import Floats
from emulator.coordinator.job import Job
from emulator.coordinator.measurement import Measurement
from emulator.coordinator.studies.agreement import MOST_SUMMARY_VALUES, AgreementStudy
from emulator.coordinator.studies.base import Findings, Sections
from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.scenario.averaging import Consensus, PushSum
from emulator.scenario.schema import Scenario
from emulator.theory.mixing import Mixing
from emulator.theory.rounds import RoundsPrediction, predict_rounds

_CURVE_POINTS = 60


class AveragingStudy(AgreementStudy):
    spec: Consensus | PushSum

    def __init__(self, scenario: Scenario, graph: Graph, spec: Consensus | PushSum) -> None:
        super().__init__(scenario, graph, spec)
        self.mixing: Mixing = spec.weights if isinstance(spec, Consensus) else "push-sum"
        self.lazy = isinstance(spec, Consensus) and self._decide_laziness(spec)
        if isinstance(spec, PushSum):
            self.bits += 64  # The mass.
        self.resend = not (isinstance(spec, PushSum) and spec.running_sums)
        if self.resend:
            self.refuse_idle_loss()

    def _decide_laziness(self, spec: Consensus) -> bool:
        if not (spec.weights == "neighbour" and self.graph.bipartite):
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
    def influence(self) -> Floats:
        if self.mixing == "neighbour" and self.graph.edges:
            return self.graph.degrees.astype(float)
        return super().influence

    @cached_property
    def prediction(self) -> RoundsPrediction:
        return predict_rounds(
            self.graph, self.mixing, self.initial, self.spec.epsilon, lazy=self.lazy
        )

    @property
    def _predicted_rounds(self) -> int:
        return self.prediction.rounds if self.spec.rounds is None else self.spec.rounds

    def describe(self) -> Sections:
        sections = super().describe()
        if isinstance(self.spec, Consensus):
            sections["protocol"] |= {"weights": self.mixing, "lazy": self.lazy}
        if self.mixing == "neighbour":
            sections["protocol"]["limit"] = "degree-weighted mean"
        return sections

    def predict(self) -> Sections:
        prediction = self.prediction
        rounds = self._predicted_rounds
        predicted = {
            "rounds": rounds,
            **self.predict_time(self.bits, rounds, resend=self.resend),
            "value": prediction.value[:MOST_SUMMARY_VALUES],
            "lambda2": prediction.lambda2,
            "lambda_max": prediction.lambda_max,
            "rounds_estimate": prediction.estimate,
            "rounds_bound": prediction.bound,
        }
        if self.spec.rounds is not None:
            predicted["error"] = prediction.errors_at([rounds])[0]
        return {"predicted": predicted}

    def job(self) -> Job:
        parameters: dict[str, Any] = {}
        if isinstance(self.spec, Consensus):
            protocol, parameters = (
                "consensus:Consensus",
                {"weights": self.mixing, "lazy": self.lazy},
            )
        else:
            protocol = "push_sum:PushSum" if self.resend else "push_sum:RunningSums"
        return self._job(f"emulator.protocols.{protocol}", parameters, self.prediction.bound)

    def findings(self, measurement: Measurement) -> Findings:
        last = self._predicted_rounds
        rounds = np.unique(np.linspace(0, last, _CURVE_POINTS).round().astype(int))
        curve = {"round": rounds, "error": self.prediction.errors_at(rounds)}
        curve |= self.predict_times(self.bits, rounds, resend=self.resend)
        return replace(super().findings(measurement), tables={"prediction": curve})
