"""Machines made of Linux namespaces, on a switch of their own with no route out.

Each has its own network, processes, mounts and monotonic clock. Its first process ends when a pipe
from the test closes, and the kernel then removes all the rest, even if the test was killed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import emulator

TOOLS = Path(sys.prefix, "machine-tools")
COMMAND = (sys.executable, "-m", "emulator")
NETWORK = "192.0.2."
"""Set aside for documentation, so no real machine has such an address."""


def obstacle():
    """Why there can be no such machines here, if there cannot."""
    if sys.platform != "linux" or os.geteuid():
        return "network namespaces need root on Linux"
    for tool in ("ip", "tc", "unshare", "nsenter", "setpriv", "strace"):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if subprocess.run(["unshare", "--net", "--time", "--fork", "true"], check=False).returncode:
        return "this root may not make namespaces"
    return None


def wait_until(condition, patience, what):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, f"not within {patience} s: {what()}"
        time.sleep(0.02)


class Machine:
    def __init__(self, cleanup, folder, address, clock_offset):
        self.address, self.home, self._cleanup = address, folder, cleanup
        folder.mkdir()
        unshare = "unshare --net --mount --pid --mount-proc --time --fork --kill-child --monotonic"
        # A shell as the first process, since it reaps orphans.
        holder = subprocess.Popen(
            [*unshare.split(), str(clock_offset), "sh", "-c", "echo; cat; exit"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        cleanup.enter_context(holder)
        holder.stdout.readline()
        self.pid = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
        self._holder = holder
        self.environment = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(folder),
            "PYTHONPATH": str(Path(emulator.__file__).parents[1]),
            "RAY_TMPDIR": "/var/tmp",
            "OMP_NUM_THREADS": "1",
        }
        self.shell("ip link set lo up; mount -t tmpfs none /var/tmp; mount -t tmpfs none /dev/shm")

    def run(self, *command, check=True, typed="", **variables):
        done = subprocess.run(
            self._inside(command),
            env=self.environment | variables,
            input=typed,
            start_new_session=True,  # So that no prompt finds the test's terminal.
            capture_output=True,
            text=True,
            check=False,
        )
        assert not (check and done.returncode), f"{command}:\n{done.stdout[-500:]}{done.stderr}"
        return done

    def shell(self, script):
        return self.run("sh", "-ec", script).stdout

    def gossip_emu(self, *arguments, **options):
        return self.run(*COMMAND, *arguments, **options)

    def summary(self, *arguments, **options):
        return json.loads(self.gossip_emu(*arguments, "--json", **options).stdout)

    def start(self, name, *command, **variables):
        """In the background. Returns the file of its output."""
        log = self.home / f"{name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                self._inside(command),
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(self.power_off)
        return log

    def limit(self, rate):
        """All that it sends shares this rate, such as 8mbit, behind Linux's usual queue of 1,000
        packets. None lifts the limit."""
        queue = f"tbf rate {rate} burst 4kb limit 1500kb" if rate else "pfifo"
        self.shell(f"tc qdisc replace dev eth0 root {queue}")

    def power_off(self):
        self._holder.stdin.close()

    def _inside(self, command):
        enter = f"nsenter --target {self.pid} --net --mount --pid --time"
        return [*enter.split(), f"--wdns={self.home}", *map(str, command)]


class Lab(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self._count = folder, 0

    def __enter__(self):
        self._switch = Machine(self, self.folder / "switch", None, 0)
        self._switch.shell("ip link add switch type bridge; ip link set switch up")
        return self

    def machine(self, name):
        self._count += 1
        address, port = f"{NETWORK}{self._count}", f"port{self._count}"
        machine = Machine(self, self.folder / name, address, clock_offset=1000 * self._count)
        ends = f"{port} netns {self._switch.pid} type veth peer name eth0 netns {machine.pid}"
        subprocess.run(["ip", "link", "add", *ends.split()], check=True)
        self._switch.shell(f"ip link set {port} master switch up")
        machine.shell(f"ip address add {address}/24 dev eth0; ip link set eth0 up")
        # As on a Pi, whatever congestion control this kernel prefers.
        subnet = address.rpartition(".")[0]
        machine.shell(f"ip route replace {subnet}.0/24 dev eth0 congctl cubic")
        return machine


def await_line(log, text, patience=90):
    wait_until(lambda: re.search(f"{text}|Error|error:", log.read_text()), patience, log.read_text)
    assert text in log.read_text(), log.read_text()
