"""Models stay available in a zone while nodes come and go. They may be real, or only sets of
observations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats
from emulator.errors import InputError
from emulator.networks.contacts.zone import Zone
from emulator.results.measurement import Measurement
from emulator.results.quantities import TIME, Phase, Plot, Presentation, Quantity, Topic
from emulator.results.record import Columns
from emulator.results.summary import Sections, Summary, Values, section
from emulator.results.wording import bits, counted, duration, number, per_second, rounded, share
from emulator.runtime.stopping import StopRule
from emulator.scenario.floating import MOST_MODELS, FloatingGossip, ObservationTable
from emulator.tasks import training
from emulator.tasks.availability import metrics
from emulator.tasks.availability.learning import Learning, Tests
from emulator.tasks.availability.log import Log
from emulator.tasks.availability.world import World, check_size
from emulator.tasks.base import Findings, Setup, Task

STEPS = 128
"""A power of two, so that the last step ends exactly when the measurement does."""
FEWEST_INSIDE = 1
"""With fewer nodes in it on average, a zone is most likely in the wrong place."""
_SAMPLED_STEPS = range(0, STEPS + 1, 2)


class Availability(Task):
    name = "availability"
    stop = StopRule(STEPS, watch_from=STEPS)
    size = sampled_columns = 0

    def __init__(self, setup: Setup, spec: FloatingGossip) -> None:
        scenario, topology = setup.scenario, setup.topology
        assert topology.zone
        self._setup, self._zone, end = setup, topology.zone, STEPS * topology.period
        real, table = bool(scenario.data or scenario.model), spec.observations
        _refuse_idle_keys(spec, real, self._zone)
        log = _read_log(setup, spec, table) if table else None
        spec = _with_models(setup, len(log.model_names) if log else len(spec.tasks or ()))
        self.log, self._learning = log and log.within(end), None
        if real:
            moments = topology.period * np.array(_SAMPLED_STEPS)
            of_rows = log if table and not table.path else None
            self._learning = learning = Learning(setup, spec, moments, of_rows)
            self.log, trained = learning.observed or self.log, learning.training
            self.data, self.model, self.size = trained.data, trained.model, trained.size
            if "model_size" not in spec.model_fields_set:
                spec = setup.resolve(model_size=float(trained.bits))
            if spec.forget is None:
                spec = setup.resolve(forget=bool(of_rows) or spec.drift is not None)
        self.spec = _with_rate_of(self.log, spec) if self.log else spec
        check_size(self.spec, self._zone.visits, end)
        if setup.faults:  # A node that crashes leaves the zone for good.
            visits = self._zone.visits.until(setup.faults.crash_times(topology.period))
            self._zone = replace(self._zone, visits=visits)

    @cached_property
    def world(self) -> World:
        end = self.spec.warmup + self.spec.duration
        world = World.draw(self.spec, self._zone, self._setup.scenario.seed, end, self.log)
        if self._learning:
            self._learning.check_memory(world)
        return world

    @cached_property
    def _tests(self) -> Tests:
        return self._learning.draw_tests(self.world) if self._learning else {}

    def node_data(self, ids: Any) -> dict[str, Array]:
        rows = self._learning.node_data(ids, self.world, self._tests) if self._learning else {}
        return self.world.of_node(ids) | rows

    def sampled_steps(self, last: int) -> list[int]:
        return list(_SAMPLED_STEPS)

    def describe(self) -> Sections:
        spec = self.spec
        settings = {
            "variant": spec.variant,
            "models": spec.models,
            "subscriptions": spec.subscribed,
            "model_bits": spec.model_size,
            "observation_rate": spec.observation_rate,
            "lifetime_s": spec.lifetime,
            "warmup_s": spec.warmup,
            "duration_s": spec.duration,
            "sensing_range_m": spec.sensing_range,
            "drift": spec.drift,
        }
        return {"floating": settings} | (self._learning.describe() if self._learning else {})

    def models(self, run: Measurement) -> Floats | None:
        if not self._learning or run.estimates is None:
            return None
        return np.where(run.figures["instances"][:, None] > 0, run.estimates, np.nan)

    def tables_so_far(self, run: Measurement) -> dict[str, Columns]:
        timeline = metrics.timeline(run.samples, self._setup.topology.period)
        return {"timeline": timeline | (self._learning.timeline(run) if self._learning else {})}

    def evaluate(self, run: Measurement, counted: Bools) -> Findings:
        findings = Findings({"measured": {"rounds": None, "error": None}}, self.tables_so_far(run))
        if STEPS in run.samples:
            findings |= self._averages(run.samples[STEPS]["batches"].sum(axis=0))
        return findings | Findings(self._learning.scores(run, self.world) if self._learning else {})

    def _averages(self, batches: Floats) -> Findings:
        found = metrics.measure(self.spec, self.world, batches)
        if len(batches) == 1:
            self._setup.notes.append(
                "The run is too short for confidence intervals, which need a protocol.duration of"
                f" {metrics.shortest_duration(self.spec):,.0f} s."
            )
        sections: Sections = {"measured": {}, "margins": {}}
        by_age: Columns = {"age_s": metrics.ages(self.spec)}
        for name, (value, margin) in found.items():
            values, margins = (by_age, by_age) if value.ndim else sections.values()
            values[name], margins[f"{name}_margin"] = value, margin
        if self.spec.sensing_range:
            recorded, observers = self.world.recorded(self.spec.warmup)
            sections["measured"] |= {"recorded": recorded, "observers": observers}
        return Findings(sections, {"spread": by_age})


def _refuse_idle_keys(spec: FloatingGossip, real: bool, zone: Zone) -> None:
    for key in () if real else ("tasks", "drift", "forget"):
        if getattr(spec, key) is not None:
            raise InputError(f"protocol.{key}: has no effect without real models; add `data`")
    if spec.sensing_range and not zone.shape:
        raise InputError("protocol.sensing_range: a contact trace has no positions; remove the key")


def _read_log(setup: Setup, spec: FloatingGossip, table: ObservationTable) -> Log:
    data, plan = setup.scenario.data, setup.topology.contacts
    assert plan
    if not (path := table.path or (data and data.path)) or path.is_dir():
        raise InputError("protocol.observations.path: name a table here, or in data.path")
    return Log.read(path, table, plan, placed=bool(spec.sensing_range))


def _with_models(setup: Setup, implied: int) -> Any:
    """The protocol, with as many models as its tasks or its table imply, if they do."""
    spec: Any = setup.scenario.protocol
    stated = spec.models if "models" in spec.model_fields_set else implied
    if implied and {stated, len(spec.tasks or ()) or implied} != {implied}:
        source = "the table of observations is" if spec.observations else "protocol.tasks are"
        raise InputError(
            f"protocol.models: {source} for {counted(implied, 'model')}; remove models, and give"
            " each model its observations or its task"
        )
    if implied > MOST_MODELS:
        raise InputError(f"protocol.observations: names more than {MOST_MODELS:,} models")
    return setup.resolve(models=implied) if implied else spec


def _with_rate_of(log: Log, spec: FloatingGossip) -> FloatingGossip:
    if not (measured := np.count_nonzero(log.time >= spec.warmup)):
        raise InputError(
            f"protocol.observations: the last is made at {log.time.max(initial=0):,.0f} s, before"
            " measuring begins; shorten protocol.warmup"
        )
    return spec.model_copy(update={"observation_rate": measured / spec.models / spec.duration})


def _settings(floating: Values) -> Iterator[str]:
    if floating["variant"] != "standard":
        yield floating["variant"]
    yield f"{counted(floating['models'], 'model')} of {bits(floating['model_bits'])}"
    if floating["subscriptions"] < floating["models"]:
        yield f"{counted(floating['subscriptions'], 'subscription')} a node"
    rate, lifetime = per_second(floating["observation_rate"]), duration(floating["lifetime_s"])
    yield f"observations at {rate} that live {lifetime}"
    if sensing := floating.get("sensing_range_m"):
        yield f"recorded within {number(sensing)} m"
    if drift := floating.get("drift"):
        yield f"a class changing its label every {duration(1 / drift)}"
    yield f"measured for {duration(floating['duration_s'])} after {duration(floating['warmup_s'])}"


def _margins(margins: Values) -> Iterator[str]:
    for key, label, unit, *_ in HEADLINE:
        if (margin := margins[f"{key}_margin"]) is not None:
            yield f"{label} ±{unit(rounded(margin, 2))}"


def _outcome(summary: Summary, nodes: str, extent: str) -> str:
    if (measured := summary["measured"]).get("availability") is None:
        return "No node was in the zone"
    return (
        f"A model was available to {share(measured['availability'])} of its subscribers in the"
        f" zone, and a node held {number(measured['stored'], 3)} observations"
    )


def _expectation(summary: Summary) -> str:
    if (predicted := summary["predicted"]).get("availability") is None:
        return ""
    available, stored = share(predicted["availability"]), number(predicted["stored"], 3)
    completed = summary["status"] == "completed"
    return f"{available} and {stored}" if completed else f"{available} availability"


def _remarks(summary: Summary) -> Iterator[str]:
    if accuracy := summary["measured"].get("accuracy"):
        yield f"The models reached {share(accuracy)} accuracy"
    if mean := summary["measured"].get("mean_accuracy"):
        yield f"Over the run, {share(mean)} of the subscribers' answers were right"
    if section(summary, "zone").get("nodes", np.inf) < FEWEST_INSIDE:
        yield "The zone is nearly empty"
    elif not section(summary, "stability").get("stable", True):
        yield "The scenario is unstable: nodes get more work than they can do"


_ZONE = "In the zone"
_HOLDERS = Plot(_ZONE, "Of a model's subscribers in the zone, who has it.", "share")
_STORED = Plot(_ZONE, "The live ones in a node's models.", "observations a node")
_AGE = Plot(_ZONE, "The age of the newest observation in an instance.", "seconds")
_SPREAD = Plot(
    _ZONE,
    "The subscribers in the zone who hold it. A band is the 95% confidence interval.",
    "share",
    against=("age_s", "age of the observation (s)"),
)
_ANSWERS = Plot("Learning", "Of all subscribers, with or without a model, on what is true then.")
HEADLINE = [
    Quantity("availability", "availability", number, max, _HOLDERS),
    Quantity("stored", "stored observations", number, max, _STORED),
    Quantity("staleness_s", "staleness", duration, min, _AGE),
]
PRESENTATION = Presentation(
    quantities=[
        TIME._replace(best=None),
        Quantity("mean_accuracy", "mean accuracy", "{:.3f}".format, max, _ANSWERS),
        *training.SCORES,
        *HEADLINE,
        Quantity("spread", "how an observation spreads", plot=_SPREAD),
        Quantity("busy", "time in exchanges", share),
        Quantity("merge_rate", "merges", per_second),
        Quantity("load", "processor load", share),
        Quantity("merge_delay_s", "merge delay", duration),
        Quantity("train_delay_s", "training delay", duration),
        Quantity("discarded", "instances discarded", share),
        Quantity("cut", "transfers cut", share),
        Quantity("trained", "trained before leaving", share),
        Quantity("recorded", "observations recorded", share),
        Quantity("observers", "  by so many nodes each"),
    ],
    topics=[
        *training.PRESENTATION.topics,
        Topic("floating", "Floating", _settings),
        Topic("margins", "95% confidence", _margins),
    ],
    phases=lambda summary: [Phase("warm-up", False, 0, section(summary, "floating")["warmup_s"])],
    outcome=_outcome,
    expectation=_expectation,
    remarks=_remarks,
)
