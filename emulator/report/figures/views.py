"""Any view as a figure, and a figure as part of a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

from emulator.report.figures.charts import chart_figure
from emulator.report.figures.scenes import scene_figure
from emulator.report.figures.style import save
from emulator.report.views.catalogue import View
from emulator.report.views.chart import Chart


@contextmanager
def own_style() -> Iterator[None]:
    """Keeps out what the user has set for their own plots, such as LaTeX or a dark ground."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        yield


def figure_of(view: View) -> Figure:
    with own_style():
        return chart_figure(view) if isinstance(view, Chart) else scene_figure(view)


def as_svg(figure: Figure) -> str:
    """The element alone. Its text stays text, set in the browser's fonts."""
    content = io.BytesIO()
    with own_style(), warnings.catch_warnings():
        matplotlib.rcParams["svg.fonttype"] = "none"
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        save(figure, content, "svg")
    text = content.getvalue().decode()
    # The metadata holds the time of day, and the style would reach every element of the page.
    opening = text[text.index("<svg") : text.index("<metadata>")]
    return opening + text[text.index("</defs>") + len("</defs>") :]
