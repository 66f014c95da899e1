"""What all studies have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from emulator.arrays import Array, Floats, Ints
from emulator.coordinator.job import Job
from emulator.coordinator.measurement import Measurement
from emulator.errors import InputError
from emulator.links.build import build_links
from emulator.links.table import LinkTable
from emulator.networks.graph import Graph
from emulator.networks.saving import save_graph
from emulator.runtime.user_code import Sources
from emulator.scenario.schema import Scenario
from emulator.theory.seconds import predict_round_times, predict_seconds

Sections: TypeAlias = dict[str, dict[str, Any]]
"""Parts of the summary, by name."""
Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Findings:
    sections: Sections
    """They extend the sections of the same name."""
    models: Floats | None = None
    tables: dict[str, Columns] = field(default_factory=dict)
    """Each becomes a CSV file."""


class Study(ABC):
    """Creating one reads and checks all input, so that nothing is started for a bad scenario."""

    def __init__(self, scenario: Scenario, graph: Graph) -> None:
        self.scenario = scenario
        self.graph = graph
        self.links = build_links(graph, scenario.links, scenario.compute, scenario.seed)
        self.notes = list(graph.notes)
        """Whole sentences for the user. Any stage may add to them."""
        self.warnings: list[str] = []
        """Notes that the user should see before the run, and not only after it."""
        self.modules: Sources = {}
        """The user's own code. It is importable during a run, here and on the hosts."""
        if self.links.measures_compute and self._stated_times:
            self.notes.append("Predicted seconds leave out the compute time, which is measured.")

    def describe(self) -> Sections:
        """The input as it was read."""
        graph, links = self.graph, self.links
        sizes = [] if graph.communities is None else np.bincount(graph.communities).tolist()
        return {
            "network": {
                "nodes": graph.nodes,
                "edges": graph.edges,
                "communities": dict(zip(graph.community_names, sizes, strict=True)),
                "degree": _extent(graph.degrees),
                "draws": graph.draws,
            },
            "links": {
                "latency_s": _extent(links.latency),
                "jitter_s": _extent(links.jitter),
                "bandwidth_bps": _extent(links.bandwidth),
                "uplink_bps": _extent(np.array([links.uplink])),
                "loss": _extent(links.loss),
                "compute_s": _extent(links.compute),
            },
            "protocol": {"kind": self.scenario.protocol.kind},
        }

    def save_input(self, folder: Path) -> dict[str, Any]:
        """Store the network as drawn. Returns the scenario that repeats the run from there."""
        sections = self.scenario.model_dump(exclude_none=True, by_alias=True)
        saved_network = save_graph(self.graph, folder)
        if self.scenario.network.kind == "graph":
            sections["network"] = saved_network
        return sections

    @abstractmethod
    def predict(self) -> Sections:
        """`predicted`, and whatever else theory says. Nothing is run."""

    @abstractmethod
    def job(self) -> Job: ...

    @abstractmethod
    def findings(self, measurement: Measurement) -> Findings:
        """What the run shows, besides the rounds, seconds and traffic that every run has."""

    @cached_property
    def predicted_tables(self) -> dict[str, Columns]:
        """Theory's curves. They are stored before the run, for whoever watches it."""
        return {}

    def tables_so_far(self, measurement: Measurement) -> dict[str, Columns]:
        """Those of the findings that the samples of a run under way can give."""
        return {}

    def why_no_agreement(self) -> str | None:
        """A known cause, in case the run reaches its last step without agreement."""
        return None

    def refuse_idle_loss(self) -> None:
        """For protocols that resend: loss can only cost time, so the link must take some."""
        links = self.links
        instant = (links.latency == 0) & np.isinf(links.bandwidth) & np.isinf(links.uplink)
        if links.loss.any() and instant[links.loss > 0].all():
            raise InputError(
                "links.loss: a lost message is sent again, which costs nothing on links without"
                " latency or bandwidth; set one of them"
            )

    def predict_time(self, bits: float, rounds: int, resend: bool = True) -> dict[str, Any]:
        """The keys of `predicted` that say how long these rounds take."""
        if not (timing := self._timing(bits)):
            return {"time_s": None}
        arguments = *timing, bits, rounds, self.scenario.seed
        seconds = predict_seconds(*arguments, resend=resend)
        return {"time_s": seconds.time, "time_interval_s": seconds.interval}

    def predict_times(self, bits: float, rounds: Ints, resend: bool = True) -> Columns:
        """The column of a predicted curve that says when these rounds end."""
        if not (timing := self._timing(bits)):
            return {}
        arguments = *timing, bits, rounds, self.scenario.seed
        return {"time_s": predict_round_times(*arguments, resend=resend)}

    def _timing(self, bits: float) -> tuple[Graph, LinkTable] | None:
        """What takes the time: the stated links, or else a testbed's real ones."""
        runtime = self.scenario.runtime
        if self._stated_times:
            return self.graph, self.links
        if runtime.backend != "testbed" or not runtime.inventory or self.links.shaped:
            return None
        from emulator.coordinator.calibration import measured_timing

        return measured_timing(runtime.inventory, self.graph, bits, self.notes)

    @property
    def _stated_times(self) -> bool:
        return replace(self.links, processor_factor=np.zeros(0)).shaped


def _extent(values: Array) -> dict[str, float] | None:
    """The range of a setting over the links that have it, or None if none does."""
    values = values[np.isfinite(values)]
    if not values.any():
        return None
    return {"least": values.min(), "mean": values.mean(), "most": values.max()}
