"""The network through time: where each node is, whom it is linked to, and how it is doing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.networks.contacts.shapes import Circle, Polygon, Shape
from emulator.networks.graph import Graph
from emulator.networks.saving import read_columns
from emulator.networks.schedules import RandomRegular
from emulator.networks.topology import round_graph
from emulator.randomness import generator
from emulator.report.views.layout import circle, communities_of, edge_ends, lay_out
from emulator.report.views.outages import AWAY, CRASHED, HERE, outages
from emulator.report.views.shades import Shading, energy_shading, shadings, within_zone
from emulator.results.folder import MOTION, TRACE, read_arrays
from emulator.results.record import RunRecord
from emulator.results.summary import NetworkFacts, Summary, Values, section
from emulator.results.wording import duration

_MOST_NODES, _MOST_EDGES = 10_000, 4_000
_MOST_READ_CONTACTS, _MOST_DRAWN_CONTACTS = 100_000, 100_000
_TRACE_FRAMES = 200


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    caption: str
    names: Sequence[str]
    communities: Ints
    community_names: Sequence[str]
    frames: Sequence[str]
    """A label for each."""
    opening: int
    """The frame that says most at first sight."""
    places: Floats
    """Frames by nodes by 2, with a longer side of 1. One frame stands for all if nobody moves.
    NaN where a node is absent."""
    extent: tuple[float, float]
    edges: Sequence[Ints]
    """Pairs of nodes: for each frame if they are `contacts`, and otherwise for all."""
    contacts: bool
    """Whether edges come and go."""
    cuts: Sequence[Bools]
    """For each frame, which of its edges a fault has cut. Empty if none is ever cut."""
    states: Array
    """Frames by nodes: `HERE`, `AWAY` or `CRASHED`."""
    samples: Ints
    """Each frame's row in the shadings."""
    shadings: Sequence[Shading]
    zone: Floats | None
    """The corners of its outline."""

    name = "network"

    def links_at(self, frame: int) -> tuple[Ints, Ints]:
        """The edges between nodes that are there: those that work, and those that are cut."""
        edges = self.edges[frame if self.contacts else 0]
        there = (self.states[frame][edges] == HERE).all(axis=1)
        cut = self.cuts[frame] if self.cuts else np.zeros_like(there)
        return edges[there & ~cut], edges[there & cut]


def scene_of(result: RunRecord) -> Scene | None:
    if not (graph := result.graph):
        return None
    summary, series = result.summary, result.tables.get("series", {})
    if redrawn := _redrawn(summary):
        graph = replace(round_graph(redrawn, 1), positions=circle(graph.nodes))
    shown = np.sort(generator(0, "shown nodes").permutation(graph.nodes)[:_MOST_NODES])
    rounds, shades = shadings(result, shown)
    if "energy" in result.tables:
        shades.append(energy_shading(result.tables["energy"]["energy_j"][shown], len(rounds)))
    clock = series["time_s"] if len(series.get("time_s", ())) else np.zeros(1)
    sample_times = clock[np.minimum(rounds, len(clock) - 1)]
    meets = "contacts" in summary["network"]
    motion = _motion(result) if meets else None
    if motion:
        count = max(int(np.searchsorted(motion["time_s"], clock[-1], "right")), 1)
        times, places, area = motion["time_s"][:count], motion["positions"][:count], motion["area"]
    else:
        times = np.linspace(0, clock[-1], _TRACE_FRAMES + 1) if meets else sample_times
        places = lay_out(graph)[None]
        area = np.array([places[0].min(axis=0), places[0].max(axis=0)])
    if meets:
        samples = np.searchsorted(sample_times, times * (1 + 1e-9), "right") - 1
        samples[-1] = len(rounds) - 1
        frames, done = list(map(duration, times)), np.interp(times, clock, np.arange(len(clock)))
        edges, away = _contacts(result, graph, times, not motion)
    else:
        samples, frames = np.arange(len(rounds)), list(map(_moment, rounds, times))
        edges, done, away = [edge_ends(graph)], rounds.astype(float), None
        if redrawn and graph.edges * len(rounds) <= _MOST_DRAWN_CONTACTS:
            edges = [edge_ends(round_graph(redrawn, max(step, 1))) for step in rounds] or edges
    drawn = _among(edges, shown, graph.nodes)
    each_frame = [shown[pairs] for pairs in drawn] * (len(frames) // len(drawn))
    states, cuts = outages(summary, graph, times, done, each_frame)
    _add_absences(states, result, rounds[samples], None if motion else away)
    if motion:  # Those that have no place are not drawn at all.
        states[np.isnan(places[..., 0])] = HERE
    side = float(np.ptp(area, axis=0).max()) or 1
    zone = _zone(section(summary, "zone"), area) if motion else None
    if zone:
        inside = zone.contains(places[:, shown] @ (1, 1j))
        shades = [within_zone(each, samples, inside) for each in shades]
        samples = np.arange(len(frames))
    width, height = np.ptp(area, axis=0) / side
    return Scene(
        title="Devices on the move" if motion else "Agreement across the network",
        caption=_caption(graph, summary["network"], bool(motion), edges),
        names=[str(graph.names[node]) for node in shown.tolist()],
        communities=communities_of(graph)[shown],
        community_names=graph.community_names,
        frames=frames,
        opening=0 if summary["task"] == "agreement" else len(frames) * 2 // 3,
        places=(places[:, shown] - area[0]) / side,
        extent=(float(width), float(height)),
        edges=drawn,
        contacts=meets or len(edges) > 1,
        cuts=cuts if any(cut.any() for cut in cuts) else [],
        states=states[:, shown],
        samples=samples,
        shadings=shades,
        zone=(zone.corners.view((float, 2)) - area[0]) / side if zone else None,
    )


def _add_absences(states: Array, result: RunRecord, rounds: Ints, away: Bools | None) -> None:
    """Those that no script tells of: devices that were lost, and nodes outside their visits."""
    if "crashed" in result.samples:
        rows = np.searchsorted(result.samples["round"], rounds, "right") - 1
        gone = result.samples["crashed"][rows] & (states == HERE)
        states[gone] = AWAY if "present" in result.summary["network"] else CRASHED
    if away is not None:
        states[away & (states == HERE)] = AWAY


def _zone(facts: Values, area: Floats) -> Shape | None:
    if corners := facts.get("corners_m"):
        return Polygon(np.array(corners) @ (1, 1j))
    centre = complex(*facts.get("centre_m", area.mean(axis=0)))
    return Circle(centre, facts["radius_m"]) if facts.get("radius_m") else None


def _redrawn(summary: Summary) -> RandomRegular | None:
    network: Any = summary["network"]
    if not network.get("redrawn"):
        return None
    nodes = network["nodes"]
    return RandomRegular.of(
        nodes, 2 * network["edges"] // nodes, summary["seed"], network.get("graphs", 0)
    )


def _moment(step: int, seconds: float) -> str:
    return f"round {step:,}" + (f", {duration(seconds)}" if seconds else "")


def _motion(result: RunRecord) -> dict[str, Array] | None:
    path = result.folder and result.folder / MOTION
    return read_arrays(path) if path and path.exists() else None


def _contacts(
    result: RunRecord, graph: Graph, times: Floats, lasting: bool
) -> tuple[list[Ints], Bools | None]:
    """The pairs in contact at each time, or if `lasting` at any moment since the one before.

    With them, which nodes are away then. A trace pairs a node with itself while it is there.
    """
    path = result.folder and result.folder / TRACE
    if not (path and path.exists()) or result.summary["network"]["contacts"] > _MOST_READ_CONTACTS:
        return [np.zeros((0, 2), int)] * len(times), None
    columns = dict(read_columns(path))
    index = {str(name): node for node, name in enumerate(graph.names)}
    pairs = np.array([[index[name] for name in columns[end]] for end in ("first", "second")]).T
    start, end = (np.array(columns[key], float) for key in ("start", "end"))
    end[(pairs[:, 0] == pairs[:, 1]) & (end == end.max())] = np.inf  # They stay to the run's end.
    since = np.append(times[0], times[:-1]) if lasting else times
    met, away = [], np.ones((len(times), graph.nodes), bool)
    for frame, (then, now) in enumerate(zip(since, times, strict=True)):
        open_ = pairs[(start <= now) & (end >= then)]
        met.append(open_[open_[:, 0] != open_[:, 1]])
        away[frame, open_] = False
    return met, away if "present" in result.summary["network"] else None


def _among(edges: Sequence[Ints], shown: Ints, nodes: int) -> list[Ints]:
    """Those between shown nodes, by their places in `shown`, and no more than a picture takes."""
    places, random = np.full(nodes, -1), generator(0, "shown edges")
    places[shown] = np.arange(len(shown))
    most = min(_MOST_EDGES, _MOST_DRAWN_CONTACTS // len(edges))
    kept = (ends[(ends >= 0).all(axis=1)] for ends in (places[pairs] for pairs in edges))
    return [random.choice(ends, most, replace=False) if len(ends) > most else ends for ends in kept]


def _caption(graph: Graph, network: NetworkFacts, moves: bool, edges: Sequence[Ints]) -> str:
    parts, meets = [], "contacts" in network
    if network.get("redrawn"):
        which = "the round shown" if len(edges) > 1 else "round 1"
        parts.append(f"The network is redrawn each round, and these are the edges of {which}.")
    if network.get("one_way"):
        parts.append("Lines do not show which way links run.")
    if moves and network.get("present"):
        parts.append("Nodes are shown from their arrival until they leave.")
    if meets and any(map(len, edges)):
        parts.append(f"Orange joins the nodes {'in contact' if moves else 'that have just met'}.")
    if not meets and len(graph.community_names) > 1:
        parts.append("Stronger lines join two communities.")
    if graph.nodes > _MOST_NODES:
        parts.append(f"A random {_MOST_NODES:,} of the {graph.nodes:,} nodes are shown.")
    elif not meets and graph.edges > _MOST_EDGES:
        parts.append(f"A random {_MOST_EDGES:,} of the {graph.edges:,} edges are drawn.")
    return " ".join(parts)
