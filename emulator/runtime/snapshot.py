"""The state of a host's nodes after one step, on its way to or from the coordinator."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.wire import PIECE_BYTES


@dataclass
class Snapshot:
    """The state of a host's nodes. It has no records if the host is past the step or refuses."""

    step: int
    records: dict[int, bytes] = field(default_factory=dict)
    """The states from `Engine.snapshot`, packed."""
    seconds: float = 0
    """The processor time that taking it cost."""
    refusal: str = ""
    """Why the host can take no snapshot at any step."""
    last: bool = True
    """Whether this is the host's last part of the snapshot."""

    def encode(self, attempt: int) -> Iterator[proto.Frame]:
        """Encode as short frames. Records are freed as they leave, as they may take gigabytes."""
        part, size = proto.Snapshot(step=self.step), 0
        while self.records:
            key, record = self.records.popitem()
            part.records[key], size = record, size + len(record)
            if self.records and size > PIECE_BYTES // 2:
                yield proto.Frame(attempt=attempt, snapshot=part)
                part, size = proto.Snapshot(step=self.step), 0
        part.seconds, part.refusal, part.last = self.seconds, self.refusal, True
        yield proto.Frame(attempt=attempt, snapshot=part)

    @classmethod
    def decode(cls, part: proto.Snapshot) -> Self:
        return cls(part.step, dict(part.records), part.seconds, part.refusal, part.last)
