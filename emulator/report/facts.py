"""A summary in words: lines about the set-up, and rows of measured beside predicted."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from emulator.report.topics import (
    Quantities,
    Summary,
    Topics,
    Writer,
    faults,
    floating,
    hosts,
    learning,
    structure,
)
from emulator.report.wording import counted, duration, number, rate, share, whole

ROUNDING = 1e-16
"""Theory's error falls for ever, but no measured one stays below this."""


class Row(NamedTuple):
    key: str
    quantity: str
    measured: str
    predicted: str
    difference: str


def _vector(values: list[float | None]) -> str:
    first = "NaN" if values[0] is None else number(values[0], 8)
    return first + (", …" if len(values) > 1 else "")


QUANTITIES: Quantities = {
    "rounds": ("rounds", whole),
    "time_s": ("time", duration),
    "value": ("value", _vector),
    "error": ("remaining error", lambda error: f"{error:.2e}"),
    **learning.QUANTITIES,
    **floating.QUANTITIES,
}
"""The keys of `measured` and `predicted` that the table shows, in its order."""

_LINK_SETTINGS: Quantities = {
    "latency_s": ("latency", duration),
    "jitter_s": ("jitter", duration),
    "bandwidth_bps": ("bandwidth", rate),
    "uplink_bps": ("uplink", rate),
    "loss": ("loss", share),
    "compute_s": ("compute", duration),
}


def outcome(summary: Summary) -> list[Row]:
    """Measured beside predicted."""
    measured, predicted = summary.get("measured", {}), summary.get("predicted", {})
    finished = summary.get("status") in ("converged", "completed")
    rows = []
    for key, (quantity, write) in QUANTITIES.items():
        found, expected = measured.get(key), predicted.get(key)
        untimed = key == "time_s" and not found and expected is None
        agreed = key == "error" and summary.get("status") == "converged"
        if untimed or agreed or found is expected is None:
            continue
        if key == "error" and "model" in summary:
            quantity = "disagreement"
        left, right = ("" if value is None else write(value) for value in (found, expected))
        difference = _difference(key, found, expected) if finished else ""
        rows.append(Row(key, quantity, left, right, difference))
    return rows


def _difference(key: str, measured: Any, predicted: Any) -> str:
    if measured is None or predicted is None or (key == "error" and predicted <= ROUNDING):
        return ""
    if key == "value":
        return f"{max(abs(a - b) for a, b in zip(measured, predicted, strict=True)):.1e}"
    if key.endswith("rounds"):
        return f"{round(measured - predicted):+,}"
    return f"{measured / predicted - 1:+z.2%}" if predicted else ""


def setup(summary: Summary) -> list[tuple[str, str]]:
    """A topic and a line for each section that the summary has."""
    return [
        (topic, line)
        for key, (topic, tell) in _TOPICS.items()
        if key in summary and (line := ", ".join(tell(summary[key])))
    ]


def _span(extent: Mapping[str, float], write: Writer) -> str:
    least, most = write(extent["least"]), write(extent["most"])
    return least if least == most else f"{least} to {most}"


def _network(network: Summary) -> Iterator[str]:
    yield counted(network["nodes"], "node")
    yield counted(network["edges"], "edge")
    if network.get("contacts") is not None:
        yield counted(network["contacts"], "contact")
    elif network.get("degree"):
        yield f"degree {_span(network['degree'], whole)}"
    if sizes := list(network["communities"].values()):
        listed = f" ({' + '.join(map(whole, sizes))})" if 1 < len(sizes) <= 6 else ""
        yield counted(len(sizes), "community", "communities") + listed
    if network.get("draws", 1) > 1:
        yield f"drawn {network['draws']} times until connected"


def _links(links: Summary) -> Iterator[str]:
    for key, (name, write) in _LINK_SETTINGS.items():
        if links.get(key):
            yield f"{name} {_span(links[key], write)}"
    if not any(links.values()):
        yield "no shaping"


def _protocol(protocol: Summary) -> Iterator[str]:
    yield protocol["kind"]
    if "mixing" in protocol:
        yield f"{counted(protocol['steps'], 'step')} of {counted(protocol['mixing'], 'round')}"
    if protocol.get("push") == "one":
        yield "pushing to one neighbour"
    if protocol.get("weights") == "metropolis":
        yield "Metropolis weights"
    if protocol.get("lazy"):
        yield "lazy"
    if period := protocol.get("period_s"):
        yield f"a round being {duration(period)}"
    if "dimension" in protocol:
        yield f"{counted(protocol['dimension'], 'value')} a node"
    if limit := protocol.get("limit"):
        yield f"to within {protocol['epsilon']:g} of the {limit}"


def _theory(predicted: Summary) -> Iterator[str]:
    if predicted.get("lambda2") is not None:
        yield f"lambda2 {number(predicted['lambda2'])}"
    if predicted.get("rounds_estimate") is not None:
        yield f"spectral estimate {counted(predicted['rounds_estimate'], 'round')}"
    if predicted.get("rounds_bound") is not None:
        yield f"at most {counted(predicted['rounds_bound'], 'round')}"
    if interval := predicted.get("time_interval_s"):
        yield f"95% of runs take {duration(interval[0])} to {duration(interval[1])}"


_TOPICS: Topics = {
    "network": ("Network", _network),
    "links": ("Links", _links),
    "protocol": ("Protocol", _protocol),
    "predicted": ("Theory", _theory),
    **structure.TOPICS,
    **learning.TOPICS,
    **floating.TOPICS,
    **faults.TOPICS,
    **hosts.TOPICS,
}
