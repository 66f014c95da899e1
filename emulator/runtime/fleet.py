"""The coordinator's end of its calls to the hosts.

Plain threads, not asyncio: the user's process may have an event loop of its own.
"""

import itertools
import math
import queue
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import grpc

from emulator.arrays import Ints
from emulator.errors import LostError, RunError
from emulator.runtime import transport, wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.credentials import Credentials, host_name
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.journal import Outcome, Progress
from emulator.runtime.pace import Stretch
from emulator.runtime.snapshot import Snapshot

_PINGS = 5
_CODES = grpc.StatusCode
_REFUSALS = _CODES.PERMISSION_DENIED, _CODES.UNAUTHENTICATED, _CODES.RESOURCE_EXHAUSTED


@dataclass(frozen=True)
class Hosts:
    """Idle hosts, as a back end hands them out."""

    addresses: Sequence[str]
    key: str = ""
    """The key that hosts on loopback require of a coordinator."""
    credentials: Credentials | None = None
    """The coordinator's TLS credentials, which all other hosts require."""
    labels: Sequence[str] = ()
    """With credentials: the label in each host's certificate."""
    takes_code: bool = True
    """Whether users' modules travel with a run. If not, they are installed already."""
    own_data: Mapping[int, str] = field(default_factory=dict)
    """For the agents that learn from a file of their own: how to read it."""
    switch_of: Sequence[int] = ()
    """For each host, the index of its switch, if there are any. Their addresses come last."""

    @property
    def size(self) -> int:
        """How many of them hold nodes."""
        return len(self.switch_of or self.addresses)

    def endpoint(self, host: int) -> transport.Endpoint:
        name = host_name(self.labels[host]) if self.labels else ""
        return transport.Endpoint(self.addresses[host], name, self.credentials)

    def describe(self, host: int) -> str:
        if host >= self.size:
            return f"the switch at {self.addresses[host]}"
        return f"host {self.labels[host] if self.labels else host} at {self.addresses[host]}"


class Fleet:
    """The hosts of one run. Real times that pass through here are on the coordinator's clock."""

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self.addresses = hosts.addresses
        self.endpoints = [hosts.endpoint(host) for host in range(len(hosts.addresses))]
        self.monitoring_bytes = 0
        self.clock_uncertainty = 0.0
        self._attempt = 0
        self._reported: defaultdict[int, list[int]] = defaultdict(list)
        """By host: the last step of each report that no release has answered."""
        self._offsets = [0.0] * hosts.size
        self._replies: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._commands: list[queue.SimpleQueue[bytes | None]] = []
        self._channels = [transport.control_channel(endpoint) for endpoint in self.endpoints]
        self._readers = []
        metadata = [(transport.SECRET_KEY, hosts.key + secrets.token_hex(16))]
        for host, channel in enumerate(self._channels):
            self._commands.append(queue.SimpleQueue())
            control: Any = channel.stream_stream(f"/{transport.SERVICE}/Control")
            call = control(iter(self._commands[host].get, None), metadata=metadata)
            self._readers.append(
                threading.Thread(target=self._read, args=(host, call), daemon=True)
            )
            self._readers[host].start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for commands, channel in zip(self._commands, self._channels, strict=True):
            commands.put(None)
            channel.close()
        for reader in self._readers:
            reader.join()

    def ask(self, questions: Mapping[int, proto.Frame], timeout: float) -> dict[int, proto.Frame]:
        """Send idle hosts a request each. Returns every answer or `failure`, and never raises."""
        for host, question in questions.items():
            self._send(host, question)
        answers: dict[int, proto.Frame] = {}
        deadline = time.monotonic() + timeout
        with suppress(queue.Empty):
            while questions.keys() - answers.keys():
                host, frame = self._replies.get(timeout=max(deadline - time.monotonic(), 0))
                answers[host] = proto.Frame(failure=frame.lost) if frame.lost else frame
        silent = proto.Frame(failure=f"it did not answer within {timeout:g} s")
        return dict.fromkeys(questions, silent) | answers

    def assign(self, assignments: Iterable[Assignment]) -> None:
        for assignment in assignments:
            message = assignment.encode()
            message.own_data = self.hosts.own_data.get(assignment.host, "")
            if not self.hosts.takes_code:
                message.modules.clear()
            self._introduce(message)
        for switch in range(self.hosts.size, len(self.addresses)):
            self._introduce(proto.Assignment(host=switch))
        self._await_ready()
        self._compare_clocks()

    def reset(self, starts: Iterable[Snapshot] = ()) -> None:
        """Begin a new attempt, and wait until all hosts stand at step 0 or at their snapshots."""
        self._attempt += 1
        self._reported.clear()
        for host, start in enumerate(starts):
            for frame in start.encode(self._attempt):
                self._send(host, frame)
        for host in range(len(self.addresses)):
            self._send(host, proto.Frame(attempt=self._attempt, reset=proto.Empty()))
        self._await_ready()

    def pace(self, stretch: Stretch) -> None:
        for host, offset in enumerate(self._offsets):
            message = proto.Stretch(
                real=stretch.real + offset, emulated=stretch.emulated, speed=stretch.speed
            )
            self._send(host, proto.Frame(stretch=message))

    def order_snapshots(self, step: int) -> None:
        for host in range(self.hosts.size):
            self._send(host, proto.Frame(checkpoint=step))

    def reports(self, timeout: float) -> Iterator[tuple[int, Progress | Snapshot]]:
        """Yield the reports that have arrived, or else the next one within the timeout."""
        for count in range(max(self._replies.qsize(), 1)):
            if not (reply := self._next("progress", "snapshot", timeout=0 if count else timeout)):
                continue
            host, frame = reply
            if frame.HasField("snapshot"):
                yield host, Snapshot.decode(frame.snapshot)
                continue
            self._reported[host].append(frame.progress.first + len(frame.progress.clocks) - 1)
            yield host, Progress.decode(frame.progress, self._offsets[host])

    def release(self, step: int, finished: int) -> None:
        """Let hosts forget the states before a step, now that all have `finished` another.

        A host is told once for each of its reports. Telling all after every step would cost as
        many messages as a round through a switch.
        """
        for host, reported in self._reported.items():
            if reported and reported[0] <= finished:
                reported[:] = [each for each in reported if each > finished]
                self._send(host, proto.Frame(release=step))

    def collect(self, step: int, placement: Sequence[Ints]) -> Outcome:
        for host in range(self.hosts.size):
            self._send(host, proto.Frame(collect=step))
        replies = (self._next("outcome", "rows", timeout=1) for _ in itertools.count())
        return Outcome.decode(filter(None, replies), placement)

    def _introduce(self, assignment: proto.Assignment) -> None:
        """Send an assignment, with where to find the others."""
        assignment.addresses.extend(self.addresses)
        assignment.names.extend(endpoint.name for endpoint in self.endpoints if endpoint.name)
        assignment.switch_of.extend(self.hosts.switch_of)
        self._send(assignment.host, proto.Frame(assignment=assignment))

    def _compare_clocks(self) -> None:
        """Estimate each host's clock offset, which a ping and its answer bound on both sides."""
        for host in range(self.hosts.size):
            least, most = -math.inf, math.inf
            for _ in range(_PINGS):
                asked = time.monotonic()
                self._send(host, proto.Frame(ping=proto.Empty()))
                while not (reply := self._next("clock", timeout=1)):
                    pass
                least = max(least, reply[1].clock - time.monotonic())
                most = min(most, reply[1].clock - asked)
            # Clocks of different machines count from their boots, and do not agree by chance.
            if not least <= 0 <= most:
                self._offsets[host] = (least + most) / 2
                self.clock_uncertainty = max(self.clock_uncertainty, (most - least) / 2)

    def _send(self, host: int, frame: proto.Frame) -> None:
        for message in wire.split(frame):
            self._commands[host].put(message)

    def _await_ready(self) -> None:
        waiting = set(range(len(self.addresses)))
        while waiting:
            if reply := self._next("ready", timeout=1):
                waiting.discard(reply[0])

    def _next(self, *kinds: str, timeout: float) -> tuple[int, Any] | None:
        """The next reply, if it is of such a kind and this attempt. A failure is raised."""
        try:
            host, frame = self._replies.get(timeout=timeout)
        except queue.Empty:
            return None
        kind = "rows" if isinstance(frame, wire.Rows) else frame.WhichOneof("body")
        if kind == "failure":
            raise RunError(f"{self.hosts.describe(host)} failed: {frame.failure}")
        if kind == "lost":
            raise LostError(f"{self.hosts.describe(host)} failed: {frame.lost}")
        if kind not in kinds:
            return None
        if kind == "progress":
            self.monitoring_bytes += frame.ByteSize()
        return (host, frame) if frame.attempt == self._attempt else None

    def _read(self, host: int, call: Any) -> None:
        joiner, silence = wire.Joiner(), "cannot be reached"
        ending = proto.Frame(lost="it closed the connection")
        try:
            for message in call:
                silence = "died or stopped answering"
                if (frame := joiner.feed(message)) is not None:
                    self._replies.put((host, frame))
        except grpc.RpcError:
            ending = proto.Frame(lost=f"it {silence} ({call.details()})")
            if call.code() in _REFUSALS:
                ending = proto.Frame(failure=call.details())
        self._replies.put((host, ending))
