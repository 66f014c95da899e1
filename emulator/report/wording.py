"""Numbers as people read them."""

from collections.abc import Sequence


def number(value: float, digits: int = 4) -> str:
    return (
        f"{value:,.0f}" if abs(value) >= 10**digits and abs(value) < 1e15 else f"{value:.{digits}g}"
    )


def duration(seconds: float) -> str:
    return (
        _scaled(seconds, [(1e-6, "µs"), (1e-3, "ms"), (1, "s"), (3600, "h")]) if seconds else "0 s"
    )


def rate(bits_per_second: float) -> str:
    return _scaled(bits_per_second, [(1, "bps"), (1e3, "kbps"), (1e6, "Mbps"), (1e9, "Gbps")])


def size(count: float) -> str:
    return _scaled(count, [(1, "B"), (1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB")], digits=3)


def share(part: float) -> str:
    return f"{100 * part:.3g}%"


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _scaled(value: float, units: Sequence[tuple[float, str]], digits: int = 4) -> str:
    scale, unit = max((each for each in units if each[0] <= abs(value)), default=units[0])
    return f"{number(value / scale, digits)} {unit}"
