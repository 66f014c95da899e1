"""The one look of all figures: fit for a two-column paper, and readable with colour blindness."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Final, Literal

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""From the palette of Okabe and Ito."""
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES: Final = ("-", "--", ":", "-.")
GREY = "#666666"
COLOUR_MAP = "cividis"

_PANEL_INCHES = 3.6, 3.0
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SETTINGS: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "image.cmap": COLOUR_MAP,
    "savefig.dpi": 200,
    "text.parse_math": False,  # A user's dollar sign stays one.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "gossip-emu",
}


@contextmanager
def drawing(
    panels: int = 1, columns: int = 3, stretch: float = 1
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its panels, in rows of up to `columns`. Draw on them inside the block."""
    rows = math.ceil(panels / columns)
    columns = math.ceil(panels / rows)
    width, height = stretch * _PANEL_INCHES[0], _PANEL_INCHES[1]
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure(figsize=(max(width * columns, 4.4), height * rows), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def save(figure: Figure, target: Path | IO[bytes], kind: str | None = None) -> None:
    """As png, pdf or svg: by `kind`, or else by the path's suffix."""
    with matplotlib.rc_context(_SETTINGS):
        figure.savefig(target, format=kind)


def use_log(axes: Axes, which: Literal["x", "y"]) -> None:
    """A logarithmic scale. matplotlib's own labels need the math text that is switched off."""
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    label_log_ticks(axes.xaxis if which == "x" else axes.yaxis)


def label_log_ticks(axis: Axis) -> None:
    def minor(value: float, _: int) -> str:
        low, high = sorted(axis.get_view_interval())
        labelled = "23456789" if high < 3 * low else "25" if high < 100 * low else ""
        return f"{value:g}" if f"{value:e}"[0] in labelled else ""

    axis.set_major_formatter(ticker.FuncFormatter(_power_of_ten))
    axis.set_minor_formatter(ticker.FuncFormatter(minor))


def _power_of_ten(value: float, _: int) -> str:
    power = round(math.log10(value))
    return f"{value:,g}" if -4 < power < 5 else "10" + str(power).translate(_SUPERSCRIPT)
