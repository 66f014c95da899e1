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
    learning,
    structure,
)
from emulator.report.wording import counted, duration, number, rate, share, size


class Row(NamedTuple):
    quantity: str
    measured: str
    predicted: str
    error: str


def _vector(values: list[float | None]) -> str:
    first = "NaN" if values[0] is None else number(values[0], 8)
    return first + (", …" if len(values) > 1 else "")


def _count(value: float) -> str:
    return f"{value:,.0f}"


QUANTITIES: Quantities = {
    "rounds": ("rounds", _count),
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


def comparison(summary: Summary) -> list[Row]:
    measured, predicted = summary.get("measured", {}), summary.get("predicted", {})
    finished = summary.get("status") in ("converged", "completed")
    rows = []
    for key, (quantity, write) in QUANTITIES.items():
        found, expected = measured.get(key), predicted.get(key)
        if key == "error" and summary.get("status") == "converged":
            continue
        if found is not None or expected is not None:
            left, right = ("" if value is None else write(value) for value in (found, expected))
            error = _difference(key, found, expected) if finished else ""
            rows.append(Row(quantity, left, right, error))
    return rows


def _difference(key: str, measured: Any, predicted: Any) -> str:
    if measured is None or predicted is None:
        return ""
    if key == "value":
        return f"{max(abs(a - b) for a, b in zip(measured, predicted, strict=True)):.1e}"
    if key.endswith("rounds"):
        return f"{round(measured - predicted):+,}"
    return f"{measured / predicted - 1:+z.2%}" if predicted else ""


def setup(summary: Summary) -> list[tuple[str, str]]:
    """A topic and a line for each section that the summary has."""
    lines = [(topic, tell(summary[key])) for key, (topic, tell) in TOPICS.items() if key in summary]
    return [(topic, line) for topic, parts in lines if (line := ", ".join(parts))]


def _span(extent: Mapping[str, float], write: Writer) -> str:
    least, most = write(extent["least"]), write(extent["most"])
    return least if least == most else f"{least} to {most}"


def _network(network: Summary) -> Iterator[str]:
    yield counted(network["nodes"], "node")
    yield counted(network["edges"], "edge")
    if network.get("contacts") is not None:
        yield counted(network["contacts"], "contact")
    elif network.get("degree"):
        yield f"degree {_span(network['degree'], _count)}"
    if sizes := list(network["communities"].values()):
        listed = f" ({' + '.join(map(_count, sizes))})" if 1 < len(sizes) <= 6 else ""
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
        yield f"spectral estimate {_count(predicted['rounds_estimate'])} rounds"
    if predicted.get("rounds_bound") is not None:
        yield f"at most {_count(predicted['rounds_bound'])} rounds"
    if interval := predicted.get("time_interval_s"):
        yield f"95% of runs take {duration(interval[0])} to {duration(interval[1])}"


def _runtime(runtime: Summary) -> Iterator[str]:
    if runtime["backend"] == "sim":
        yield "sim, in virtual time"
        return
    host = "device" if runtime["backend"] == "testbed" else "actor"
    yield f"{runtime['backend']}, {counted(runtime['actors'], host)}"
    if uncertainty := runtime.get("clock_uncertainty_s"):
        yield f"clocks matched within {duration(uncertainty)}"
    if runtime["startup_s"]:
        yield f"started in {runtime['startup_s']:.1f} s"
    if runtime.get("lag"):
        yield f"speed {runtime['speed']:.3g}"
        yield f"last round {duration(round(runtime['lag']['final_s'], 4))} late"


def _traffic(traffic: Summary) -> Iterator[str]:
    if "messages" in traffic:
        yield f"{counted(traffic['messages'], 'message')} ({size(traffic['bytes'])})"
        yield f"{traffic['grpc_messages']:,} of them over gRPC"


TOPICS: Topics = {
    "network": ("Network", _network),
    "links": ("Links", _links),
    "protocol": ("Protocol", _protocol),
    "predicted": ("Theory", _theory),
    **structure.TOPICS,
    **learning.TOPICS,
    **floating.TOPICS,
    **faults.TOPICS,
    "runtime": ("Runtime", _runtime),
    "traffic": ("Traffic", _traffic),
}
