"""Every view of a run, and of several runs together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from emulator.coordinator.result import Result
from emulator.report.views.agreement import agreement_charts
from emulator.report.views.chart import Chart, overlay
from emulator.report.views.floating import floating_charts
from emulator.report.views.hosts import pace_charts, traffic_charts
from emulator.report.views.learning import learning_charts
from emulator.report.views.scene import Scene, scene_of
from emulator.report.views.spectrum import spectrum_charts

View: TypeAlias = Chart | Scene
Source: TypeAlias = Callable[[Result], Iterable[View]]


def _scenes(result: Result) -> Iterator[Scene]:
    if scene := scene_of(result):
        yield scene


SECTIONS: Mapping[str, Sequence[Source]] = {
    "Learning": [learning_charts],
    "In the zone": [floating_charts],
    "Agreement": [agreement_charts],
    "Network": [_scenes, spectrum_charts],
    "Traffic and pace": [traffic_charts, pace_charts],
}
"""By heading, in the order of the page. A source gives nothing for a run that it does not suit."""
_OF_ONE_RUN = "Network"


@dataclass
class Views:
    sections: dict[str, list[View]] = field(default_factory=dict)
    omissions: list[str] = field(default_factory=list)
    """A sentence for each view that could not be made. The others are worth having without it."""

    def __iter__(self) -> Iterator[View]:
        return (view for views in self.sections.values() for view in views)


def views_of(result: Result, network: bool = True) -> Views:
    views = Views()
    for heading, sources in SECTIONS.items():
        found = views.sections[heading] = []
        for source in sources if network or heading != _OF_ONE_RUN else ():
            try:
                found += source(result)
            except Exception as error:
                views.omissions.append(f"A view under {heading} was left out: {error!r}")
    return views


def views_together(results: Mapping[str, Result]) -> Views:
    """A chart for each that the runs have, with a colour for each run."""
    each = [views_of(result, network=False) for result in results.values()]
    together = Views(omissions=[line for views in each for line in views.omissions])
    for heading in SECTIONS:
        alike: dict[str, dict[int, Chart]] = {}
        for run, views in enumerate(each):
            for chart in views.sections[heading]:
                assert isinstance(chart, Chart)
                alike.setdefault(chart.name, {})[run] = chart
        together.sections[heading] = [overlay(charts, [*results]) for charts in alike.values()]
    return together
