"""Dynamic average consensus: nodes track the mean of readings that keep changing."""

from dataclasses import replace
from typing import Literal

import numpy as np

from emulator.arrays import Floats
from emulator.errors import NoPredictionError
from emulator.methods.base import Method, Needs, Program
from emulator.methods.costs import Costs
from emulator.scenario.schema import Scenario
from emulator.scenario.signals import RandomWalk, Sine
from emulator.tasks.base import Findings, Setup
from emulator.tasks.tracking import DEFAULT_ROUNDS, SignalSpec, Tracking
from emulator.theory import tracking as theory
from emulator.theory.mixing import averaging_matrix
from emulator.theory.modes import MOST_DENSE_NODES, Spectrum


class TrackingSpec(SignalSpec):
    """Dynamic average consensus: a node averages with its neighbours, and adds the change of its
    own reading."""

    kind: Literal["tracking"] = "tracking"


class TrackingMethod(Method):
    Spec = TrackingSpec
    task: Tracking

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.task = Tracking(setup, self.spec)
        self.costs = Costs(self.task.bits)

    @classmethod
    def needs(cls, spec: TrackingSpec) -> Needs:
        kept = "the estimates must keep the sum of the readings"
        return Needs(balanced=kept, noticed_cuts=kept)

    @classmethod
    def extent(cls, scenario: Scenario, period: float) -> tuple[int, None]:
        assert isinstance(scenario.protocol, TrackingSpec)
        return scenario.protocol.rounds or DEFAULT_ROUNDS, None

    def program(self) -> Program:
        return Program("emulator.protocols.tracking:Tracking")

    def predict(self) -> Findings:
        try:
            squares = self._square_errors()
        except NoPredictionError as error:
            self.setup.notes.append(f"No tracking error is predicted: {error}.")
            return super().predict()
        predicted = {"tracking_error": self.task.settled(squares)}
        curve = {"round": np.arange(len(squares)), "tracking_error": np.sqrt(squares)}
        return super().predict() | Findings({"predicted": predicted}, {"prediction": curve})

    def _square_errors(self) -> Floats:
        if not self.setup.topology.plain:
            raise NoPredictionError("only one undirected graph has modes")
        spectrum = Spectrum(averaging_matrix(self.graph, "metropolis"))
        signal, rounds = self.task.signal, self.task.stop.last_step
        if isinstance(signal, RandomWalk):
            return signal.step**2 * theory.of_random_walks(spectrum, rounds)
        if isinstance(signal, Sine) and not spectrum.dense:
            return signal.amplitude**2 * theory.of_sines(spectrum, signal.cycle, rounds)
        return theory.of_readings(
            replace(spectrum, dense_nodes=MOST_DENSE_NODES), self.task.readings
        )
