"""What a run leaves behind."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emulator.arrays import Array, Floats
from emulator.coordinator.studies.base import Columns
from emulator.networks.graph import Graph


@dataclass(frozen=True, eq=False)
class Result:
    summary: dict[str, Any]
    """As in `summary.json`."""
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
    def status(self) -> str:
        return str(self.summary["status"])

    @property
    def measured(self) -> dict[str, Any]:
        return dict(self.summary["measured"])

    @property
    def predicted(self) -> dict[str, Any]:
        return dict(self.summary["predicted"])
