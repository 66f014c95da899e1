"""The style and legends of all figures: for a two-column paper, and colour-blind safe."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final, Literal, TypeAlias

import numpy as np
from matplotlib import colormaps, style, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.transforms import offset_copy

from emulator.results.wording import printable

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""From the palette of Okabe and Ito."""
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES: Final = ("-", "--", ":", "-.")
GREY = "#666666"
TARGET: dict[str, Any] = {"color": GREY, "alpha": 0.45, "linewidth": 2.5, "zorder": 1.5}
"""The look of a target's line, which no curve or baseline has."""

SMALL = 8
"""Points, of the smallest type."""
NARROW = 3.3
"""Inches, of a figure for a page. On a phone of 360 pixels, `SMALL` type then has 11."""
MOST_NAMED_SERIES = 12

_PANEL_INCHES = 3.6, 3.0
_MINOR_LABELS = (3, "123456789"), (10, "2346"), (100, "25")
"""On a log axis that spans less than this factor, ticks with these first digits get a label."""
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SETTINGS = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.6,
    "image.cmap": "cividis",
    "savefig.dpi": 200,
    "text.parse_math": False,  # A user's dollar sign stays one.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "gossip-emu",
}
_STYLE: Any = ["default", _SETTINGS]
"""The defaults keep out what users have set for their own plots, such as LaTeX or a dark ground."""
Keys: TypeAlias = Sequence[tuple[Artist, str]]
_Writer: TypeAlias = Callable[[float], str]

ROW, LETTER = 0.175, 0.062
"""The height of a row and the width of a letter in a legend, in inches."""
_HANDLE = 0.42
_LONGEST_NAME, _BAR_TICKS = 50, 5


@contextmanager
def drawing(
    panels: int = 1, columns: int = 3, stretch: float = 1
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its panels, in rows of up to `columns`. Draw on them inside the block."""
    rows = math.ceil(panels / columns)
    columns = math.ceil(panels / rows)
    width, height = stretch * _PANEL_INCHES[0], _PANEL_INCHES[1]
    with style.context(_STYLE):
        figure = Figure(figsize=(max(width * columns, 4.4), height * rows), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def save(figure: Figure, folder: Path, name: str, formats: Iterable[str]) -> None:
    with style.context(_STYLE):
        for suffix in formats:
            figure.savefig(folder / f"{name}.{suffix}")


def as_svg(figure: Figure) -> str:
    """Render a figure as an inline SVG element, whose text is set in the browser's fonts."""
    content = io.StringIO()
    with style.context([*_STYLE, {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(content, format="svg")
    text = content.getvalue()
    # The metadata holds the time of day, and the style would reach every element of the page.
    opening = text[text.index("<svg") : text.index("<metadata>")]
    return opening + text[text.index("</defs>") + len("</defs>") :]


def distinct_colours(count: int) -> list[str]:
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return [to_hex(colormaps["viridis"](0.9 * place / count)) for place in range(count)]


def use_log(axes: Axes, which: Literal["x", "y"], write: _Writer | None = None) -> None:
    """Make an axis logarithmic. matplotlib's own labels need math text, which is off."""
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    label_log_ticks(axes.xaxis if which == "x" else axes.yaxis, write)


def label_log_ticks(axis: Axis, write: _Writer | None = None) -> None:
    def minor(value: float, _: int) -> str:
        low, high = sorted(axis.get_view_interval())
        labelled = next((digits for most, digits in _MINOR_LABELS if high < most * low), "")
        return (write or "{:,g}".format)(value) if f"{value:e}"[0] in labelled else ""

    axis.set_major_formatter(lambda value, _: (write or _power_of_ten)(value))
    axis.set_minor_formatter(ticker.FuncFormatter(minor))


def _power_of_ten(value: float) -> str:
    power = round(math.log10(value))
    return f"{value:,g}" if -4 < power < 5 else "10" + str(power).translate(_SUPERSCRIPT)


def slant(texts: Sequence[str]) -> dict[str, Any]:
    """The look of the x axis's tick labels: slanted, if they would collide."""
    crowded = len(texts) * max(map(len, texts)) > 40
    return {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if crowded else {}


def add_legend(axes: Axes, keys: Keys, width: float, rows_below: int = 0) -> int:
    """Add a legend above a plot `width` inches wide, in few rows. Returns their number."""
    if not keys:
        return 0
    names = [_wrapped(name, int((width - _HANDLE) / LETTER)) for _, name in keys]
    widths = [_HANDLE + LETTER * max(map(len, name.split("\n"))) for name in names]

    def fits(columns: int) -> bool:
        return bool(sum(map(max, np.array_split(widths, columns))) <= width)

    rows = math.ceil(len(names) / max(filter(fits, range(1, len(names) + 1)), default=1))
    axes.legend(
        [artist for artist, _ in keys],
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=offset_copy(axes.transAxes, axes.figure.figure, y=ROW * rows_below),
        ncols=math.ceil(len(names) / rows),
        borderaxespad=0.2,
        borderpad=0.1,
        columnspacing=1.2,
    )
    return rows + sum(name.count("\n") for name in names)


def _wrapped(name: str, letters: int) -> str:
    return textwrap.fill(shortened(name, _LONGEST_NAME), letters)


def series_keys(axes: Axes, names: Sequence[str], **look: Any) -> Keys:
    """Legend entries for series in `distinct_colours`. Too many get a colour bar in their place."""
    colours = distinct_colours(len(names))
    if len(names) <= MOST_NAMED_SERIES:
        return [(Line2D([], [], color=colours[n], **look), name) for n, name in enumerate(names)]
    scale = ScalarMappable(Normalize(-0.5, len(names) - 0.5), ListedColormap(colours))
    ticks = np.linspace(0, len(names) - 1, _BAR_TICKS).round().astype(int).tolist()
    key = names[0].partition(" ")[0]  # If all begin with the axis's key, it labels the bar.
    shared = key if all(name.startswith(f"{key} ") for name in names) else ""
    bar = axes.figure.colorbar(scale, ax=axes, label=shortened(shared, 30))
    bar.set_ticks(
        ticks, labels=[_wrapped(names[tick][len(shared) :].strip(), 12) for tick in ticks]
    )
    return []


def labelled(axes: Axes) -> Keys:
    """The legend entries for all that was drawn with a label."""
    return list(zip(*axes.get_legend_handles_labels(), strict=True))


def shortened(name: str, most: int) -> str:
    """Shorten a name in the middle, since either end may distinguish it from others."""
    name, half = printable(name), most // 2
    return name if len(name) <= most else f"{name[: half - 1]}…{name[-half:]}"
