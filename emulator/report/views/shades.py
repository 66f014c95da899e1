"""What a node's colour can say at each sampled round."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.results.record import RunRecord
from emulator.results.wording import joules

DARKEST = 253
"""Levels up to this one lie on the colour scale."""
EMPTY, ABSENT = 254, 255
_MOST_SAMPLES = 80


@dataclass(frozen=True, eq=False)
class Shading:
    label: str
    levels: Array
    """A byte for each sampled round and node."""
    low: str
    high: str
    """What the two ends of the scale stand for."""
    keys: dict[int, str] = field(default_factory=dict)
    """The meaning of `EMPTY` and `ABSENT`, where they occur."""
    scale: str = ""
    """Its name if it is not linear, or what else it takes to read it."""
    readings: Sequence[str] = ()
    """Each node's value in words, if that is the same at every round."""


def shadings(result: RunRecord, shown: Ints) -> tuple[Ints, list[Shading]]:
    """The sampled rounds, and the ways to colour the `shown` nodes at them."""
    rounds = result.samples.get("round", np.zeros(0, int))
    if not len(rounds):
        return np.zeros(1, int), []
    kept = np.unique(np.linspace(0, len(rounds) - 1, _MOST_SAMPLES).round().astype(int))
    samples = {name: each[kept][:, shown] for name, each in result.samples.items() if each.ndim > 1}
    if result.summary["task"] == "availability":
        return rounds[kept], [_holdings(samples)]
    rounds, values = rounds[kept], samples["estimates"].astype(float)
    if "crashed" in samples:
        values[samples["crashed"]] = np.nan
    with np.errstate(all="ignore"):
        offsets = _offsets(values)
        sides, distances = offsets[..., 0], samples.get("error", np.abs(offsets).max(axis=2))
        last = result.summary["measured"]["rounds"]
        if result.models is not None and last > rounds[-1]:
            final = _offsets(result.models[None, shown])
            columns = final if "error" in samples else final[..., : offsets.shape[2]]
            distances = np.vstack([distances, np.abs(columns).max(axis=2)])
            rounds, sides = np.append(rounds, last), np.vstack([sides, final[..., 0]])
        if result.summary["task"] != "agreement":
            return rounds, [_distance("Disagreement", distances, 1e-2)]
        return rounds, [*_values(sides), _distance("Error", distances, 1e-16)]


def _offsets(values: Floats) -> Floats:
    """From the mean of the nodes that are alive."""
    return values - np.nansum(values, 1, keepdims=True) / np.isfinite(values).sum(1, keepdims=True)


def _distance(label: str, distances: Floats, depth: float) -> Shading:
    """The scale spans what the worst node goes through, down to `depth` times its top."""
    worst = np.nan_to_num(distances, posinf=0).max(axis=1)
    high = worst.max() or 1.0
    low = np.clip(worst.min(initial=high, where=worst > 0), high * depth, high / 10)
    levels = _levels(np.log(distances / low) / np.log(high / low))
    return Shading(label, levels, f"{low:.2g}", f"{high:.2g}", scale="log scale")


def _values(offsets: Floats) -> list[Shading]:
    """On the scale of the start, and magnified afresh to show who still disagrees with whom.

    On a linear scale, communities would look agreed long before they are.
    """
    widest = np.nan_to_num(np.abs(offsets), posinf=0).max(axis=1, keepdims=True)
    first = widest[0, 0] or widest.max() or 1.0
    ends = f"mean \N{MINUS SIGN} {first:.2g}", f"mean + {first:.2g}"
    fixed = _levels(0.5 + np.cbrt(offsets / first) / 2)
    magnified = _levels(0.5 + offsets / np.where(widest, 2 * widest, 1))
    return [
        Shading("Value", fixed, *ends, scale="cube-root scale"),
        Shading("Magnified", magnified, "furthest below the mean", "furthest above"),
    ]


def _holdings(samples: dict[str, Array]) -> Shading:
    most = max(samples["stored"].max(), 1)
    levels = _levels(samples["stored"] / most)
    levels[samples["instances"] == 0] = EMPTY
    levels[samples["subscriptions"] == 0] = ABSENT  # What it holds since entering is not known.
    return Shading("Observations held", levels, "0", f"{most:,.0f}", {EMPTY: "has no model"})


def energy_shading(spent: Floats, samples: int) -> Shading:
    """The joules that each node has `spent` by the end, alike at each of the `samples`."""
    low, high = joules(spent.min()), joules(spent.max())
    shares = (spent - spent.min()) / np.ptp(spent) if low != high else np.full(len(spent), 0.5)
    levels, readings = np.tile(_levels(shares), (samples, 1)), list(map(joules, spent))
    return Shading("Energy", levels, low, high, scale="over the whole run", readings=readings)


def within_zone(shading: Shading, samples: Ints, inside: Bools) -> Shading:
    """With a row for each frame, since nodes come and go between the samples."""
    levels = np.where(inside, shading.levels[samples], ABSENT).astype(np.uint8)
    return replace(
        shading, levels=levels, keys=shading.keys | {ABSENT: "outside the zone, or new in it"}
    )


def _levels(shares: Floats) -> Array:
    return np.where(np.isnan(shares), ABSENT, DARKEST * shares.clip(0, 1)).round().astype(np.uint8)
