"""What the hosts sent, and how well they kept pace."""

from collections.abc import Iterator

import numpy as np

from emulator.coordinator.result import Result
from emulator.report.topics import Summary
from emulator.report.views.chart import Chart, Line, Mark
from emulator.report.wording import counted, duration, number, rate, share, size

_BYTES = {"bytes": "node to node", "grpc_bytes": "over gRPC", "monitoring_bytes": "monitoring"}


def traffic_figures(summary: Summary) -> list[tuple[str, str]]:
    """Values and what they are."""
    traffic = summary.get("traffic", {})
    if "messages" not in traffic:
        return []
    nodes, seconds = summary["network"]["nodes"], summary["measured"]["time_s"]
    count = traffic["messages"]
    figures = [
        (f"{count:,}", "messages") if count < 1e7 else (number(count / 1e6), "million messages"),
        (size(traffic["bytes"]), "of payload"),
        (size(traffic["bytes"] / nodes), "sent by the mean node"),
    ]
    if seconds:
        figures.append((rate(8 * traffic["bytes"] / nodes / seconds), "its mean rate"))
    if traffic["grpc_messages"]:
        crossed = share(traffic["grpc_messages"] / count)
        figures.append((crossed, "of messages crossed a socket"))
    return figures


def pace(summary: Summary) -> str:
    """In a sentence."""
    runtime = summary.get("runtime", {})
    if runtime.get("backend") == "sim":
        return "The run was simulated in virtual time, so there was no pace to keep."
    if not runtime.get("speed"):
        return ""
    hosts, lag = counted(runtime["actors"], "host"), runtime["lag"]
    if not lag:
        return f"With no link or compute times to keep, the {hosts} ran flat out."
    speed = f"speed {number(runtime['speed'], 3)}"
    kept = f"had to slow down to {speed}" if runtime["slowed_down"] else f"kept {speed}"
    mean, most = (duration(round(lag[key], 4)) for key in ("mean_s", "max_s"))
    return f"The {hosts} {kept}. Rounds ended {mean} late on average, and {most} at most."


def traffic_charts(result: Result) -> Iterator[Chart]:
    traffic = result.summary.get("traffic", {})
    if not traffic.get("bytes"):
        return
    yield Chart(
        "traffic",
        "Bytes sent",
        "Payload between nodes, what crossed sockets (a broadcast goes once to each host), and"
        " the hosts' reports.",
        "megabytes",
        "",
        bars={label: traffic[key] / 1e6 for key, label in _BYTES.items() if traffic.get(key)},
    )


def pace_charts(result: Result) -> Iterator[Chart]:
    runtime, series = result.summary.get("runtime", {}), result.tables.get("series", {})
    if not runtime.get("speed") or len(walls := series.get("wall_s", np.zeros(0))) < 2:
        return
    if not runtime["lag"]:
        lines = [Line("measured", walls[1:], 1e3 * np.diff(walls))]
        words = "Real time of each round", "The hosts ran flat out.", "real time (s)"
        yield Chart("round-time", *words, "milliseconds", lines, from_zero=True)
        return
    stretches = runtime["stretches"]
    ends = np.cumsum([each["real_s"] for each in stretches])
    yield Chart(
        "lag",
        "Lag behind the emulated clock",
        "How long after its deadline each round was really done. Lag does not add up.",
        "real time (s)",
        "lag (ms)",
        [Line("measured", walls, 1e3 * series["lag_s"])],
        [Mark(f"speed {a['speed']:.3g}", at) for a, at in zip(stretches[1:], ends, strict=False)],
        from_zero=True,
    )
