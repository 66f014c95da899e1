"""Predictions for averaging where links change, by a fault script or by the topology's schedule."""

import math

import numpy as np

from emulator.arrays import Floats, Ints
from emulator.errors import NoPredictionError
from emulator.links.faults import FaultScript
from emulator.links.table import LinkTable
from emulator.methods.base import Method
from emulator.tasks.agreement import MOST_SUMMARY_VALUES, Agreement
from emulator.tasks.base import Findings
from emulator.theory.course import Goal, follow
from emulator.theory.recursions import Exchanges, LossyShares, Mixing, Recursion
from emulator.theory.stretches import Timeline

_CURVE_POINTS = 60


def curve_rounds(rounds: int) -> Ints:
    """The evenly spaced rounds at which a predicted curve has its points."""
    return np.unique(np.linspace(0, rounds, _CURVE_POINTS).round().astype(int))


def recursion_of(method: Method) -> Recursion | None:
    """The linear recursion by which the method's nodes average, if theory has one."""
    spec, setup = method.spec, method.setup
    if setup.topology.contacts or not isinstance(method.task, Agreement):
        return None
    if spec.kind == "pairwise":
        return Exchanges(method.costs.bits, method.period, setup.topology.changes)
    if spec.kind == "push-sum":
        return LossyShares() if spec.running_sums and setup.links.loss.any() else Mixing("push-sum")
    if spec.kind == "consensus" and not spec.acceleration:
        return Mixing(spec.weights, method.program().parameters["lazy"])
    return None


def predict_course(
    method: Method,
    recursion: Recursion,
    script: FaultScript | None,
    keeps_sum: bool,
    patience: float = math.inf,
) -> Findings:
    """Predict rounds, seconds, value and error curve. Empty if the nodes do not agree in time.

    `keeps_sum` and `patience` are those of a `Goal`.
    """
    setup, task, timing = method.setup, method.task, method.timing
    assert isinstance(task, Agreement)
    assert task.influence is not None
    tables = script.variants(setup.links) if script else [setup.links]
    timed = any(table.shaped for table in tables)

    def round_length(links: LinkTable, up: Floats | float) -> float:
        length = method.period or (timing.round_length(links, up) if timed else None)
        if length is None and script and not script.in_rounds.all():
            raise NoPredictionError(
                "faults are timed in seconds, and a round's length is not known"
            )
        return math.nan if length is None else length

    given = setup.topology, setup.links, script, setup.scenario.seed, round_length
    timeline = Timeline(*given, rewires=method.resends, phase=0.5 if method.period else 0)
    epsilon = task.stop.epsilon
    survivors = setup.survivors if script else np.ones(setup.graph.nodes, bool)
    limits = (math.inf, patience) if epsilon else (task.stop.last_step, math.inf)
    goal = Goal(task.initial, task.influence, survivors, keeps_sum, epsilon, *limits)
    course = follow(recursion, timeline, goal)
    rounds = int(course.rounds[-1])
    if epsilon and not course.errors[-1] <= epsilon:
        return Findings()
    if course.extrapolated:
        setup.notes.append(
            f"The prediction is extrapolated from round {course.rounds[-2]:,.0f}. A slower mode may"
            " not have shown by then."
        )

    points = curve_rounds(rounds)
    logs = np.interp(points, course.rounds, np.log(course.errors))
    curve = {"round": points, "error": np.exp(logs)}
    predicted = {"rounds": rounds, "time_s": course.times[-1] if course.times[-1] > 0 else None}
    if not (script and script.paces(setup.links).any()):
        predicted = timing.predict(rounds)
        if script and epsilon:  # The scatter of the rounds is known only without faults.
            predicted["time_interval_s"] = None
    if predicted["time_s"] and course.times[-1] > 0:
        shares = np.interp(points, course.rounds, course.times) / course.times[-1]
        curve["time_s"] = shares * predicted["time_s"]
    predicted |= task.expected() if keeps_sum else {"value": course.value[:MOST_SUMMARY_VALUES]}
    if not epsilon:
        predicted["error"] = course.errors[-1]
    return Findings({"predicted": predicted}, {"prediction": curve})
