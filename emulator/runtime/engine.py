"""What the journal and the back ends need from whatever steps a host's nodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from emulator.arrays import Array, Bools, Floats


@dataclass(slots=True)
class Counters:
    messages: int = 0
    """From node to node."""
    bytes: int = 0
    """Their payload."""
    grpc_messages: int = 0
    """Those of them that came through a socket."""
    grpc_frames: int = 0
    """What carried those: a frame holds what one host has for another, up to 512 KiB of it."""
    grpc_bytes: int = 0

    def copy(self) -> "Counters":
        return Counters(
            self.messages, self.bytes, self.grpc_messages, self.grpc_frames, self.grpc_bytes
        )


class Engine(ABC):
    """A host's nodes with their links and clocks. It neither waits nor touches a socket."""

    def __init__(self) -> None:
        self.step = 0
        self.time = 0.0
        """The emulated time at which the last step was complete for all its nodes."""
        self.counters = Counters()
        self.crashed: Bools | None = None
        """Per node, if there are scripted faults. A new array for each step."""

    @abstractmethod
    def advance(self) -> None:
        """Take a whole step, as a host can that has no peers."""

    @abstractmethod
    def estimates(self) -> Floats:
        """A row a node, in an array that later steps leave alone."""

    @abstractmethod
    def figures(self, estimates: Floats) -> dict[str, Array]:
        """What else the protocol tells about each node."""
