"""A small scenario of every protocol, for eight nodes or more."""

import numpy as np

_BLOCKS = {"kind": "sbm", "sizes": [4, 4], "p_in": 0.8, "p_out": 0.15}
_STATIC = {"seed": 1, "network": _BLOCKS, "links": {"latency": "10ms"}}
_WALKERS = {"kind": "mobility", "nodes": 16, "side": "40m", "speed": "1m/s", "range": "5m"}
_OWN_MODEL = {"data": {"name": "iris"}, "model": {"name": "own_code:Softmax"}}
_FLOATING = {
    "kind": "floating-gossip",
    "zone_radius": "20m",
    "model_size": "10kb",
    "observation_rate": "0.1/s",
    "lifetime": "30s",
    "train_time": "1s",
    "merge_time": "0.5s",
    "warmup": "20s",
    "duration": "60s",
}

EVERY_PROTOCOL = {
    "consensus": _STATIC | {"protocol": {"kind": "consensus", "epsilon": 1e-4}},
    "chebyshev": _STATIC | {"protocol": {"acceleration": "chebyshev"}},
    "push-sum": _STATIC | {"protocol": {"kind": "push-sum", "epsilon": 1e-4}},
    "pairwise": _STATIC | {"protocol": {"kind": "pairwise", "rounds": 10}},
    "own protocol": _STATIC | {"protocol": {"kind": "own_code:Halfway", "rounds": 60}},
    "gadget": _STATIC | {"protocol": {"kind": "gadget", "steps": 20, "epsilon": 1e-3}},
    "model-averaging": _STATIC
    | _OWN_MODEL
    | {"protocol": {"kind": "model-averaging", "rounds": 60}},
    "floating-gossip": {"seed": 1, "network": _WALKERS, "protocol": _FLOATING},
}

BULKY = {
    "seed": 1,
    "network": _BLOCKS,
    "protocol": {"kind": "consensus", "dimension": 4000, "rounds": 30},
}
"""With no shaping. Each message has 32 kB."""


def results(summary):
    """What must be the same wherever a scenario runs."""
    measured = summary["measured"].items()
    kept = {key: value for key, value in measured if not key.endswith(("time_s", "wall_s"))}
    return kept | {"messages": summary["traffic"]["messages"], "status": summary["status"]}


def alike(first, second):
    """Whether two sets of results differ only by another processor's rounding."""
    return first.keys() == second.keys() and all(
        value == second[key] or (key != "status" and np.allclose(value, second[key], 1e-9, 1e-14))
        for key, value in first.items()
    )
