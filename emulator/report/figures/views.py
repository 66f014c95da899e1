"""Any view of a run as a figure."""

from matplotlib.figure import Figure

from emulator.report.figures.charts import chart_figure
from emulator.report.figures.scenes import scene_figure
from emulator.report.views.catalogue import View
from emulator.report.views.chart import Chart


def figure_of(view: View) -> Figure:
    return chart_figure(view) if isinstance(view, Chart) else scene_figure(view)
