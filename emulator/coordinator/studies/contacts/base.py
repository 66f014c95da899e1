"""What all studies share whose nodes can talk only when they meet."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from emulator.coordinator.job import Job
from emulator.coordinator.studies.base import Sections, Study
from emulator.errors import InputError
from emulator.links.contacts import ContactLinks, contact_links, refuse_unsuited
from emulator.networks.contacts.plan import ContactPlan
from emulator.networks.contacts.traces import write_trace
from emulator.runtime.assignment import Contacts
from emulator.runtime.pace import Silences

TRACE, MOTION = "contacts.csv", "motion.npz"
_MOST_FRAMES = 600
_MOST_POSITIONS = 500_000
_LONG_SILENCE = 60.0
_SHORTEST_WAIT = 10.0
"""Real seconds that a run lasts if the user sets no speed, unless it has too much to do for that."""
_CONTACTS_A_SECOND = 1000
_BITS_A_SECOND = 2e9


class ContactStudy(Study):
    """A subclass sets `plan`, and gives its graph to the constructor of `Study`."""

    plan: ContactPlan

    @property
    def usable(self) -> ContactPlan:
        """The contacts that the protocol is told of."""
        return self.plan

    @cached_property
    def contact_links(self) -> ContactLinks:
        return contact_links(self.usable, self.graph, self.links, self.scenario.seed)

    def check_contacts(self) -> None:
        if not self.plan.contacts:
            raise InputError(
                f"network: no two nodes meet in {self.plan.duration:g} s; raise network.range,"
                " or make the run longer"
            )
        refuse_unsuited(self.links)
        self.refuse_idle_loss()

    def describe(self) -> Sections:
        sections, plan = super().describe(), self.plan
        sections["network"] |= {"contacts": plan.contacts, "duration_s": plan.duration}
        return sections

    def save_input(self, folder: Path) -> dict[str, Any]:
        write_trace(self.plan, folder / TRACE)
        if motion := self.plan.motion:
            frames = min(_MOST_FRAMES, _MOST_POSITIONS // motion.nodes)
            times = np.linspace(0, motion.duration, frames + 1)
            np.savez(
                folder / MOTION,
                time_s=times,
                positions=motion.positions_at(times).astype(np.float32),
                area=[(corner.real, corner.imag) for corner in motion.area],
            )
        return super().save_input(folder)

    def over_contacts(self, job: Job, interval: float, lasts: float, bits: float) -> Job:
        """The job in steps of this interval. It should last about so long, at `bits` a contact."""
        plan = self.usable
        silences = long_silences(plan)
        self._settle_speed(lasts - Silences(silences).skipped_by(lasts), plan.until(lasts), bits)
        contacts = Contacts(
            np.arange(plan.contacts),
            plan.start,
            plan.end,
            plan.first,
            plan.second,
            *self.contact_links,
        )
        settings = replace(job.settings, shaped=True, interval=interval, silences=silences)
        return replace(job, settings=settings, contacts=contacts)

    def _settle_speed(self, paced: float, plan: ContactPlan, bits: float) -> None:
        """Contacts span hours or days, so real time would be a poor default."""
        runtime = self.scenario.runtime
        if "speed" in runtime.model_fields_set:
            return
        work = plan.contacts * (1 / _CONTACTS_A_SECOND + bits / _BITS_A_SECOND)
        speed = max(float(f"{paced / max(work, _SHORTEST_WAIT):.2g}"), 1)
        runtime = runtime.model_copy(update={"speed": speed})
        self.scenario = self.scenario.model_copy(update={"runtime": runtime})
        if runtime.backend != "sim" and speed > 1:
            self.notes.append(
                f"runtime.speed is not set, so emulated time was asked to run {speed:,.0f} times as"
                " fast as real time. The speed changes no result; set it to 1 for real time."
            )


def long_silences(plan: ContactPlan) -> list[list[float]]:
    """The starts and ends of the long times in which no two nodes are in contact."""
    starts = np.append(0, np.maximum.accumulate(plan.end))
    ends = np.append(plan.start, plan.duration)
    silences: list[list[float]] = np.stack((starts, ends), 1)[
        ends - starts > _LONG_SILENCE
    ].tolist()
    return silences
