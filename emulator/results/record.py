"""The record of a run: its summary, network, models and tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from emulator.arrays import Array, Floats
from emulator.networks.graph import Graph
from emulator.results.summary import Status, Summary, Values

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class RunRecord:
    summary: Summary
    """The content of `summary.json`."""
    graph: Graph | None = field(repr=False)
    """The network as drawn, unless a folder lacks it. `models` has the order of `graph.names`."""
    models: Floats | None = field(repr=False)
    """Each node's values after the deciding round, unless the run failed."""
    tables: dict[str, Columns] = field(repr=False)
    """The CSV files, by name, as columns. `series` has a row for each round."""
    samples: dict[str, Array] = field(repr=False)
    """Figures for each node at some rounds, listed in `round`: an array of rounds by nodes each."""
    folder: Path | None = None
    preparation: dict[str, Array] = field(default_factory=dict, repr=False)
    """If the nodes learnt, what turns raw rows into the features of `models`."""

    @property
    def status(self) -> Status:
        return self.summary["status"]

    @property
    def measured(self) -> Values:
        return dict(self.summary["measured"])

    @property
    def predicted(self) -> Values:
        return dict(self.summary["predicted"])
