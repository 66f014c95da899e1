"""Floating Gossip (Rizzo et al., 2023): models float in a zone, carried by whoever is inside."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from emulator.errors import InputError, NoPredictionError
from emulator.links.contacts import ContactLinks
from emulator.methods.base import Method, Needs, Program
from emulator.methods.costs import Costs
from emulator.networks.contacts.build import build_contacts
from emulator.networks.contacts.shapes import Circle, Shape
from emulator.networks.contacts.zone import extent_of, zone_of
from emulator.networks.topology import Topology, build_topology
from emulator.protocols.floating.node import Rules
from emulator.results.measurement import Measurement
from emulator.results.quantities import Presentation, Topic
from emulator.results.record import Columns
from emulator.results.summary import Sections, Values
from emulator.results.wording import bits, counted, duration, number, per_second
from emulator.scenario.contacts import ContactNetwork, MobilityNetwork
from emulator.scenario.floating import DEFAULT_BANDWIDTH, FloatingGossip
from emulator.scenario.schema import Scenario
from emulator.tasks.availability import metrics
from emulator.tasks.availability.task import FEWEST_INSIDE, HEADLINE, STEPS, Availability
from emulator.tasks.base import Findings, Setup
from emulator.theory.floating import limits
from emulator.theory.floating.corrected import corrected_queues
from emulator.theory.floating.encounters import measure_encounters
from emulator.theory.floating.parameters import Parameters
from emulator.theory.floating.predict import (
    Predictions,
    encounters_of,
    predict_floating,
    predict_on,
    thinned_zone,
    time_after_warmup,
    witnessed,
)
from emulator.theory.floating.prediction import Prediction
from emulator.theory.floating.published import predict_published, published_queues

_FAR_FROM_ASSUMED = 0.1
_MOST_MODEL_BITS = 8 * 2**30
"""The limit on one node's instances together, which travel in one frame."""
_BOTTLENECKS = {"stay": "the wait for training, against a node's stay"}


def _zone(zone: Values) -> Iterator[str]:
    if corners := zone.get("corners_m"):
        yield f"a polygon of {len(corners)} corners"
    else:
        yield f"radius {number(zone['radius_m'])} m" if zone["radius_m"] else "everywhere"
    yield f"{number(zone['nodes'], 3)} nodes inside"
    if zone["stay_s"]:
        yield f"each for {duration(zone['stay_s'])}"
    yield f"a contact every {duration(1 / zone['contact_rate'])}"
    yield f"lasting {duration(zone['contact_s'])}"


def _stability(stability: Values) -> Iterator[str]:
    yield "stable" if stability["stable"] else "UNSTABLE"
    if stability["index"] is not None:
        yield f"index {number(stability['index'], 2)} of at most 1"
    yield f"mostly from {_BOTTLENECKS.get(stability['bottleneck'], stability['bottleneck'])}"


def _mean_field(prediction: Values) -> Iterator[str]:
    for key, label, unit, *_ in HEADLINE:
        if prediction[key] is not None:
            yield f"{label} {unit(prediction[key])}"
    if prediction["stability_index"] is None or prediction["stability_index"] >= 1:
        yield "unstable"


def _limits(found: Values) -> Iterator[str]:
    models, rate = found["most_models"], found["highest_observation_rate"]
    most = f"at most {counted(models, 'model')}" if models else "no number of models"
    yield f"{most} at this observation rate"
    if rate:
        yield f"observations at up to {per_second(rate)} with these models"
    else:
        yield f"{'any' if rate is None else 'no'} observation rate with these models"


def _capacity(capacity: Values) -> Iterator[str]:
    if not capacity["corrected_s"]:
        yield "none, as no choice of models is stable"
        return
    if capacity["predicted_s"] is not None:
        yield f"a node holds {duration(capacity['predicted_s'])} worth of observations"
    models, room = counted(capacity["models"], "model"), bits(capacity["model_bits"])
    yield f"highest with {models} and a model_size of {room}, at these bits_per_observation"
    yield f"corrected mean field {duration(capacity['corrected_s'])}"
    yield f"published {duration(capacity['published_s'])}"


_THEORIES = {
    "corrected_mean_field": "corrected mean field",
    "published_mean_field": "published mean field",
}


class FloatingMethod(Method):
    Spec = FloatingGossip
    spec: FloatingGossip
    task: Availability
    presentation = Presentation(
        topics=[
            Topic("zone", "Zone", _zone),
            Topic("stability", "Stability", _stability),
            *(Topic(key, name.capitalize(), _mean_field) for key, name in _THEORIES.items()),
            Topic("limits", "Sustains", _limits),
            Topic("published_limits", "As published", _limits),
            Topic("learning_capacity", "Learning capacity", _capacity),
        ],
        theories=_THEORIES,
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        scenario, topology, links = setup.scenario, setup.topology, setup.links
        if scenario.compute:
            raise InputError(
                "compute: floating-gossip has its own; set protocol.train_time and merge_time"
            )
        assert topology.zone
        assert isinstance(scenario.network, ContactNetwork)
        self.network, self.zone, self.period = scenario.network, topology.zone, topology.period
        if (end := STEPS * self.period) != self.spec.warmup + self.spec.duration:
            self._end_with_the_file(end)
        bandwidth = np.where(np.isinf(links.bandwidth), DEFAULT_BANDWIDTH, links.bandwidth)
        setup.links = replace(links, bandwidth=bandwidth)
        self.encounters = encounters_of(self.network, self.spec, self.zone)
        self.task = task = Availability(setup, self.spec)
        self.spec = spec = task.spec
        self.costs = Costs(math.ceil(spec.model_size) * spec.subscribed)  # The most in a contact.

    @classmethod
    def needs(cls, spec: FloatingGossip) -> Needs:
        return Needs(contacts="its models float among nodes that meet")

    @classmethod
    def topology(cls, scenario: Scenario) -> Topology:
        """Build the contacts and the zone. A recording is used whole, unless `duration` is set."""
        network, spec = scenario.network, scenario.protocol
        assert isinstance(spec, FloatingGossip)
        if not isinstance(network, ContactNetwork):  # The plan goes on to refuse it.
            return build_topology(network, scenario.seed, None, lambda *_: 1)
        timed = isinstance(network, MobilityNetwork) or "duration" in spec.model_fields_set
        end = spec.warmup + spec.duration
        plan = build_contacts(network, scenario.seed, end if timed else None)
        if not timed or plan.duration != end:
            end = spec.warmup + _time_left(plan.duration, spec.warmup)
        zone = zone_of(plan, spec.stated_zone)
        return Topology(plan.graph, contacts=plan, zone=zone, period=end / STEPS, rounds=STEPS)

    def _end_with_the_file(self, end: float) -> None:
        spec, left = self.spec, _time_left(self.zone.plan.duration, self.spec.warmup)
        if "duration" in spec.model_fields_set and not math.isclose(left, spec.duration):
            self.setup.notes.append(
                f"The recording ends after {end:,.0f} s, so {left:,.0f} s are measured, not"
                f" {spec.duration:,.0f} s."
            )
        self.spec = self.setup.resolve(duration=left)

    def program(self) -> Program:
        spec = self.spec
        if self.setup.scenario.runtime.backend != "sim" and self.costs.bits > _MOST_MODEL_BITS:
            raise InputError(
                "protocol.model_size: a node's instances cross the wire at their real size, and"
                " together may take 1 GiB; lower it, or use runtime.backend: sim"
            )
        rules = Rules(
            models=spec.models,
            model_size=spec.model_size,
            capacity=spec.capacity,
            observation_rate=spec.observation_rate,
            lifetime=spec.lifetime,
            setup_time=spec.setup_time,
            train_time=spec.train_time,
            merge_time=spec.merge_time,
            eager=spec.variant == "eager",
            batch_ends=metrics.batch_ends(spec).tolist(),
            timetable=self.task.log.timetable if self.task.log else "",
        )
        if not self.task.model:
            return Program("emulator.protocols.floating.node:FloatingNode", asdict(rules))
        learning = asdict(rules) | {"forget": spec.forget}
        return Program("emulator.protocols.floating.learning:LearningNode", learning)

    def describe(self) -> Sections:
        encounters = self.encounters
        zone = {
            **_describe_shape(self.zone.shape),
            "nodes": encounters.nodes,
            "stay_s": 1 / encounters.leave_rate if encounters.leave_rate else None,
            "contacts": self.zone.plan.contacts,
            "contact_rate": encounters.contact_rate,
            "contact_s": encounters.durations.mean(),
        }
        return {"zone": zone}

    @cached_property
    def parameters(self) -> Parameters:
        return self._parameters_on(self.setup.contact_links)

    def _parameters_on(self, links: ContactLinks) -> Parameters:
        """Theory's parameters: all contacts have the mean link, whose latency adds to set-up."""
        places = self.task.log.place if self.task.log else None
        parameters = Parameters.of(self.spec, 1 / float(links.seconds_per_bit.mean()), places)
        return replace(parameters, setup_time=parameters.setup_time + float(links.latency.mean()))

    def predict(self) -> Findings:
        return self._findings(self.predict_for(self.parameters), warn=not self.setup.faults)

    def predict_under_faults(self) -> Findings:
        """The prediction on the contacts and visits that the faults leave of the run's own."""
        setup, seed, script = self.setup, self.setup.scenario.seed, self.setup.faults
        assert script
        links = setup.contact_links.under(script, self.graph, setup.links, self.period, seed)
        zone = thinned_zone(self.zone, links, script.crash_times(self.period))
        if not (zone.plan.end > self.spec.warmup).any():
            raise NoPredictionError("no two nodes meet after the warm-up")
        parameters, warmup = self._parameters_on(links), self.spec.warmup
        encounters = measure_encounters(zone, warmup)
        return self._findings(predict_on(zone, encounters, parameters, seed, warmup), warn=True)

    def _findings(self, found: Predictions, warn: bool) -> Findings:
        theories = dict(zip(("predicted", *_THEORIES), found, strict=True))
        sections = {name: self._figures(each) for name, each in theories.items()}
        queues = found.trace.queues
        sections["predicted"] |= {"time_s": STEPS * self.period}
        sections["stability"] = {
            "stable": queues.stable,
            "index": queues.stability_index,
            "bottleneck": queues.bottleneck,
            "merge_load": queues.merge_rate * self.parameters.merge_time,
            "train_load": queues.train_load,
        }
        if warn and (inside := self.encounters.nodes) < FEWEST_INSIDE:
            motion = self.zone.plan.motion
            self.setup.warnings.append(
                f"The zone holds {number(inside, 2)} nodes on average, too few to keep a model."
                + (f" Check protocol.zone: {extent_of(motion)}." if motion else "")
            )
        elif warn and queues.overflow:
            self.setup.warnings.append(f"This scenario is unstable. {queues.overflow}")
        curves: Columns = {"age_s": (ages := metrics.ages(self.spec))}
        for source, prediction in theories.items():
            spread = curves[f"{source}_spread"] = prediction.spread_at(ages)
            among_holders = spread / (prediction.availability or math.nan)
            curves[f"{source}_observation_availability"] = among_holders
            curves[f"{source}_incorporation_rate"] = self.spec.observation_rate * among_holders
        return Findings(sections, {"spread": curves})

    def conclude(self, run: Measurement, found: Sections) -> Findings:
        measured, notes = found["measured"], self.setup.notes
        if measured.get("discarded", 0) > _FAR_FROM_ASSUMED:
            notes.append(
                f"{measured['discarded']:.0%} of the received instances brought nothing new and"
                " were discarded. The mean fields assume none, and so overstate merging."
            )
        if measured.get("trained", 1) < 1 - _FAR_FROM_ASSUMED:
            notes.append(
                f"Only {measured['trained']:.0%} of the observations were trained before their"
                " observer left. The published mean field assumes that all are."
            )
        return Findings()

    def advise(self) -> Sections:
        """Find the limits with the mean fields, and rate their best choice on the trace."""
        given = witnessed(self.parameters, self.zone, self.setup.scenario.seed)[0], self.encounters
        sections: Sections = {
            name: {
                "most_models": limits.most_models(*given, queues),
                "highest_observation_rate": limits.highest_observation_rate(*given, queues),
            }
            for name, queues in (
                ("limits", corrected_queues),
                ("published_limits", published_queues),
            )
        }
        best = limits.learning_capacity(*given)
        chosen = replace(self.parameters, models=best.models, model_size=best.model_size)
        stored = self.predict_for(chosen).trace.contents.stored
        sections["learning_capacity"] = {
            "predicted_s": stored / (best.models * chosen.observation_rate),
            "corrected_s": best.seconds,
            "published_s": limits.learning_capacity(*given, predict_published).seconds,
            "models": best.models,
            "model_bits": best.model_size,
        }
        return sections

    def predict_for(self, parameters: Parameters) -> Predictions:
        seed = self.setup.scenario.seed
        return predict_floating(self.network, self.spec, parameters, seed, self.zone)

    def _figures(self, prediction: Prediction) -> Values:
        rate, contents = self.spec.observation_rate, prediction.contents
        return prediction.summary() | {
            "load": None if math.isnan(prediction.queues.merge_rate) else prediction.queues.load,
            "relative_staleness": rate * contents.staleness,
            "capacity_s": contents.stored / (self.spec.models * rate),
            "stability_index": prediction.queues.stability_index,
        }


def _describe_shape(shape: Shape | None) -> Values:
    if isinstance(shape, Circle):
        return {"radius_m": shape.radius, "centre_m": [shape.centre.real, shape.centre.imag]}
    return {"radius_m": None} | ({"corners_m": shape.corners.view((float, 2))} if shape else {})


def _time_left(lasts: float, warmup: float) -> float:
    """The time after the warm-up, rounded down so that nodes do not all leave at the very end."""
    left = time_after_warmup(lasts, warmup)
    return math.nextafter(left, 0) if warmup + left > lasts else left
