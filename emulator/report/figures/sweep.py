"""A sweep's figures, from the kinds of panel that its file names."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emulator.errors import InputError
from emulator.report.figures import columns, learning, networks, prevalence
from emulator.report.figures.curves import draw_curves
from emulator.report.figures.maps import draw_map
from emulator.report.figures.style import NARROW, ROW, Keys, add_legend, drawing, save
from emulator.report.sweep import headline_quantities
from emulator.scenario.figures import AnyPanel, Curves, Map
from emulator.sweeps.result import SweepRecord

PANELS = "panels"
"""In a sweep's folder. It has a folder for each figure."""
_Figures: TypeAlias = Mapping[str, Sequence[AnyPanel]] | None
_MARGINS, _BAR = 0.6, 0.9
"""The inches of a panel that its plot does not get, and that a colour bar takes."""
_KINDS: dict[str, Callable[[Axes, Any, SweepRecord], Keys]] = {
    "curves": draw_curves,
    "learning": learning.draw_learning,
    "map": draw_map,
    "network": networks.draw_network,
    "adjacency": networks.draw_adjacency,
    "spectrum": networks.draw_spectrum,
    "prevalence": prevalence.draw_prevalence,
    "eigenvalues": prevalence.draw_eigenvalues,
    "gap": prevalence.draw_gap,
}


def sweep_figures(result: SweepRecord, figures: _Figures = None) -> Iterator[tuple[str, Figure]]:
    """Yield each figure with its name. By default: measured against predicted, and learning."""
    for name, panels in _or_defaults(result, figures).items():
        try:
            yield name, _figure(result, panels)
        except InputError as error:
            raise InputError(
                f"figures.{name}: {error}\nThe runs are kept: correct this and sweep again."
            ) from None


def save_sweep_figures(
    result: SweepRecord, figures: _Figures, folder: Path, formats: Iterable[str]
) -> None:
    """Save each figure, and each of its panels alone, so that the page can fit them to a screen."""
    figures = _or_defaults(result, figures)
    for name, figure in sweep_figures(result, figures):
        save(figure, folder, name, {*formats, "svg"})
        (apart := folder / PANELS / name).mkdir(parents=True, exist_ok=True)
        for earlier in apart.glob("*.svg"):
            earlier.unlink()
        for place, panel in enumerate(figures[name]):
            save(_figure(result, [panel], narrow=True), apart, f"{place + 1:02}", ["svg"])


def _or_defaults(result: SweepRecord, figures: _Figures) -> Mapping[str, Sequence[AnyPanel]]:
    if figures is not None:
        return figures
    keys = (each.key for each in headline_quantities(result.summary))
    defaults: dict[str, Sequence[AnyPanel]] = {
        "figure": [Curves(y=(key,)) for key in keys if key != "rounds" or not _set_rounds(result)],
        "learning": learning.default_panels(result),
    }
    return {name: each for name, each in defaults.items() if each}


def _set_rounds(result: SweepRecord) -> bool:
    """Whether all runs were told to stop at one round. To converge there would be a finding."""
    ends = {
        (row["status"], row.get("measured.rounds")) for at in result.outcomes for row in at.sound
    }
    return [status for status, _ in ends] == ["completed"]


def _figure(result: SweepRecord, panels: Sequence[AnyPanel], narrow: bool = False) -> Figure:
    wide = any(isinstance(panel, Map) for panel in panels)  # A colour bar takes room.
    with drawing(len(panels), stretch=1.25 if wide else 1) as (figure, places):
        width, height = (NARROW, 2.6) if narrow else figure.get_size_inches()
        rows, across = places[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
        tallest_legend = 0.0
        for axes, panel in zip(places, panels, strict=True):
            before, keys = len(figure.axes), _draw_panel(axes, panel, result)
            room = width / across - _MARGINS - _BAR * (len(figure.axes) - before)
            tallest_legend = max(tallest_legend, ROW * add_legend(axes, keys, room))
        for letter, axes, panel in zip(ascii_lowercase, places, panels, strict=False):
            title = f"({letter}) {panel.title}" if len(panels) > 1 else panel.title
            title = textwrap.fill(title, 36) if narrow else title
            axes.set_title(title, y=1, pad=6 + 72 * tallest_legend)
        figure.set_size_inches(width, height + rows * tallest_legend)
    return figure


def _draw_panel(axes: Axes, panel: AnyPanel, result: SweepRecord) -> Keys:
    if columns.chosen(result, panel.where):
        return _KINDS[panel.kind](axes, panel, result)
    axes.text(0.5, 0.5, "no point has the values under `where`", ha="center")
    axes.set_axis_off()
    return []
