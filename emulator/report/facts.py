"""A summary in words: lines about the set-up, and rows of measured beside predicted."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from emulator.methods.base import presentation_of
from emulator.report import hosts
from emulator.results.quantities import ROUNDING, Presentation, Topic
from emulator.results.summary import Summary, Values, section
from emulator.results.wording import (
    counted,
    duration,
    joules,
    number,
    rate,
    rounds_and_time,
    share,
    watts,
    whole,
)
from emulator.scenario.protocol import SYNONYMS


class Row(NamedTuple):
    key: str
    quantity: str
    measured: str
    predicted: str
    difference: str


_LINK_SETTINGS = {
    "latency_s": ("latency", duration),
    "jitter_s": ("jitter", duration),
    "bandwidth_bps": ("bandwidth", rate),
    "uplink_bps": ("uplink", rate),
    "downlink_bps": ("downlink", rate),
    "loss": ("loss", share),
    "packet_loss": ("packet loss", share),
    "compute_s": ("compute", duration),
}


def presentation(summary: Summary) -> Presentation:
    """How the run's method and task want to be shown."""
    return presentation_of([summary["protocol"]["kind"]], [summary["task"]])


def outcome(summary: Summary) -> list[Row]:
    """Measured beside predicted."""
    measured, predicted = summary.get("measured", {}), summary.get("predicted", {})
    finished = summary.get("status") in ("converged", "completed")
    rows = []
    for key, quantity, write, *_ in presentation(summary).quantities:
        found, expected = measured.get(key), predicted.get(key)
        untimed = key == "time_s" and not found and expected is None
        agreed = key == "error" and summary.get("status") == "converged"
        if untimed or agreed or found is expected is None:
            continue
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


def setup(summary: Summary, *more: Topic) -> list[tuple[str, str]]:
    """A heading and a line for each section that the summary has, in its order."""
    topics = dict.fromkeys([*_TOPICS, *presentation(summary).topics, *more])
    lines: dict[str, list[str]] = {}
    for name in summary:
        for topic in topics:
            if topic.section == name:
                lines.setdefault(topic.heading, []).extend(topic.phrases(section(summary, name)))
    return [(heading, ", ".join(phrases)) for heading, phrases in lines.items() if phrases]


def _span(extent: Mapping[str, float], write: Callable[[float], str]) -> str:
    least, most = write(extent["least"]), write(extent["most"])
    return least if least == most else f"{least} to {most}"


def _network(network: Values) -> Iterator[str]:
    yield counted(network["nodes"], "node")
    if present := network.get("present"):
        yield f"{number(present, 3)} there at a time"
    yield counted(network["edges"], "edge")
    if network.get("contacts") is not None:
        yield counted(network["contacts"], "contact")
    elif network.get("degree"):
        yield f"degree {_span(network['degree'], whole)}"
    if network.get("one_way"):
        yield "whose links run one way" + " and change each round" * network["changes"]
    if network.get("redrawn"):
        yield "redrawn each round"
    if sizes := list(network["communities"].values()):
        listed = f" ({' + '.join(map(whole, sizes))})" if 1 < len(sizes) <= 6 else ""
        yield counted(len(sizes), "community", "communities") + listed
    if network.get("draws", 1) > 1:
        yield f"drawn {network['draws']} times until connected"


def _links(links: Values) -> Iterator[str]:
    for key, (name, write) in _LINK_SETTINGS.items():
        if links.get(key):
            yield f"{name} {_span(links[key], write)}"
    if not any(links.values()):
        yield "no shaping"


def _medium(medium: Values) -> Iterator[str]:
    yield medium["kind"]
    if medium["heard"]:
        yield f"each node hearing {_span(medium['heard'], whole)} more"
    if medium["slots"]:
        yield counted(medium["slots"], "slot")
    if medium["duty_cycle"]:
        yield f"duty cycle {share(medium['duty_cycle'])}"


def _energy(energy: Values) -> Iterator[str]:
    for state in "transmit", "receive", "idle":
        yield f"{state} {watts(energy[f'{state}_w'])}"
    if energy["battery_j"]:
        yield f"battery {joules(energy['battery_j'])}"


def _hungriest(measured: Values) -> Iterator[str]:
    if "hungriest_node" in measured:
        yield f"node {measured['hungriest_node']} used the most"


def _protocol(protocol: Values) -> Iterator[str]:
    kind = protocol["kind"]
    yield kind + "".join(f" ({other})" for other, same in SYNONYMS.items() if same == kind)
    if period := protocol.get("period_s"):
        yield f"a round being {duration(period)}"


def _theory(predicted: Values) -> Iterator[str]:
    if predicted.get("lambda2") is not None:
        yield f"lambda2 {number(predicted['lambda2'])}"
    if predicted.get("rounds_estimate") is not None:
        yield f"spectral estimate {counted(predicted['rounds_estimate'], 'round')}"
    if predicted.get("rounds_bound") is not None:
        yield f"at most {counted(predicted['rounds_bound'], 'round')}"
    if interval := predicted.get("time_interval_s"):
        yield f"95% of runs take {_span({'least': interval[0], 'most': interval[1]}, duration)}"


def _faults(faults: Values) -> Iterator[str]:
    for kind, count in Counter[str](faults["kinds"]).items():
        yield kind if count == 1 else f"{kind} ({count} times)"
    if "survivors" in faults:
        yield counted(faults["survivors"], "survivor")
    if liars := faults.get("byzantine"):
        yield f"{whole(len(liars))} of them Byzantine and not scored"
    if faults.get("value_shift") is not None:
        yield f"whose value moved by {faults['value_shift']:.3g}"


def _without(without: Values) -> Iterator[str]:
    if without.get("rounds") is not None:
        yield f"{rounds_and_time(without['rounds'], without.get('time_s'))} predicted"


_TOPICS = [
    Topic("network", "Network", _network),
    Topic("links", "Links", _links),
    Topic("medium", "Medium", _medium),
    Topic("energy", "Radios", _energy),
    Topic("measured", "Radios", _hungriest),
    Topic("protocol", "Protocol", _protocol),
    Topic("predicted", "Theory", _theory),
    Topic("faults", "Faults", _faults),
    Topic("without_faults", "Without faults", _without),
    *hosts.TOPICS,
]
