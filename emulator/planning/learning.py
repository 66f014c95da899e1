"""What theory says of a training run: its drift, and with pilot runs its accuracy."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.methods.base import Method
from emulator.methods.patterns import Pattern
from emulator.planning.gossip_matrices import GossipMatrices
from emulator.results.summary import Values
from emulator.runtime.user_code import installed
from emulator.scenario.networks import BlockModel
from emulator.tasks.base import Findings, Setup
from emulator.tasks.model_training import ModelTraining
from emulator.tasks.pilots import calibrate
from emulator.tasks.training import Training
from emulator.theory.drift import Pull, drift_on_blocks, drift_on_graph, follow_drift
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.mixing import averaging_matrix
from emulator.theory.modes import DENSE_NODES

_HARMFUL_DRIFT = 0.6
_MOST_WORK = 3e8
"""The limit on the work of predicting the drift, in links times rounds."""
_ROUND_OVERHEAD = 10_000
_LOST_CLASS = 0.5


class LearningTheory:
    def __init__(self, method: Method, task: Training, predicted: Values) -> None:
        """`predicted` has the run's seconds, if they are known."""
        self._method, self._task, self._setup = method, task, method.setup
        self._pattern = method.pattern()
        self._rounds = task.stop.watch_from
        self._round_length = (predicted.get("time_s") or 0) / (predicted.get("rounds") or 1)
        self._pull = replace(task.pull, every=method.costs.steps.every)

    def predict(self) -> Findings:
        predicted = self._drifts(self._pull)
        drift = predicted["drift"]
        if drift and drift > _HARMFUL_DRIFT and not self._task.data.shuffled:
            self._setup.notes.append(
                "Label skew will cost accuracy on this network, as its drift is high. That falls"
                " with more links between nodes of different classes, with fewer local steps or"
                " more protocol.mixing, and with gradient-tracking; see `advise --target`."
            )
        found = Findings({"predicted": predicted})
        return found | self._forecast() if self._task.settings.forecast else found

    @property
    def _is_plain(self) -> bool:
        """Whether every round has the Metropolis weights of one undirected graph."""
        plain = self._pattern == Pattern(uncalibrated=self._pattern.uncalibrated)
        return plain and self._setup.topology.plain and not self._setup.cuts

    def _drifts(self, pull: Pull) -> Values:
        network, drifts = self._setup.scenario.network, {"drift": self._drift(pull)}
        if isinstance(network, BlockModel) and self._is_plain:
            blocks = Blocks.of(network.sizes, network.probabilities)
            if blocks.nodes == self._setup.graph.nodes:
                drifts["drift_from_blocks"] = drift_on_blocks(pull, self._rounds, blocks)
        return drifts

    def _drift(self, pull: Pull) -> float | None:
        graph = self._setup.graph
        if not self._rounds:
            return 0
        if self._setup.topology.attendance:  # The theory has every node train in every round.
            return None
        if self._is_plain and graph.nodes <= DENSE_NODES:
            weights = averaging_matrix(graph, "metropolis").symmetric.toarray()
            return drift_on_graph(pull, self._rounds, weights)
        # Where links change, so does the drift, and one round says little.
        last = np.arange(self._rounds, self._rounds // 2, -pull.every)[:20][::-1]
        followed = self._rounds if self._pattern.tracking else pull.memory + 20 * pull.every
        links = self._setup.topology.pictured.edges * 2
        if min(followed, self._rounds) * (links + _ROUND_OVERHEAD) > _MOST_WORK:
            self._setup.notes.append("The drift is left out, as it would take long to work out.")
            return None
        return float(np.sqrt(np.square(self._follow(pull, last)).mean()))

    def _follow(self, pull: Pull, rounds: Ints) -> Floats:
        given = self._setup, self._pattern, self._method.costs.bits, self._round_length
        return drifts_of(pull, rounds, *given)

    def _forecast(self) -> Findings:
        task, notes = self._task, self._setup.notes
        if reason := self.why_no_forecast:
            self._setup.warnings.append(f"No accuracy is forecast, since {reason}.")
            return Findings({"predicted": {"accuracy": None, "accuracy_interval": None}})
        assert isinstance(task, ModelTraining)
        rounds, pull = np.array(task.sampled_steps(self._rounds)), self._pull
        steps = -(-rounds // pull.every) * pull.steps
        with installed(self._setup.modules):
            calibration = calibrate(task, int(steps[-1]), self._setup.modules)
        calibrated = replace(pull, undone=calibration.undone)
        accuracy = calibration.accuracy(steps, self._follow(calibrated, rounds), pull.steps)
        margin = calibration.margin(steps, accuracy)
        curve = {
            "round": rounds,
            "time_s": rounds * self._round_length,
            "accuracy": accuracy,
            "accuracy_low": (accuracy - margin).clip(0, 1),
            "accuracy_high": (accuracy + margin).clip(0, 1),
        }
        predicted: Values = {
            **self._drifts(calibrated),
            "undone": calibration.undone,
            "accuracy": accuracy[-1],
            "accuracy_interval": [curve["accuracy_low"][-1], curve["accuracy_high"][-1]],
            "accuracy_curve": curve,
        }
        if target := task.settings.target:
            first = next(iter(rounds[accuracy >= target]), None)
            time = None if first is None or not self._round_length else first * self._round_length
            predicted |= {"rounds_to_target": first, "time_to_target_s": time}
        notes.append(
            "The predicted accuracy is no pure theory: it is calibrated by seven pilot runs of this"
            " model on this data, with simpler mixing."
        )
        return Findings({"predicted": predicted}, {"prediction": curve})

    @cached_property
    def why_no_forecast(self) -> str:
        setup, kind = self._setup, self._method.spec.kind
        if self._pattern.uncalibrated:
            return f"the pilot runs do not stand for {kind} here: {self._pattern.uncalibrated}"
        if setup.topology.attendance:
            return "in the pilot runs no nodes arrive or leave"
        if setup.byzantine().any():
            return "the pilot runs have no Byzantine nodes"
        if setup.topology.unbalanced:
            return "one-way links of unequal numbers give some nodes more weight than the pilots do"
        shares = self._pull.shares
        if (shares[~setup.survivors].sum(axis=0) > _LOST_CLASS * shares.sum(axis=0)).any():
            return "the nodes that crash take most of a class with them, which no pilot run does"
        return ""


def drifts_of(
    pull: Pull, rounds: Ints, setup: Setup, pattern: Pattern, bits: float, round_length: float
) -> Floats:
    """The drift after each of these rounds, among the honest nodes that survive."""
    mix = GossipMatrices(setup, pattern, bits, round_length)
    counted = (setup.survivors & ~setup.byzantine())[: setup.graph.clients]
    counted |= not counted.any()
    return follow_drift(pull, mix, rounds.tolist(), counted, pattern.tracking)
