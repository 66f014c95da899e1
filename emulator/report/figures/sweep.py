"""A sweep's figures, from the kinds of panel that its file names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emulator.coordinator.sweeps.result import SweepResult
from emulator.errors import InputError
from emulator.networks.build import build_graph
from emulator.networks.graph import Graph
from emulator.report.figures import columns, networks, prevalence
from emulator.report.figures.curves import draw_curves
from emulator.report.figures.maps import draw_map
from emulator.report.figures.style import drawing
from emulator.report.sweep import headline_quantities
from emulator.scenario.contacts import ContactNetwork
from emulator.scenario.figures import AnyPanel, Curves, Drawing, Map
from emulator.scenario.networks import BlockModel
from emulator.scenario.schema import Scenario
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.fit import fit_blocks


def _first_network(panel: Drawing, result: SweepResult) -> tuple[Scenario, Graph]:
    scenario = columns.chosen(result, panel.where)[0].point.runs[0].scenario
    if isinstance(scenario.network, ContactNetwork):
        raise InputError(f"{panel.kind} needs a network with fixed edges")
    return scenario, build_graph(scenario.network, scenario.seed)


def _draw_network(axes: Axes, panel: Drawing, result: SweepResult) -> None:
    networks.draw_network(axes, _first_network(panel, result)[1])


def _draw_adjacency(axes: Axes, panel: Drawing, result: SweepResult) -> None:
    networks.draw_adjacency(axes, _first_network(panel, result)[1])


def _draw_spectrum(axes: Axes, panel: Drawing, result: SweepResult) -> None:
    scenario, graph = _first_network(panel, result)
    if not graph.edges:
        raise InputError("spectrum needs a network with edges")
    if isinstance(network := scenario.network, BlockModel):
        networks.draw_spectrum(axes, graph, Blocks.of(network.sizes, network.probabilities))
    else:
        networks.draw_spectrum(axes, graph, fit_blocks(graph).blocks)


KINDS: dict[str, Callable[[Axes, Any, SweepResult], None]] = {
    "curves": draw_curves,
    "map": draw_map,
    "network": _draw_network,
    "adjacency": _draw_adjacency,
    "spectrum": _draw_spectrum,
    "prevalence": prevalence.draw_prevalence,
    "eigenvalues": prevalence.draw_eigenvalues,
    "gap": prevalence.draw_gap,
}


def sweep_figures(
    result: SweepResult, figures: Mapping[str, Sequence[AnyPanel]] | None = None
) -> Iterator[tuple[str, Figure]]:
    """Each figure's name and drawing. By default one, of measured against predicted."""
    if figures is None:
        panels = [Curves(y=(key,)) for key in headline_quantities(result.summary["points"])]
        figures = {"figure": panels} if panels else {}
    for name, stated in figures.items():
        try:
            yield name, _figure(result, stated)
        except InputError as error:
            raise InputError(
                f"figures.{name}: {error}\nThe runs are kept: correct this and sweep again."
            ) from None


def _figure(result: SweepResult, panels: Sequence[AnyPanel]) -> Figure:
    wide = any(isinstance(panel, Map) for panel in panels)  # A colour bar takes room.
    with drawing(len(panels), stretch=1.25 if wide else 1) as (figure, places):
        for letter, axes, panel in zip("abcdefghijkl", places, panels, strict=False):
            axes.set_title(f"({letter}) {panel.title}" if len(panels) > 1 else panel.title)
            if columns.chosen(result, panel.where):
                KINDS[panel.kind](axes, panel, result)
            else:
                axes.text(0.5, 0.5, "no point has the values under `where`", ha="center")
                axes.set_axis_off()
    return figure
