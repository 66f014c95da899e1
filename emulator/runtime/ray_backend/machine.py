"""This machine as the head or a member of a Ray cluster, for as long as the process lives."""

import os
import signal
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

import psutil

from emulator.errors import InputError, RunError
from emulator.runtime.launcher import RAY_DAEMONS, end_all, settle
from emulator.runtime.ray_backend import isolation

START_PATIENCE = 300
"""Seconds that `join` and `status` wait for machines, which a scheduler starts in any order."""


def run_head(ip: str | None, port: int, cpus: int | None) -> NoReturn:
    ip = ip or _only_address()
    _refuse_unusable(ip, port)
    _serve(ip, cpus, None, port)


def run_member(head: str, ip: str | None, cpus: int | None) -> NoReturn:
    given = os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}
    if not given and not Path("~/.ray/auth_token").expanduser().exists():
        raise InputError(
            "there is no token; copy ~/.ray/auth_token from the head, or set RAY_AUTH_TOKEN_PATH"
        )
    towards_head = reach_head(head, START_PATIENCE)
    _refuse_unusable(ip or towards_head, 0)
    _serve(ip or towards_head, cpus, head, None)


def reach_head(address: str, patience: float) -> str:
    """Wait for the head, and return the local address that reaches it. Ray waits silently."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{address} is not a head's address; write HOST:PORT, like 10.0.0.1:6379")
    deadline = time.monotonic() + patience
    while True:
        try:
            with socket.create_connection((host.strip("[]"), int(port)), 5) as connection:
                return connection.getsockname()[0]
        except OSError as error:
            if time.monotonic() >= deadline:
                raise RunError(f"no head answers at {address}: {error}") from None
            time.sleep(0.5)


def _serve(ip: str, cpus: int | None, head: str | None, port: int | None) -> NoReturn:
    folder = settle()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: end_all(folder))
    try:
        node = isolation.start_machine(folder, ip, cpus, head, port)
        role = f"Joined {head} as {ip}" if head else f"The head is at {node.address}"
        print(f"{role}. Ctrl-C ends it.", flush=True)
        while not RAY_DAEMONS & {name for name, _ in node.dead_processes()}:
            time.sleep(1)
        reason = "Ray has ended on this machine" + ("; is the head gone?" if head else "")
    except Exception as error:
        reason = f"Ray failed: {error}"
    print(f"error: {reason}", file=sys.stderr, flush=True)
    end_all(folder, 1)


def _only_address() -> str:
    found = [
        each.address
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family == socket.AF_INET and not each.address.startswith("127.")
    ]
    if len(found) != 1:
        raise InputError(
            f"--ip: say at which address the others reach this machine; it has {found or 'none'}"
        )
    return found[0]


def _refuse_unusable(ip: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in ip else socket.AF_INET
    try:
        socket.create_server((ip, port), family=family).close()
    except OSError as error:
        raise InputError(f"{error.strerror}; choose another --ip or --port") from None
