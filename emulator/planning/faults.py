"""What scripted faults change in a plan: the prediction, the time allowed, and the findings.

A link that is cut stays silent, and both its ends know: what a node would have sent over it, it
keeps. So as long as no node crashes, averaging still leads to the same value, only later.
"""

import math
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from emulator.arrays import Bools, Floats
from emulator.errors import InputError, NoPredictionError
from emulator.links.faults import FaultScript
from emulator.links.table import LinkTable
from emulator.methods.base import Method
from emulator.methods.course import predict_course, recursion_of
from emulator.networks.graph import Graph
from emulator.results.measurement import Measurement
from emulator.results.summary import Sections
from emulator.runtime.assignment import Settings
from emulator.runtime.stopping import StopRule
from emulator.tasks.base import Findings
from emulator.theory.rounds import laplacian_extremes
from emulator.theory.seconds import mean_delays

_OF_THE_GRAPH = ("lambda2", "lambda_max")
_OF_THE_LINKS = ("time_s", "time_interval_s", "limited_by", "gains")
_UNTOLD = "Theory does not say how the nodes fare under these faults"


class FaultPlan:
    def __init__(self, method: Method, script: FaultScript) -> None:
        self._method, self._setup, self._script = method, method.setup, script
        graph, topology = method.graph, method.setup.topology
        _check_attacks(method, script)
        lasting = np.asarray(~script.links[script.lasting_cuts].any(axis=0))
        self._remaining = self._survivors_on(lasting)
        if topology.one_way and topology.schedule:
            lasting &= np.isin(graph.link_keys, topology.schedule.keys)
        parts = _deaf_parts(self._survivors_on(lasting) if topology.one_way else self._remaining)
        self.apart = ""
        """Why the survivors cannot agree, if they cannot."""
        # Nodes that have left may have joined the survivors in their time.
        if parts > _deaf_parts(graph) and not topology.attendance:
            self.apart = f"the faults leave the survivors in {parts} parts that never meet again"
            self._setup.warnings.append(f"{self.apart.capitalize()}.")

    def describe(self) -> Sections:
        faults, script = self._setup.scenario.faults, self._script
        kinds = [fault.kind for fault in faults]
        rules = zip(kinds, script.start, script.end, script.in_rounds, strict=True)
        keys = "kind", "at", "until", "in_rounds"
        return {
            "faults": {
                "kinds": kinds,
                "stated": [each.model_dump(exclude_none=True) for each in faults],
                "script": [dict(zip(keys, each, strict=True)) for each in rules],
            }
        }

    def predict(self, undisturbed: Findings) -> Findings:
        """The prediction under the faults, with that for the whole network beside it."""
        method, setup, without = self._method, self._setup, undisturbed.sections["predicted"]
        same_rounds = not (setup.cuts or method.period or setup.topology.contacts)
        predicted = {
            key: value
            if key in _OF_THE_GRAPH or (same_rounds and not key.endswith(_OF_THE_LINKS))
            else None
            for key, value in without.items()
        }
        if "value" in without and method.task.keeps_sum and not self.apart:
            predicted["value"] = without["value"]
        rounds = without.get("rounds")
        if rounds is not None and (same_rounds or method.task.stop.epsilon is None):
            timed = without["time_s"] or self._script.paces(setup.links).any()
            predicted |= {
                "rounds": rounds,
                "time_s": method.timing.under_faults(rounds) if timed else None,
            }
        found = Findings({"without_faults": without, "predicted": predicted})
        if not same_rounds:
            return found | self._follow(patience=(rounds or 0) if self.apart else math.inf)
        if curve := undisturbed.tables.get("prediction"):
            found.tables["prediction"] = {key: curve[key] for key in curve if key != "time_s"}
        return found

    def _follow(self, patience: float) -> Findings:
        """Predict the run under the fault script. Nodes may agree before it parts them for good."""
        method, script, notes = self._method, self._script, self._setup.notes
        try:
            if own := method.predict_under_faults():
                return own
            if not (recursion := recursion_of(method)):
                notes.append(f"{_UNTOLD}.")
                return Findings()
            found = predict_course(method, recursion, script, method.task.keeps_sum, patience)
        except NoPredictionError as error:
            notes.append(f"{_UNTOLD}: {self.apart or error}.")
            return Findings()
        if not found.sections:
            notes.append(f"Theory predicts no agreement: {self.apart}.")
        elif self.apart and method.task.stop.epsilon is None:
            del found.sections["predicted"]["value"]
        return found

    def check(self, settings: Settings) -> None:
        script, last = self._script, settings.stop.last_step
        if settings.in_rounds and not settings.shaped and not script.in_rounds.all():
            raise InputError(
                f"faults.{script.in_rounds.argmin()}: without link or compute times no emulated"
                " time passes; count rounds instead, like at: 20 rounds"
            )
        if self._setup.topology.contacts:  # They are planned without regard to faults.
            ends = last * np.where(script.in_rounds, 1, settings.period)
            for rule in np.flatnonzero(np.isfinite(script.end) & (script.end > ends)):
                self._setup.warnings.append(
                    f"faults.{rule} lasts beyond the {last * settings.period:,.0f} s that the run"
                    " may take; protocol.max_rounds or rounds gives it longer."
                )

    def evaluate(self, run: Measurement, models: Floats | None, undisturbed: Findings) -> Findings:
        script, expected = self._script, undisturbed.sections["predicted"].get("value")
        found: dict[str, Any] = {"survivors": run.counted.sum()}
        if (liars := self._setup.byzantine()).any():
            found["byzantine"] = list(compress(self._setup.graph.names, liars))
        if models is not None and expected is not None:
            moved = models[run.counted, : len(expected)].mean(axis=0) - expected
            found["value_shift"] = np.abs(moved).max()
        ended = np.where(script.in_rounds, run.verdict.step, run.times[-1])
        for rule in np.flatnonzero(script.start >= ended):
            self._setup.notes.append(f"The run ended before faults.{rule} began.")
        return Findings({"faults": found})

    # How long the nodes get to agree

    def last_step(self, stop: StopRule) -> int:
        """A generous round limit: the last fault's step, plus the fault-free limit stretched."""
        stretch = 1 / 3 if self.apart else self._cuts_slowing() * self._refusals_slowing()
        settled = max(self._last_change(stop.epsilon or 1), stop.watch_from)
        return settled + math.ceil((stop.last_step - stop.watch_from) * stretch)

    def _survivors_on(self, links: Bools) -> Graph:
        adjacency: sparse.csr_array = self._setup.graph.adjacency.copy()
        adjacency.data[~links] = 0
        adjacency.eliminate_zeros()
        kept = np.flatnonzero(self._setup.survivors)
        return Graph(adjacency[kept][:, kept], kept.tolist())

    def _cuts_slowing(self) -> float:
        """Estimate the factor by which lasting cuts and churn slow the mixing down."""
        graph, remaining, script = self._setup.graph, self._remaining, self._script
        if not remaining.edges:
            return 1
        weight_left = (remaining.degrees / graph.degrees[self._setup.survivors]).min()
        gap, gap_left = laplacian_extremes(graph)[0], laplacian_extremes(remaining)[0]
        present = float(np.prod(1 - script.away[np.isinf(script.end)]))
        return max(1, gap / (gap_left * weight_left)) / present**2

    def _refusals_slowing(self) -> float:
        """Estimate how much slower links delay an event protocol, whose nodes are busy longer."""
        if not (period := self._method.period):
            return 1
        delays = [
            np.max(table.latency + table.transfer(self._method.costs.bits).sending, initial=0)
            for table in self._script.variants(self._setup.links)
        ]
        return float((period + 2 * max(delays)) / (period + 2 * delays[0])) ** 2

    def _last_change(self, epsilon: float) -> int:
        """A step by which every rule has begun, and has ended if it ever does.

        Churn that never ends gets the sessions for every node to have been back often enough.
        """
        script = self._script
        sessions = -3 * math.log(min(epsilon, 0.01)) / (1 - script.away) ** 2
        times = np.where(np.isinf(script.end), script.start + sessions * script.session, script.end)
        if not script.in_rounds.all():
            step = self._method.period or self._shortest_round()
            times = np.where(script.in_rounds, times, 1.2 * times / step)
        return math.ceil(times.max())

    def _shortest_round(self) -> float:
        lengths = [self._round_length(table) for table in self._script.variants(self._setup.links)]
        if not any(lengths):
            raise InputError(
                f"faults.{self._script.in_rounds.argmin()}: without link or compute times, how long"
                " a round takes is not known; count rounds instead, like at: 20 rounds"
            )
        return min(filter(None, lengths))

    def _round_length(self, links: LinkTable) -> float:
        """A round's length, or where theory cannot tell, one message's time as a lower bound."""
        if (length := self._method.timing.round_length(links)) is not None:
            return length
        return float(mean_delays(links, self._method.costs.bits).mean() + links.compute.mean())


def _check_attacks(method: Method, script: FaultScript) -> None:
    kind = method.spec.kind
    for rule in np.flatnonzero(np.isfinite(script.deviations)):
        if method.task.name != "training":
            raise InputError(
                f"faults.{rule}: Byzantine nodes attack a network that trains one model, which"
                f" {kind} does not do here"
            )
        if script.deviations[rule] and (method.period or not method.shows_models):
            raise InputError(
                f"faults.{rule}.attack: little-is-enough hides among the whole models of a round,"
                f" and {kind} sends none here; use sign-flip or label-flip"
            )


def _deaf_parts(graph: Graph) -> int:
    """How many groups of nodes hear nobody outside their group. Two can never agree."""
    count, labels = csgraph.connected_components(graph.adjacency, connection="strong")
    hearing, heard = labels[graph.receivers], labels[graph.senders]
    return int(count - len(np.unique(hearing[hearing != heard])))
