"""What a host remembers of its steps, and what it tells the coordinator."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import RunError
from emulator.learning.exam import Exam
from emulator.runtime import wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.engine import Counters, Engine
from emulator.runtime.event_engine import EventEngine
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.round_engine import RoundEngine
from emulator.runtime.snapshot import Snapshot
from emulator.snapshots import NoSnapshotError, pack, unpack

_KEPT_BYTES = 48 * 2**20
_MOST_KEPT = 4096
TRAFFIC, SCORING_TIME = "traffic_bytes", "scoring_s"
"""A sample's figures for the host as a whole: the payload so far, and how long its scores took."""
CLOCK = "clock_s"
"""An outcome's figure if energy is counted: when the step was due on each node's host."""


@dataclass
class Progress:
    """A host's report on consecutive steps, from `first`."""

    first: int
    clocks: list[float] = field(default_factory=list)
    reals: list[float] = field(default_factory=list)
    extremes: list[Floats] = field(default_factory=list)
    """`StopRule.extremes` of the estimates, for the steps whose error is measured."""
    samples: dict[int, dict[str, Array]] = field(default_factory=dict)

    def encode(self) -> proto.Progress:
        return proto.Progress(
            first=self.first,
            clocks=self.clocks,
            reals=self.reals,
            extremes=wire.encode_array(self.extremes),
            samples=[
                proto.Sample(step=step, figures=wire.encode_arrays(figures))
                for step, figures in self.samples.items()
            ],
        )

    @classmethod
    def decode(cls, message: proto.Progress, clock_offset: float) -> Self:
        """Decode a report, and convert its real times to the coordinator's clock."""
        return cls(
            message.first,
            list(message.clocks),
            [real - clock_offset for real in message.reals],
            list(wire.decode_array(message.extremes)),
            {each.step: wire.decode_arrays(each.figures) for each in message.samples},
        )


@dataclass(frozen=True)
class Outcome:
    """The state of a host's nodes after one step."""

    estimates: Floats
    figures: dict[str, Array]
    counters: dict[str, float]
    radio: Floats
    """`Engine.radio`, or an empty array."""

    def encode(self, attempt: int) -> Iterator[wire.Frame]:
        """Encode as frames. The estimates come last and in pieces, as they may take gigabytes."""
        kind = proto.Array(dtype=self.estimates.dtype.str, shape=self.estimates.shape)
        figures = wire.encode_arrays(self.figures)
        rest = proto.Outcome(estimates=kind, figures=figures, counters=self.counters)
        rest.radio.CopyFrom(wire.encode_array(self.radio))
        yield proto.Frame(attempt=attempt, outcome=rest)
        for frame in wire.encode_round(0, list(self.estimates)):
            frame.attempt = attempt
            yield frame

    @classmethod
    def decode(cls, frames: Iterable[tuple[int, wire.Frame]], placement: Sequence[Ints]) -> Self:
        """Join the hosts' frames, in any order of hosts, into the outcome of the whole network."""
        order, awaited = np.argsort(np.concatenate(placement)), set(range(len(placement)))
        told: dict[int, proto.Outcome] = {}
        places: dict[int, list[memoryview]] = {}
        for host, frame in frames:
            if isinstance(frame, proto.Frame):
                if not told:
                    kind = frame.outcome.estimates
                    estimates = np.empty((len(order), *kind.shape[1:]), kind.dtype)
                told[host] = frame.outcome
                places[host] = wire.places_in(estimates[node] for node in placement[host])
            elif not wire.fill(places[host], frame):
                raise RunError(f"the nodes of host {host} hold estimates of another size")
            elif frame.last and not (awaited := awaited - {host}):
                break
        parts = [wire.decode_arrays(told[host].figures) for host in sorted(told)]
        figures = {name: np.concatenate([each[name] for each in parts])[order] for name in parts[0]}
        counters = [told[host].counters for host in sorted(told)]
        totals = {key: sum(each[key] for each in counters) for key in counters[0]}
        radio = np.sum([wire.decode_array(each.radio) for each in told.values()], axis=0)
        return cls(estimates, figures, totals, radio)


@dataclass(slots=True)
class _State:
    step: int
    estimates: Floats
    counters: Counters
    crashed: Bools | None
    figures: dict[str, Array] | None
    """`Engine.figures`, or None for a round protocol, which can work them out later."""
    time: float
    radio: Floats | None


class Journal:
    """An engine from step 0 or a snapshot, with the states of the steps that may yet decide.

    The coordinator is no barrier: it learns of a step when the host is already past it.
    """

    def __init__(self, assignment: Assignment, start: Snapshot | None = None) -> None:
        self.settings = assignment.settings
        self.engine: Engine = (RoundEngine if self.settings.in_rounds else EventEngine)(assignment)
        self._stop = self.settings.stop
        self._ids = assignment.layout.ids
        crashes = np.asarray(assignment.faults.crashes.any(axis=0)) if assignment.faults else None
        self._doomed = self._with_departed(crashes, sys.maxsize)
        self._in_rounds, self._stride = self.settings.in_rounds, self.settings.sampled_stride
        self._sampled = set(self.settings.sampled_steps)
        self._kept: deque[_State] = deque()
        self._room = _MOST_KEPT
        self._borrowed: _State | None = None
        """A large state that is still the engine's own. It is copied once the last is released."""
        self._exam = Exam.from_arrays(assignment.exam) if assignment.exam else None
        # Scored now, so that a framework's slow first call comes before the clock starts.
        self._first_scores = self._scores(self.engine.estimates()) if self._exam else {}
        if start:
            states = {key: unpack(start.records.pop(key)) for key in list(start.records)}
            self.engine.restore(start.step, states)
        self._progress = Progress(self.engine.step)
        self._restored = start and start.step
        self._snapshot_step = 0
        self._snapshot: Snapshot | None = None

    @property
    def full(self) -> bool:
        """Whether the host must wait for `release` before it steps again."""
        return len(self._kept) >= self._room or self._borrowed is not None

    @property
    def examines(self) -> bool:
        """Whether recording the present step means scoring models."""
        return self._exam is not None and self.engine.step in self._sampled

    @property
    def finished(self) -> bool:
        return self.engine.step >= self._stop.last_step

    def record(self, real: float) -> None:
        """Note the step that the engine has just taken, as done at this real time."""
        engine, progress = self.engine, self._progress
        if engine.step == self._snapshot_step > 0:
            self._snapshot = self._take_snapshot()
        progress.clocks.append(engine.time)
        progress.reals.append(real)
        watched, sampled = engine.step >= self._stop.watch_from, engine.step in self._sampled
        if not (watched or sampled or engine.step == self._restored):
            return
        estimates, radio = engine.estimates(), None if engine.radio is None else engine.radio.copy()
        if not self._kept:
            size = estimates.nbytes + (0 if radio is None else radio.nbytes)
            fitting = min(_KEPT_BYTES // max(size, 1), _MOST_KEPT)
            self._room = max(fitting, self._stop.confirm + 3)
        figures = engine.figures(estimates) if sampled or not self._in_rounds else None
        counters, lost = engine.counters.copy(), self._with_departed(engine.crashed, engine.step)
        state = _State(engine.step, estimates, counters, lost, figures, engine.time, radio)
        self._kept.append(state)
        if estimates.flags.writeable:
            if estimates.nbytes > _KEPT_BYTES and self._stop.epsilon is None:
                self._borrowed = state
            else:
                state.estimates = estimates.copy()
        if watched:
            # Nodes that will crash must not set the yardstick for those that survive.
            absent = lost if engine.step else self._doomed
            counted = estimates[:, ::stride] if (stride := self._stride) > 1 else estimates
            counted = counted if absent is None else counted[~absent]
            progress.extremes.append(self._stop.extremes(counted))
        if sampled:
            progress.samples[engine.step] = self._sample(estimates) | self._figures(state)

    def report(self) -> Progress:
        """Hand over the steps since the last report."""
        progress = self._progress
        self._progress = Progress(progress.first + len(progress.clocks))
        return progress

    def order_snapshot(self, step: int) -> None:
        self._snapshot_step = step
        if step <= self.engine.step:
            self._snapshot_step, self._snapshot = 0, Snapshot(step)

    def snapshot(self) -> Snapshot | None:
        """Hand over the snapshot that was ordered, if it has been taken."""
        snapshot, self._snapshot = self._snapshot, None
        return snapshot

    def release(self, step: int) -> None:
        while self._kept and self._kept[0].step < step:
            self._kept.popleft()
        if self._borrowed is not None and self._borrowed.step <= step and not self.finished:
            self._borrowed.estimates, self._borrowed = self._borrowed.estimates.copy(), None

    def outcome(self, step: int) -> Outcome:
        self.release(step)
        state = self._kept[0]
        figures, radio = self._figures(state), np.zeros(0)
        if state.radio is not None:
            figures = figures | {CLOCK: np.full(len(state.estimates), state.time)}
            radio = state.radio
        return Outcome(state.estimates, figures, asdict(state.counters), radio)

    def _take_snapshot(self) -> Snapshot:
        began, step = time.thread_time(), self.engine.step
        try:
            records = {key: pack(state) for key, state in self.engine.snapshot().items()}
        except NoSnapshotError as error:
            return Snapshot(step, refusal=str(error))
        return Snapshot(step, records, time.thread_time() - began)

    def _with_departed(self, crashed: Bools | None, step: int) -> Bools | None:
        """Add the nodes that have left for good to the crashed ones, as neither kind counts."""
        if not (attendance := self.settings.attendance):
            return crashed
        return attendance.gone(step)[self._ids] | (False if crashed is None else crashed)

    def _figures(self, state: _State) -> dict[str, Array]:
        figures = self.engine.figures(state.estimates) if state.figures is None else state.figures
        return figures if state.crashed is None else figures | {"crashed": state.crashed}

    def _sample(self, estimates: Floats) -> dict[str, Array]:
        began = time.monotonic()
        columns = estimates[:, :: self._stride][:, : self.settings.sampled_columns]
        figures = {"estimates": columns.copy(), TRAFFIC: np.array(self.engine.counters.bytes)}
        if self._stop.metric == "distance":
            figures["error"] = np.abs(estimates).max(axis=1, initial=0)
        if self._exam:
            figures |= self._scores(estimates) if self.engine.step else self._first_scores
        return figures | {SCORING_TIME: np.array(time.monotonic() - began if self._exam else 0.0)}

    def _scores(self, estimates: Floats) -> dict[str, Array]:
        assert self._exam
        assert self.settings.architecture
        scores = self._exam.score(self.settings.architecture.score, estimates)
        return {f"test_{name}": values for name, values in scores._asdict().items()}
