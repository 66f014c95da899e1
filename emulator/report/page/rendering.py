"""Fills the templates in this folder. Everything is escaped unless it is `Markup`."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from emulator.arrays import Array
from emulator.report.figures.style import MOST_NAMED_SERIES, as_svg, distinct_colours
from emulator.report.figures.views import chart_figure, palette
from emulator.report.views.chart import Chart
from emulator.report.views.scene import Scene

_LAST_PLACE = 2**16 - 2
"""The number after it marks an absent node."""


def render(template: str, live: bool = False, **values: Any) -> str:
    """A live page may ask its own server for news, and any other may ask for nothing."""
    script = _asset("scene.js") + (_asset("live.js") if live else "")
    digest = encoded(hashlib.sha256(script.encode()).digest())
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline';"
        " img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * live
    )
    page = _environment().get_template(template)
    return page.render(values, live=live, policy=policy, script=script, style=_asset("page.css"))


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"svg": _svg, "packed": _packed, "unbroken": _unbroken}
    environment.tests["scene"] = lambda view: isinstance(view, Scene)
    return environment


def _unbroken(text: str) -> str:
    """No line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=([mµ]?s|h|m|rounds?|[kMGT]?(B|bps))\b)", "\N{NO-BREAK SPACE}", text)


def _svg(chart: Chart) -> Markup:
    try:
        return Markup(as_svg(chart_figure(chart, narrow=True)))
    except Exception as error:  # The page is worth having without it.
        return Markup("<p>This figure was left out: {}</p>").format(repr(error))


def _packed(scene: Scene) -> dict[str, Any]:
    """What scene.js reads."""

    def pack(values: Array, kind: str) -> str:
        return encoded(values.astype(kind).tobytes())

    places = np.round(scene.places.clip(0, 1) * _LAST_PLACE)
    return {
        "names": scene.names,
        "mostPresent": int(np.isfinite(places[..., 0]).sum(axis=1).max()),
        "communities": scene.communities.tolist(),
        "communityNames": list(scene.community_names),
        "communityColours": distinct_colours(max(len(scene.community_names), 1)),
        "namesCommunities": 1 < len(scene.community_names) <= MOST_NAMED_SERIES,
        "frames": scene.frames,
        "opening": scene.opening,
        "samples": scene.samples.tolist(),
        "places": pack(np.nan_to_num(places, nan=_LAST_PLACE + 1), "<u2"),
        "extent": scene.extent,
        "edges": [pack(pairs, "<u2") for pairs in scene.edges],
        "contacts": scene.contacts,
        "cuts": [pack(np.packbits(cut, bitorder="little"), "u1") for cut in scene.cuts],
        "states": pack(scene.states, "u1") if scene.states.any() else "",
        "zone": None if scene.zone is None else scene.zone.round(4).tolist(),
        "palette": palette(),
        "shadings": [vars(each) | {"levels": pack(each.levels, "u1")} for each in scene.shadings],
    }
