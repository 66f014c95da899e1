"""The radios' energy in a plan: what theory expects, and what a run has used."""

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.links.energy import States
from emulator.methods.base import Method
from emulator.networks.ids import as_ids
from emulator.results.measurement import Measurement
from emulator.results.summary import Sections, Values
from emulator.runtime.journal import CLOCK
from emulator.tasks.base import Findings
from emulator.theory.airtime import radio_seconds


class EnergyPlan:
    def __init__(self, method: Method, powers: States) -> None:
        self._method, self._setup, self._powers = method, method.setup, powers
        stated = self._setup.scenario.energy
        self._battery = stated.battery if stated else None
        if np.isinf(self._setup.links.bandwidth).any():
            raise InputError(
                "energy: needs to know how long a radio sends; set links.bandwidth or a preset"
            )

    def describe(self) -> Sections:
        powers = {f"{state}_w": watts for state, watts in self._powers._asdict().items()}
        return {"energy": powers | {"battery_j": self._battery}}

    def predict(self, predicted: Values) -> Findings:
        """Predict the energy of a run with the predicted rounds and seconds."""
        rounds, time = predicted.get("rounds"), predicted.get("time_s")
        radio = self._expected_radio(rounds) if rounds and time else None
        if radio is None or not (rounds and time):
            self._setup.notes.append("Theory cannot tell the radios' energy here.")
            return Findings({"predicted": {"energy_j": None}})
        return self._account("predicted", *self._use(radio, time, rounds))

    def evaluate(self, run: Measurement) -> Findings:
        assert run.radio is not None
        seconds, lasts = self._use(run.radio, run.figures[CLOCK].max(), run.verdict.step)
        table = {f"{state}_s": np.asarray(each) for state, each in seconds._asdict().items()}
        table = {"node": as_ids(self._setup.graph.names), **table}
        table["energy_j"] = seconds.joules(self._powers)
        return self._account("measured", seconds, lasts) | Findings(tables={"energy": table})

    def _expected_radio(self, rounds: int) -> Floats | None:
        method, graph = self._method, self._setup.graph
        if self._setup.topology.contacts or not (spells := method.timing.spells(rounds)):
            return None
        radio = np.zeros((2, graph.nodes))
        for count, length, table, up in spells:
            if not (flows := method.flows(table, up)):
                return None
            radio += count * radio_seconds(graph, method.timing.resent(table), flows, length)
        return radio

    def _use(self, radio: Floats, time: float, rounds: int) -> tuple[States, Floats]:
        """Each radio's seconds, and for how long it ran: a crash or an absence switches it off."""
        setup, lasts = self._setup, np.full(self._setup.graph.nodes, time)
        if setup.faults:
            lasts = np.minimum(lasts, setup.faults.crash_times(time / max(rounds, 1)))
        if setup.topology.contacts and (presence := setup.topology.contacts.presence):
            there = presence.until(lasts)
            lasts = np.bincount(there.node, there.leave - there.enter, len(lasts))
        return States.seconds(radio, lasts, setup.links.medium), lasts

    def _account(self, section: str, seconds: States, lasts: Floats) -> Findings:
        """Sum up the energy. A server has mains power, and is never the hungriest node."""
        graph, joules = self._setup.graph, seconds.joules(self._powers)
        hungriest = int(joules[: graph.clients].argmax())
        draw = (joules / np.where(lasts > 0, lasts, np.inf))[: graph.clients].max()
        figures = {
            "energy_j": joules.sum(),
            "hungriest_node": graph.names[hungriest],
            "hungriest_j": joules[hungriest],
        }
        if self._battery:
            figures["battery_life_s"] = self._battery / draw if draw else None
        return Findings({section: figures})
