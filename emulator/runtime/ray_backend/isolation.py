"""Starting Ray so that it contacts nothing outside. Every start of Ray goes through here."""

import logging
import os
import secrets
from pathlib import Path

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would launch each worker through uv.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Ray lowers its workers' priority, which would let any other program disturb their timing.
    "RAY_worker_niceness": "0",
}
NO_ACCELERATORS = {"num_gpus": 0, "resources": {"TPU": 0}}
"""On a machine with a TPU, Ray would ask the cloud's metadata service about it."""


def disarm() -> None:
    """Call before Ray starts in this process.

    Even with the dashboard and usage statistics off, a head node launches an API server that
    queries cloud metadata addresses. No public option prevents that, and Ray works without it.
    """
    os.environ.update(_ENVIRONMENT)
    from ray._private.node import Node

    if not hasattr(Node, "start_api_server"):
        raise RuntimeError(
            "this version of Ray cannot be kept from contacting outside addresses;"
            " install the version that gossip-emu requires"
        )
    Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]


def start_local(folder: Path) -> None:
    """A Ray of this process's own, on loopback, with its files in `folder`."""
    os.environ.update(
        # Read as Ray is imported. Despite its name it makes the node's address loopback anywhere.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
    disarm()
    import ray

    ray.init(
        address="local",
        include_dashboard=False,
        logging_level=logging.ERROR,
        # Weights never pass through the store, which by default takes 30% of memory.
        object_store_memory=80 * 2**20,
        _temp_dir=str(folder),
        **NO_ACCELERATORS,  # type: ignore[arg-type]
    )
