"""What the hosts sent, and how well they kept pace."""

from collections.abc import Iterator

from emulator.results.quantities import Topic
from emulator.results.summary import Summary, Values
from emulator.results.wording import counted, duration, number, rate, share, size

_HOST_WORDS = {"ray": "actor", "processes": "host", "testbed": "device"}


def _runtime(runtime: Values) -> Iterator[str]:
    if runtime["backend"] == "sim":
        yield "sim, in virtual time"
        return
    backend = runtime["backend"]
    yield f"{backend}, {counted(runtime['actors'], _HOST_WORDS[backend])}"
    if runtime["actors"] > 1 and (switches := runtime.get("switches")) is not None:
        yield f"through {counted(switches, 'switch', 'switches')}" if switches else "direct streams"
    if uncertainty := runtime.get("clock_uncertainty_s"):
        yield f"clocks matched within {duration(uncertainty)}"
    if runtime["startup_s"]:
        yield f"started in {runtime['startup_s']:.1f} s"
    if runtime.get("lag"):
        yield f"speed {runtime['speed']:.3g}"
        yield f"last round {duration(round(runtime['lag']['final_s'], 4))} late"


def _recoveries(runtime: Values) -> Iterator[str]:
    for each in runtime.get("recoveries", ()):
        yield f"from round {each['round']:,} back to {each['from_round']:,}: {each['reason']}"


def _devices(runtime: Values) -> Iterator[str]:
    """The worst of each figure."""
    devices = runtime.get("devices", {})
    for key, what, write in (
        ("load", "load", share),
        ("memory_bytes", "memory", size),
        ("temperature_c", "temperature", "{:.0f} °C".format),
    ):
        if known := {name: each[key] for name, each in devices.items() if each.get(key)}:
            worst = max(known, key=known.__getitem__)
            yield f"{what} up to {write(known[worst])} ({worst})"


def _traffic(traffic: Values) -> Iterator[str]:
    if "messages" in traffic:
        yield f"{counted(traffic['messages'], 'message')} ({size(traffic['bytes'])})"
        if resent := traffic.get("resent"):
            yield f"{resent:,} of them sent again after a loss"
        if crossed := traffic["grpc_messages"]:
            yield f"{crossed:,} of them over gRPC"


TOPICS = [
    Topic("runtime", "Runtime", _runtime),
    Topic("runtime", "Recovered", _recoveries),
    Topic("runtime", "Devices", _devices),
    Topic("traffic", "Traffic", _traffic),
]


def traffic_totals(summary: Summary) -> list[tuple[str, str]]:
    """Each with what it is."""
    traffic = summary.get("traffic", {})
    if "messages" not in traffic:
        return []
    nodes, seconds = summary["network"]["nodes"], summary["measured"]["time_s"]
    count = traffic["messages"]
    totals = [
        (f"{count:,}", "messages") if count < 1e7 else (number(count / 1e6), "million messages"),
        (size(traffic["bytes"]), "of payload"),
        (size(traffic["bytes"] / nodes), "sent by the mean node"),
    ]
    if seconds:
        totals.append((rate(8 * traffic["bytes"] / nodes / seconds), "its mean rate"))
    if traffic["grpc_messages"]:
        crossed = share(traffic["grpc_messages"] / count)
        totals.append((crossed, "of messages crossed a socket"))
    return totals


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
    speed = f"speed {number(runtime['speed'] or 0, 3)}"
    kept = f"had to slow down to {speed}" if runtime["slowed_down"] else f"kept {speed}"
    mean, most = (duration(round(lag[key], 4)) for key in ("mean_s", "max_s"))
    return f"The {hosts} {kept}. Rounds ended {mean} late on average, and {most} at most."
