"""Asynchronous pairwise gossip, of values or of models, on edges or whenever two nodes meet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from emulator.arrays import Floats
from emulator.links.faults import FaultScript
from emulator.links.table import LinkTable
from emulator.methods.base import BOTH_SEND, LEAST_PERIOD, Method, Needs, Program, ample_rounds
from emulator.results.quantities import Presentation, Topic
from emulator.results.summary import Values
from emulator.results.wording import duration, rounded, share
from emulator.scenario.contacts import MobilityNetwork
from emulator.scenario.schema import Scenario
from emulator.scenario.units import PositiveDuration
from emulator.tasks.agreement import Agreement, AgreementSpec
from emulator.tasks.base import Findings, Setup
from emulator.theory.airtime import Flow
from emulator.theory.confidence import Span
from emulator.theory.contacts import error_curve, predict_over_contacts
from emulator.theory.pairwise import (
    PairwisePrediction,
    exchange_rates,
    pairwise_flows,
    predict_pairwise,
    usual_delay,
)
from emulator.theory.rounds import laplacian_extremes
from emulator.theory.scatter import pairwise_span, some_errors

_MOST_COLUMNS = 256
"""How many of a node's values are followed through the contacts."""


class PairwiseSpec(AgreementSpec):
    """At random times, or whenever two meet, a node averages with one neighbour. With `data` or
    `model` it averages a model, which it trains once a round."""

    uses = ("data", "model")

    kind: Literal["pairwise"] = "pairwise"
    period: PositiveDuration | None = None
    """The length of a round, and on fixed edges the mean time between a node's attempts. Left out:
    twice the time of an exchange, and at least 10ms; or the mean time between a node's contacts."""


def _exchanges(exchanges: Values) -> Iterator[str]:
    yield f"{exchanges['count']:,} possible ({share(exchanges['share'])} of the contacts)"
    if exchanges["spectral_time_s"]:
        yield f"spectral estimate {duration(exchanges['spectral_time_s'])}"
    if exchanges["lower_bound_s"]:
        yield f"lower bound {duration(exchanges['lower_bound_s'])}"


class PairwiseMethod(Method):
    Spec = PairwiseSpec
    spec: PairwiseSpec
    presentation = Presentation(topics=[Topic("exchanges", "Exchanges", _exchanges)])

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.contacts = setup.topology.contacts
        if self.trains(setup.scenario):
            self.task = self.spec.training(setup)
        else:
            self.task = Agreement(setup, self.spec, np.ones(self.graph.nodes))
        self.period = setup.topology.period or self.spec.period or self._default_period()
        if not (setup.links.shaped or self.contacts) and setup.scenario.runtime.backend != "sim":
            setup.notes.append(
                "Links have no shaping, so messages take their real time and no two runs are"
                " alike. The prediction takes them to be instant."
            )

    @classmethod
    def needs(cls, spec: PairwiseSpec) -> Needs:
        return Needs(two_way=BOTH_SEND)

    @classmethod
    def trains(cls, scenario: Scenario) -> bool:
        return bool(scenario.model or scenario.data)

    def program(self) -> Program:
        name = "ContactPairwise" if self.contacts else "Pairwise"
        return Program(f"emulator.protocols.pairwise:{name}", {"period": self.period})

    def describe(self) -> dict[str, Values]:
        return {} if self.task.model else {"protocol": {"limit": "mean"}}

    def _default_period(self) -> float:
        links, recipe = self.setup.links, self.task.model and self.task.model.recipe
        rates = np.minimum(links.bandwidth, min(links.uplink, links.downlink))
        delays = links.latency + self.task.bits / rates
        delays = delays / (1 - links.loss) + (0 if recipe else links.compute[self.graph.senders])
        exchange = 2 * float(np.mean(delays)) if len(delays) else 0
        if links.medium or links.drops_packets:
            exchange = max(exchange, 2 * usual_delay(self.graph, links, self.task.bits))
        training = recipe.local_steps * float(np.median(links.compute)) if recipe else 0
        # Nodes that try much more often than this find each other busy nearly every time.
        return rounded(max(2 * exchange, training, LEAST_PERIOD), 2)

    @property
    def rounds_to_agree(self) -> int | None:
        return self._on_contacts.rounds if self.contacts else math.ceil(self.on_edges.periods)

    def rounds_interval(self, rounds: int) -> Span | None:
        assert isinstance(self.task, Agreement)
        given = self.graph, self.setup.links, self.costs.bits, self.period
        rates, schedule = exchange_rates(*given) * self.period, self.setup.topology.schedule
        return pairwise_span(rates, schedule, self.task.initial, self.spec.epsilon, rounds)

    def patience(self) -> int:
        return ample_rounds(self.on_edges.bound)

    def predict(self) -> Findings:
        if not isinstance(self.task, Agreement):
            return super().predict()
        if self.contacts:
            return self._on_contacts.findings(warn=not self.setup.faults)
        figures = {
            "lambda2": laplacian_extremes(self.graph)[0] if self.setup.topology.plain else None,
            "rounds_bound": math.ceil(self.on_edges.bound),
            "success": self.on_edges.success,
        }
        return super().predict() | Findings({"predicted": figures})

    def flows(self, links: LinkTable, up: Floats | float) -> Sequence[Flow]:
        each_second = pairwise_flows(self.graph, links, self.costs.bits, self.period, up)
        return [flow.times(self.period) for flow in each_second]

    def predict_under_faults(self) -> Findings | None:
        if not (self.contacts and isinstance(self.task, Agreement)):
            return None
        return _OverContacts(self.setup, self.task, self.setup.faults).findings(warn=True)

    @cached_property
    def on_edges(self) -> PairwisePrediction:
        assert isinstance(self.task, Agreement)
        given = self.graph, self.setup.links, self.costs.bits, self.period
        return predict_pairwise(*given, self.task.initial, self.spec.epsilon)

    @cached_property
    def _on_contacts(self) -> "_OverContacts":
        assert isinstance(self.task, Agreement)
        return _OverContacts(self.setup, self.task, None)


class _OverContacts:
    """The prediction among moving nodes, from their contacts as these faults leave them."""

    def __init__(self, setup: Setup, task: Agreement, faults: FaultScript | None) -> None:
        plan, links, period = setup.topology.contacts, setup.contact_links, setup.topology.period
        assert plan
        self.setup, self.task, self.spec, self.plan = setup, task, task.spec, plan
        self.crashes = setup.departures
        if faults:
            links = links.under(faults, setup.graph, setup.links, period, setup.scenario.seed)
            self.crashes = np.minimum(self.crashes, faults.crash_times(period))
        left = replace(
            plan, start=links.start, end=links.end, first=links.first, second=links.second
        )
        takes = links.exchange_times(task.bits) + links.compute
        self.found = predict_over_contacts(left, takes, task.initial, self.spec.epsilon)
        self.errors, self.unseen = some_errors(task.initial, _MOST_COLUMNS)
        self.curve = self._follow(self.spec.epsilon)
        agreed = self.curve[max(self.curve)] <= self.spec.epsilon
        self.rounds = max(self.curve) if agreed or self.spec.rounds is not None else None
        """The predicted rounds, or None if the contacts end before the nodes agree."""

    def findings(self, warn: bool) -> Findings:
        found, rounds, period = self.found, self.rounds, self.setup.topology.period
        predicted: Values = {"rounds": rounds, "time_s": rounds and rounds * period}
        if rounds is None or self.spec.rounds is not None:
            reached = max(self.curve) <= self.task.stop.last_step
            predicted["error"] = self.curve[max(self.curve)] if reached else None
        elif rounds:
            latest = (
                max(self._follow(self.spec.epsilon / self.unseen)) if self.unseen > 1 else rounds
            )
            predicted["time_interval_s"] = (rounds - 1) * period, latest * period
        if warn and rounds is None:
            self.setup.warnings += self._doubts()
        whole = bool(np.isinf(self.crashes).all())
        predicted |= self.task.expected() if whole and found.groups == 1 else {"value": None}
        # A node may do without some values if each moves the mean by less than epsilon.
        bounded = whole and self.spec.epsilon * self.plan.nodes < 1
        exchanges = {
            "count": found.exchanges.contacts,
            "share": found.exchanges.contacts / self.plan.contacts,
            "groups": found.groups,
            "spectral_time_s": None
            if self.plan.presence
            else found.spectral and found.spectral.time,
            "lower_bound_s": found.earliest if bounded else None,
        }
        points, errors = np.array(list(self.curve)), np.array(list(self.curve.values()))
        curve = {"round": points, "error": errors, "time_s": points * period}
        return Findings({"predicted": predicted, "exchanges": exchanges}, {"prediction": curve})

    def _follow(self, epsilon: float) -> dict[int, float]:
        topology, fixed = self.setup.topology, self.spec.rounds
        last, goal = (topology.rounds or 0, epsilon) if fixed is None else (fixed, -1)
        given = self.found.exchanges, self.errors, self.crashes, topology.period
        return error_curve(*given, last, goal)

    def _doubts(self) -> Iterator[str]:
        moving = isinstance(self.setup.scenario.network, MobilityNetwork)
        ends = f"The {'run' if moving else 'recording'} ends after {self.plan.duration:,.0f} s"
        yield (
            f"{ends}, before the nodes agree, so no time is predicted. Their error will then be"
            f" {self.curve[max(self.curve)]:.2g}; raise protocol.epsilon above that"
            f"{', or raise protocol.max_rounds' * moving}."
        )
        if np.isfinite(self.crashes).any():
            return
        if self.found.groups > 1:
            yield (
                f"Until then the nodes fall into {self.found.groups:,} groups that never complete"
                " an exchange with each other, so they cannot agree."
            )
        elif self.found.earliest is None:
            yield "That is before every node can have heard of every other."
