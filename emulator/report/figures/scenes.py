"""A scene's colours, and some of its frames side by side for print."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from emulator.report.figures.style import COLOURS, GREY, drawing
from emulator.report.views.scene import Scene
from emulator.report.views.shades import DARKEST

_MOMENTS = np.array([0, 0.1, 0.4, 1])
"""As shares of the frames. Most happens early."""


def palette() -> list[str]:
    """The colour of each level. None of the scale is grey, like edges and absent nodes."""
    scale = colormaps["viridis"](np.linspace(1, 0, DARKEST + 1))
    return [*(to_hex(tuple(colour)) for colour in scale), "#ffffff", "#dcdfe3"]


def scene_figure(scene: Scene) -> Figure:
    frames = np.unique((_MOMENTS * (len(scene.frames) - 1)).round().astype(int))
    with drawing(len(frames), columns=len(frames)) as (figure, panels):
        figure.set_size_inches(7.2, 1 + 6.9 / len(frames) * min(scene.extent[1], 0.4 * len(frames)))
        for axes, frame in zip(panels, frames, strict=True):
            _draw_frame(axes, scene, frame)
        for shading in scene.shadings[:1]:
            colours = palette()
            scale = ScalarMappable(cmap=ListedColormap(colours[: DARKEST + 1]))
            bar = figure.colorbar(scale, ax=panels, location="bottom", shrink=0.3, aspect=25)
            bar.set_ticks([0, 1], labels=[shading.low, shading.high])
            bar.set_label(", ".join(filter(None, [shading.label.lower(), shading.scale])))
            look: dict[str, Any] = {"marker": "o", "linestyle": "", "mec": GREY, "mew": 0.4}
            keys = [Line2D([], [], mfc=colours[level], **look) for level in shading.keys]
            figure.legend(keys, shading.keys.values(), loc="lower right")
    return figure


def _draw_frame(axes: Axes, scene: Scene, frame: int) -> None:
    places = scene.places[min(frame, len(scene.places) - 1)]
    edges = scene.edges[frame if scene.contacts else 0]
    faint = float(np.clip(3 / np.sqrt(len(edges) + 1), 0.04, 0.7))
    axes.add_collection(LineCollection(list(places[edges]), colors=GREY, lw=0.4, alpha=faint))
    if scene.shadings:
        colours = np.array(palette())[scene.shadings[0].levels[scene.samples[frame]]]
    else:
        colours = np.array(COLOURS)[scene.communities % len(COLOURS)]
    size = np.clip(1200 / len(places), 0.3, 24)
    x, y = places.T
    axes.scatter(x, y, size, colours, edgecolors=GREY, linewidths=0.3 * (size > 4), zorder=2)
    if scene.zone_radius:
        middle = scene.extent[0] / 2, scene.extent[1] / 2
        axes.add_patch(Circle(middle, scene.zone_radius, fill=False, ec=GREY, ls="--", lw=0.6))
    elif len(scene.places) > 1:
        axes.add_patch(Rectangle((0, 0), *scene.extent, fill=False, ec=GREY, lw=0.4))
    axes.update_datalim([(0, 0), scene.extent])  # One scale, wherever the nodes have gone.
    axes.autoscale_view()
    axes.set_title(scene.frames[frame], loc="center")
    axes.set_aspect("equal")
    axes.set_axis_off()
