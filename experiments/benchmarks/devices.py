"""A testbed of agents on loopback."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from emulator.runtime.transport import LOOPBACK
from emulator.testbed.inventory import load_inventory
from emulator.testbed.keys import device_folder, make_keys
from experiments.benchmarks.processes import COMMAND, save
from experiments.benchmarks.workloads import Sections


@contextmanager
def two_agents() -> Iterator[Sections]:
    """The `runtime` that runs a scenario on them."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        path = save({"devices": {"a": "a", "b": "b"}}, Path(folder, "agents.yaml"))
        make_keys(inventory := load_inventory(path))
        devices = {}
        for name in inventory.devices:
            options = f"--credentials={device_folder(inventory, name)}", f"--interface={LOOPBACK}"
            command = *COMMAND, "agent", *options, "--port=0"
            agent = running.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
            running.callback(agent.terminate)
            assert agent.stderr
            port = agent.stderr.readline().split(b":")[1].split(b",")[0]
            devices[name] = {"address": LOOPBACK, "port": int(port)}
        yield {"backend": "testbed", "inventory": save({"devices": devices}, path)}
