"""What moving nodes change in a plan: the checks, the links of each round, and the speed."""

from dataclasses import replace

import numpy as np

from emulator.errors import InputError
from emulator.links.table import LinkTable
from emulator.methods.base import Method
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.topology import Topology
from emulator.results.measurement import Measurement
from emulator.results.wording import duration, rounded
from emulator.runtime.job import Job
from emulator.runtime.pace import Silences
from emulator.runtime.stopping import StopRule
from emulator.scenario.contacts import MobilityNetwork
from emulator.tasks.base import Findings, Setup, Task
from emulator.theory.seconds import mean_delays

_LONG_SILENCE = 60.0
_PAUSES = 256
_PAUSE_SHARE = 0.25
"""The largest share by which pauses lengthen the paced time."""
_SHORTEST_WAIT = 10.0
"""Real seconds that a run lasts if the user sets no speed, unless it has too much to do."""
_CONTACTS_A_SECOND = 1000
_BITS_A_SECOND = 2e9


def check(contacts: ContactPlan, links: LinkTable) -> None:
    if not contacts.contacts:
        raise InputError(
            f"network: no two nodes meet in {contacts.duration:g} s; raise network.range, or make"
            " the run longer"
        )
    if links.shared:
        key = "uplink" if np.isfinite(links.uplink) else "downlink"
        raise InputError(
            f"links.{key}: each contact has a link of its own, and nothing is shared between them;"
            " set links.bandwidth"
        )
    if links.drops_packets:
        raise InputError("links.packet_loss: a contact is no TCP connection; use links.loss")
    if links.measures_compute:
        raise InputError("compute: over contacts it cannot be measured; state a time, such as 5ms")


def check_length(topology: Topology, stop: StopRule) -> None:
    wanted = stop.watch_from if stop.epsilon else stop.last_step
    if wanted > (topology.rounds or 0):
        raise InputError(
            f"protocol.{'steps' if stop.epsilon else 'rounds'}: the recording ends after"
            f" {topology.rounds:,} rounds of {topology.period:,g} s, not {wanted:,}; lower it, or"
            " set a shorter protocol.period"
        )


def why_ended(setup: Setup) -> str:
    assert setup.topology.contacts
    lasts = setup.topology.contacts.duration
    if isinstance(setup.scenario.network, MobilityNetwork):
        return f"the run covers {lasts:,.0f} s, which protocol.max_rounds can raise"
    return f"the recording ended first, after {lasts:,.0f} s"


def remaining(setup: Setup, task: Task, run: Measurement) -> Findings:
    """Count the nodes that the results cover. Only those present have their models scored."""
    scored = run.counted & setup.present(run.verdict.step)
    if not scored.any():
        setup.notes.append("Nobody is there at the end, so the results are of nodes yet to come.")
    counted = scored if task.name != "agreement" else run.counted
    return Findings({"measured": {"remaining": counted.sum() or run.counted.sum()}})


def over_contacts(job: Job, method: Method, prediction: Findings) -> Job:
    """Add the contacts to a job: as events for an event protocol, or as each round's links."""
    setup, settings, script = method.setup, job.settings, job.faults
    usable, links = setup.topology.usable_contacts, setup.contact_links
    assert usable
    if script:
        links = links.under(script, setup.graph, setup.links, settings.period, settings.seed)
    silences = [] if settings.in_rounds else long_silences(usable)
    whole = settings.stop.last_step * settings.period
    lasts = min(prediction.sections["predicted"]["time_s"] or whole, whole)
    _settle_speed(method, usable, lasts, Silences(silences))
    settings = replace(settings, shaped=True, silences=silences)
    if attendance := setup.topology.attendance:
        visits = [each.tolist() for each in vars(attendance.visits).values()]
        settings = replace(settings, visits=visits)
    job = replace(job, settings=settings)
    if not settings.in_rounds:
        return replace(job, contacts=links)
    _check_period(method, settings.period)
    schedule = links.timetable(method.costs.bits, settings.period, setup.graph.nodes)
    # The schedule has the faults in it, so the engines need only know who has crashed.
    crashes = script and replace(script, links=np.zeros_like(script.links))
    return replace(job, schedule=schedule, faults=crashes)


def _check_period(method: Method, period: float) -> None:
    """Refuse a period that is too short for a round's computing and its quickest exchange."""
    links = method.setup.links
    takes = (
        mean_delays(links, 2 * method.costs.bits).min()
        + method.costs.steps.charged * links.compute.max()
    )
    if takes > period:
        raise InputError(
            f"protocol.period: a round takes {duration(takes)} on these links, which is more than"
            f" its {duration(period)}; raise it"
        )


def _settle_speed(method: Method, usable: ContactPlan, lasts: float, silences: Silences) -> None:
    """Choose `runtime.speed` if it is not set. Contacts span hours, too long for real time."""
    setup, runtime = method.setup, method.setup.scenario.runtime
    if "speed" in runtime.model_fields_set:
        return
    contacts = int(np.searchsorted(usable.start, lasts))
    work = contacts * (1 / _CONTACTS_A_SECOND + 2 * method.costs.bits / _BITS_A_SECOND)
    speed = max(rounded((lasts - silences.skipped_by(lasts)) / max(work, _SHORTEST_WAIT), 2), 1)
    runtime = runtime.model_copy(update={"speed": speed})
    setup.scenario = setup.scenario.model_copy(update={"runtime": runtime})
    if speed > 1 and runtime.backend != "sim":
        setup.notes.append(
            f"runtime.speed is not set, so the run was given speed {speed:,g}. The speed changes no"
            " result; set it to 1 for real time."
        )


def long_silences(plan: ContactPlan) -> list[list[float]]:
    """The starts and ends of the long times in which no two nodes are in contact.

    Nodes go on training in them. Short pauses at regular marks give that work some real time;
    without them it would pass for lag, and slow the whole run down.
    """
    starts = np.append(0, np.maximum.accumulate(plan.end))
    ends = np.append(plan.start, plan.duration)
    starts, ends = np.stack((starts, ends))[:, ends - starts > _LONG_SILENCE]
    pause = _PAUSE_SHARE * (plan.duration - (ends - starts).sum()) / _PAUSES
    marks = np.linspace(0, plan.duration, _PAUSES, endpoint=False)
    silences: list[list[float]] = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        inside = marks[(start < marks) & (marks + pause < end)].tolist()
        resumed = [start, *(mark + pause for mark in inside)]
        silences += map(list, zip(resumed, [*inside, end], strict=True))
    return silences
