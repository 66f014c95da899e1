"""From a scenario to its plan: what it is, what theory says of it, and the job for the hosts."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError, NoPredictionError
from emulator.links.attributes import unused_attribute_notes
from emulator.links.build import build_links
from emulator.links.channels import least_delay
from emulator.links.energy import States
from emulator.links.fault_script import build_script
from emulator.methods.base import Method, Needs
from emulator.networks.graph import Graph
from emulator.networks.topology import Topology
from emulator.planning import contacts, faults
from emulator.planning.energy import EnergyPlan
from emulator.planning.inputs import refuse_changed_inputs
from emulator.planning.learning import LearningTheory
from emulator.results.measurement import Measurement
from emulator.results.summary import (
    Sections,
    Summary,
    describe_links,
    describe_medium,
    extent,
    joined,
    summarize,
)
from emulator.runtime.assignment import Settings
from emulator.runtime.job import Job
from emulator.runtime.stopping import StopRule
from emulator.scenario.faults import Time
from emulator.scenario.networks import BlockModel
from emulator.scenario.protocol import MOST_ROUNDS, method_class
from emulator.scenario.schema import Scenario
from emulator.tasks.base import OPEN_ENDED, Findings, Setup
from emulator.tasks.training import Training
from emulator.theory.airtime import Load

_OVERLOAD = 1.25
"""The load on the medium above which to warn. Theory may put a full medium a little above 1."""


def plan(scenario: Scenario, graph: Graph | None = None, thorough: bool = False) -> "Plan":
    """Read and check all input, so that nothing is started for a bad scenario.

    A `graph` takes the place of the scenario's network. `thorough` is as in `Setup`.
    """
    return Plan(method_class(scenario.protocol.kind)(set_up(scenario, graph, thorough)))


def forecast(scenario: Scenario) -> Summary:
    """The summary as far as theory can give it."""
    method: type[Method] = method_class(scenario.protocol.kind)
    if undrawn := method.predict_undrawn(scenario):
        return undrawn
    planned = plan(scenario, thorough=True)
    return planned.summary(planned.prediction.sections)


def set_up(scenario: Scenario, graph: Graph | None = None, thorough: bool = False) -> Setup:
    refuse_changed_inputs(scenario)
    method: type[Method] = method_class(scenario.protocol.kind)
    topology = method.overlay(Topology(graph) if graph else method.topology(scenario))
    graph, seed = topology.graph, scenario.seed
    links = build_links(graph, scenario.links, scenario.compute, seed, bool(topology.contacts))
    script = build_script(scenario.faults, graph, seed) if scenario.faults else None
    notes = [*graph.notes, *unused_attribute_notes(graph, scenario.links.attributes)]
    setup = Setup(scenario, topology, links, script, thorough, notes)
    _check_needs(method.needs(scenario.protocol), setup)
    if not setup.survivors.any():
        raise InputError("faults: all nodes crash that stay to the recording's end; spare some")
    if topology.contacts:
        contacts.check(topology.contacts, links)
    return setup


def _check_needs(needs: Needs, setup: Setup) -> None:
    """Refuse a topology or faults that the method's `needs` rule out."""
    topology, kind = setup.topology, setup.scenario.protocol.kind
    returning = setup.faults and (setup.faults.cuts & ~setup.faults.lasting_cuts).any()
    for reason, unmet, key, need in (
        (needs.contacts, not topology.contacts, "network.kind", "mobility, movement or trace"),
        (needs.fixed, topology.changes, "network.kind", "links that stay the same"),
        (needs.two_way, topology.one_way, "network.kind", "links that run both ways"),
        (needs.uncut, setup.cuts, "faults", "links that no fault cuts"),
        (needs.unbroken, returning, "faults", "links that stay cut once they are"),
        (needs.noticed_cuts, topology.one_way and setup.cuts, "faults", "two-way links to cut"),
        (needs.balanced, topology.unbalanced, "network", "nodes of equal degree"),
    ):
        if reason and unmet:
            raise InputError(f"{key}: {kind} needs {need} here: {reason}")


class Plan:
    def __init__(self, method: Method) -> None:
        self.method, self.task, self.setup = method, method.task, method.setup
        setup, topology = self.setup, self.setup.topology
        self.period = method.period or topology.period
        """The length of a round, if it is set."""
        if getattr(method.spec, "period", None) and not self.period:
            raise InputError(
                f"protocol.period: {method.spec.kind} has rounds of its own, and the nodes do not"
                " move; remove the key. For a pause after each round, set compute, as in 60s"
            )
        if method.resends:
            setup.links.refuse_idle_loss()
        if topology.rounds is not None:
            contacts.check_length(topology, self.task.stop)
        if self.task.data:
            setup.notes[len(self.graph.notes) : 0] = self.task.data.notes
        if self.scenario.evaluate:
            self._set_curve(self.scenario.evaluate.every)
        self.faults = setup.faults and faults.FaultPlan(method, setup.faults)
        powers = States.powers(self.scenario.energy, self.scenario.links.preset, setup.links.medium)
        self.energy = powers and EnergyPlan(method, powers)
        if method.period and setup.links.medium and (flows := method.flows(setup.links, 1)):
            self._warn_of_overload(Load(self.graph, setup.links, flows).busiest / method.period)

    @property
    def scenario(self) -> Scenario:
        """The scenario, with the keys that depend on the input filled in."""
        return self.setup.scenario

    @property
    def graph(self) -> Graph:
        return self.setup.graph

    def summary(self, *parts: Sections, **top: object) -> Summary:
        """Build the summary from a description of the input and these sections."""
        setup, described = self.setup, self._describe()
        notes = [*setup.warnings, *setup.notes]
        return summarize(self.task.name, self.scenario.seed, notes, described, *parts, **top)

    @cached_property
    def prediction(self) -> Findings:
        """All that theory says: the section `predicted`, and any further sections and tables."""
        found = self.faults.predict(self._undisturbed) if self.faults else self._undisturbed
        if self.energy:
            found |= self.energy.predict(found.sections["predicted"])
        if not isinstance(self.task, Training):
            return found
        return found | LearningTheory(self.method, self.task, found.sections["predicted"]).predict()

    def job(self) -> Job:
        setup, task, graph = self.setup, self.task, self.graph
        tables = setup.faults.variants(setup.links) if setup.faults else [setup.links]
        stop = self._stop_rule()
        settings = Settings(
            *self.method.program(),
            self.scenario.seed,
            graph.nodes,
            stop,
            shaped=self.method.deadlines or any(table.shaped for table in tables),
            model=task.model.recipe.for_hosts() if task.model else None,
            model_size=task.size,
            sampled_steps=task.sampled_steps(stop.last_step - stop.confirm),
            sampled_columns=task.sampled_columns,
            sampled_stride=task.sampled_stride,
            period=self.period,
            lookahead=min(map(least_delay, tables)),
            metered=bool(self.energy),
        )
        schedule = setup.topology.schedule
        job = Job(
            settings,
            graph,
            setup.links,
            task.node_data,
            None,
            schedule,
            setup.faults,
            setup.modules,
            task.exam,
        )
        if setup.topology.contacts:
            job = contacts.over_contacts(job, self.method, self._undisturbed)
        if self.faults:
            self.faults.check(job.settings)
        return job

    def models(self, run: Measurement) -> Floats | None:
        """Each node's final values. Those of crashed nodes are NaN."""
        if run.estimates is None or (models := self.task.models(run)) is None:
            return None
        return models if run.counted.all() else np.where(run.counted[:, None], models, np.nan)

    def evaluate(self, run: Measurement) -> Findings:
        """Score a run whose hosts gave their final state."""
        found = self.task.evaluate(run, run.counted)
        found |= self.method.conclude(run, found.sections)
        if self.graph.edges and run.verdict.step and not run.traffic["messages"]:
            self.setup.notes.append("No node has heard from another, as no message got through.")
        if self.setup.topology.attendance:
            found |= contacts.remaining(self.setup, self.task, run)
        if self.faults:
            found |= self.faults.evaluate(run, self.models(run), self._undisturbed)
        return found | self.energy.evaluate(run) if self.energy else found

    def why_no_agreement(self) -> str | None:
        """A known cause, in case the run reaches its last step without agreement."""
        if self.faults and self.faults.apart:
            return self.faults.apart
        if (rounds := self.setup.topology.rounds) and rounds <= self.task.stop.last_step:
            return contacts.why_ended(self.setup)
        return (
            "protocol.max_rounds was reached" if hasattr(self.method.spec, "max_rounds") else None
        )

    @cached_property
    def _undisturbed(self) -> Findings:
        try:
            return self.method.predict()
        except NoPredictionError as error:
            self.setup.warnings.append(f"Nothing is predicted: {error}.")
            return Findings({"predicted": {"rounds": None, "time_s": None}})

    def _warn_of_overload(self, offered: float) -> None:
        if offered > _OVERLOAD:
            self.setup.warnings.append(
                f"The nodes send {offered:,.1f} times what the medium can carry, so their messages"
                " wait ever longer, and traffic counts some that never leave; raise"
                " protocol.period."
            )

    def _set_curve(self, every: Time | None) -> None:
        """Set the learning curve's spacing. Seconds are converted to rounds of predicted length."""
        if not isinstance(self.task, Training):
            raise InputError(
                f"evaluate: has no effect, as {self.method.spec.kind} has no learning curve here;"
                " remove it"
            )
        if every is None:
            return
        rounds = self.task.stop.watch_from
        whole = rounds if every.in_rounds else self.method.timing.time_of(rounds)
        if not (whole and every.amount):
            lack = "how long a round takes is not known" if every.amount else "it cannot be 0"
            raise InputError(f"evaluate.every: {lack}; count rounds, like 10 rounds")
        self.task.every = max(round(every.amount * rounds / whole), 1)

    def _stop_rule(self) -> StopRule:
        stop, covered = self.task.stop, self.setup.topology.rounds
        if covered is not None:
            return replace(stop, last_step=min(stop.last_step, covered))
        if stop.last_step != OPEN_ENDED:
            return replace(stop, last_step=stop.last_step + stop.confirm)
        try:
            stop = replace(stop, last_step=self.method.patience() + stop.confirm)
            return replace(stop, last_step=self.faults.last_step(stop)) if self.faults else stop
        except NoPredictionError:
            return replace(stop, last_step=MOST_ROUNDS)

    def _describe(self) -> Sections:
        graph, topology, data = self.graph, self.setup.topology, self.task.data
        sizes = [] if graph.communities is None else np.bincount(graph.communities).tolist()
        network = {
            "nodes": graph.nodes,
            "edges": graph.edges,
            "communities": dict(zip(graph.community_names, sizes, strict=True)),
            "degree": extent(graph.degrees),
            "draws": graph.draws,
        }
        if met := topology.contacts:
            network |= {"contacts": met.contacts, "duration_s": met.duration}
        if isinstance(model := self.scenario.network, BlockModel) and model.p_in and model.p_out:
            network["delta"] = model.p_in - model.p_out
        network |= topology.describe()
        protocol = {"kind": self.scenario.protocol.kind}
        return joined(
            {"network": network, "links": describe_links(self.setup.links)},
            describe_medium(self.setup.links.medium),
            self.energy.describe() if self.energy else {},
            {"protocol": protocol},
            {"data": data.describe()} if data else {},
            self.task.describe(),
            self.method.describe(),
            {"protocol": {"period_s": self.period}} if self.period and not topology.zone else {},
            self.faults.describe() if self.faults else {},
        )
