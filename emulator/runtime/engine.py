"""The engine: steps a host's nodes, and neither waits nor touches a socket."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from emulator.arrays import Array, Bools, Floats
from emulator.runtime.assignment import Assignment
from emulator.runtime.wire import Frame


@dataclass(slots=True)
class Counters:
    messages: int = 0
    """Messages from node to node, with every attempt counted."""
    bytes: float = 0
    """The bytes of their payloads."""
    resent: int = 0
    """The messages that repeat a lost attempt."""
    grpc_messages: int = 0
    """The messages that went through a socket, without those repeats."""
    grpc_frames: int = 0
    """The frames that carried them, each with up to 512 KiB from one host to another."""
    grpc_bytes: int = 0

    def copy(self) -> "Counters":
        sockets = self.grpc_messages, self.grpc_frames, self.grpc_bytes
        return Counters(self.messages, self.bytes, self.resent, *sockets)


@dataclass(slots=True)
class Wait:
    """What must happen before an engine advances again."""

    hosts: Sequence[int] = ()
    """The hosts whose next frames the engine must `accept`."""
    until: float = 0.0
    """The real clock must reach this emulated time."""
    stepped: bool = False
    """Whether a step is then complete."""


Work: TypeAlias = Generator[Wait, None, None]
Outgoing: TypeAlias = Iterator[tuple[Sequence[int], Frame]]


class Engine(ABC):
    """A host's nodes with their links and clocks. A subclass writes a step as a generator, which
    posts frames and yields wherever it needs other hosts' frames or a later time."""

    free_running = False
    """Whether frames are accepted whenever they come, and cut a wait short."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.step = 0
        self.time = 0.0
        """The emulated time at which the last step was complete for all its nodes."""
        self.counters = Counters()
        self.crashed: Bools | None = None
        """Which nodes have crashed, if faults are scripted. A new array for each step."""
        self.radio: Floats | None = None
        """If energy is counted: for how long each node of the network has sent, and in a second
        row received. This is one host's share, and all hosts' add up."""
        self._real_clock = 0.0
        self._posted: list[tuple[Sequence[int], Iterable[Frame]]] = []
        self._work = self._steps()

    def advance(self, real_clock: float = 0.0) -> Wait:
        """Work until something must be waited for. The clock reads emulated seconds."""
        self._real_clock = real_clock
        return next(self._work)

    def outgoing(self) -> Outgoing:
        """The frames that are ready to leave, each with its receivers."""
        posted, self._posted = self._posted, []
        return ((hosts, frame) for hosts, frames in posted for frame in frames)

    def snapshot(self) -> dict[int, Any]:
        """The state after a step as plain data, by node, so that any hosts can take it over.

        The id after the last node's is the air's, and those after it hold the hosts' totals.
        """
        totals = self._assignment.settings.network_size + 1 + self._assignment.host
        return self._capture() | {totals: (asdict(self.counters), self.radio)}

    def restore(self, step: int, states: Mapping[int, Any]) -> None:
        """Go on after this step, on an engine that has taken none. Host 0 gets all the totals."""
        air = self._assignment.settings.network_size
        totals = [states[key] for key in sorted(states) if key > air]
        for name in asdict(self.counters):
            setattr(self.counters, name, sum(counters[name] for counters, _ in totals))
        if self.radio is not None:
            self.radio[:] = sum(radio for _, radio in totals)
        self.step = step
        self._restore(states)

    @abstractmethod
    def _capture(self) -> dict[int, Any]: ...

    @abstractmethod
    def _restore(self, states: Mapping[int, Any]) -> None: ...

    @abstractmethod
    def accept(self, host: int, frame: Frame) -> bool:
        """Take another host's frame. Returns whether that is all that was awaited from it."""

    @abstractmethod
    def estimates(self) -> Floats:
        """The estimates, a row for each node. Later steps may change a writeable array."""

    @abstractmethod
    def figures(self, estimates: Floats) -> dict[str, Array]:
        """What else the protocol tells about each node."""

    @abstractmethod
    def _steps(self) -> Work:
        """One step after another, without end."""
