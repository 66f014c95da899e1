"""Steps a round protocol on one host.

In each round the host swaps rows with its peers, steps all its nodes, and holds the result until
the latest of their clocks.
"""

import itertools
import math
import time
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np

from emulator.arrays import Array, Bools, Floats, Ints
from emulator.errors import RunError
from emulator.links.air import Air, demand, in_ticks
from emulator.links.channels import Broadcast, Delivery, SeparateLinks
from emulator.links.faults import Faults
from emulator.protocols.rounds import Inbox, Message, Nodes, RoundProtocol
from emulator.runtime import wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.columns import Column, columns
from emulator.runtime.engine import Engine, Wait, Work
from emulator.runtime.liars import Liars
from emulator.runtime.wiring import Wiring
from emulator.snapshots import NoSnapshotError, capture, held, restore

_CLOCKS, _STARTS, _BITS = " clocks", " starts", " bits"
"""What travels with a message, under names that no protocol would choose."""
_LONG_ROW = 2**14
"""In bytes."""


class RoundEngine(Engine):
    checkpointed = ("protocol", "crashed", "_clocks", "_channel", "_model")

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        layout, settings, schedule = assignment.layout, assignment.settings, assignment.schedule
        self._table = assignment.links
        self._rows, self._dtype = len(layout.ids), settings.dtype
        self._data, self._model = settings.equip(assignment.data, self._rows)
        # A schedule that repeats after one round is a fixed network of one-way links.
        self._wire(schedule.active(1) if schedule and schedule.cycle == 1 else None)
        self._schedule = schedule if schedule and schedule.cycle != 1 else None
        self.protocol: RoundProtocol = settings.protocol_class(self._nodes, **settings.parameters)
        self._rewires = type(self.protocol).rewire is not RoundProtocol.rewire
        if not (self._schedule and self._rewires):
            self.protocol.rewire(self._nodes)
        self._clocks = np.zeros(self._rows)
        self._channel: SeparateLinks | None = None
        if settings.shaped or self._table.random:
            resends = self.protocol.resends
            self._channel = SeparateLinks(self._table, layout.link_ids, settings.seed, resends)
        radio, medium = np.zeros((2, settings.network_size)), self._table.medium
        self.radio = radio if settings.metered else None
        self._air = Air(medium, radio) if medium and not assignment.host else None
        self._sending: tuple[Broadcast, Delivery, Floats] | None = None
        """If radios matter: the latest round's messages, and the attempts on each link."""
        self._faults: Faults | None = None
        self._severed: Bools | None = None
        if assignment.faults:
            near = layout.ids[layout.rows]
            self._faults = Faults(assignment.faults, near, layout.neighbours, settings.seed)
            lasting = assignment.faults.only(assignment.faults.lasting_cuts)
            self._lasting_faults = Faults(lasting, near, layout.neighbours, settings.seed)
            self.crashed = np.zeros(self._rows, bool)
        self._processor_clock = time.thread_time if self._table.measures_compute else float
        self._computes = self._table.computes
        self._room: dict[int, list[memoryview]] = {}
        """For each peer, where the bytes that it has yet to send go."""
        self.bits: Floats | float = 0
        """The size of the latest message: of each node, or of all."""
        self.work: float | Ints = 0.0
        """How often the latest round was charged the compute time."""
        self._unshared: list[Column] = []
        """After a restore: what still lacks the rows of neighbours elsewhere."""

    def accept(self, host: int, frame: wire.Frame) -> bool:
        assert isinstance(frame, wire.Rows)
        if not wire.fill(self._room[host], frame) or frame.step != self.step + 1:
            raise RunError(
                f"in round {self.step + 1}, the nodes of host {host} sent rows of another size"
                " than those of this host"
            )
        return frame.last

    def estimates(self) -> Floats:
        return self.protocol.estimates().astype(self._dtype, copy=False).reshape(self._rows, -1)

    def figures(self, estimates: Floats) -> dict[str, Array]:
        trained = {"steps": np.full(self._rows, self._model.steps)} if self._model else {}
        return trained | self.protocol.assess(estimates)

    def _capture(self) -> dict[int, Any]:
        kept = [each for each in columns(self) if held(each.owner, each.name) is not None]
        if self._liars and any(each.heard for each in kept):
            raise NoSnapshotError("the copies that nodes keep of liars' models cannot be stored")
        degrees = self._nodes.degrees, self._assignment.layout.degrees
        paths, rows = [each.path for each in kept], [each.by_node(*degrees) for each in kept]
        own = (dict(zip(paths, each, strict=True)) for each in zip(*rows, strict=True))
        states: dict[int, Any] = dict(zip(self._nodes.ids.tolist(), own, strict=True))
        return states | ({self._nodes.network_size: capture(self._air)} if self._air else {})

    def _restore(self, states: Mapping[int, Any]) -> None:
        own = [states[node] for node in self._nodes.ids.tolist()]
        kept = [each for each in columns(self) if each.path in own[0]]
        for column in kept:
            column.put([each[column.path] for each in own])
        if self._air:
            restore(self._air, states[self._nodes.network_size])
        self.time, self._unshared = float(self._clocks.max()), [each for each in kept if each.heard]

    def _steps(self) -> Work:
        for column in self._unshared:
            yield self._swap_rows({"values": column.value}) or Wait()
            column.put(list(self._heard["values"]))
        for step in itertools.count(self.step * self.protocol.hops + 1):
            up = self._follow_schedule(step) if self._schedule else None
            if attendance := self._assignment.settings.attendance:
                self.protocol.attend(attendance.present(self.step + 1)[self._nodes.ids])
            began = self._processor_clock()
            message = self.protocol.send(step)
            processor_time = self._processor_clock() - began
            sent = self.protocol.chosen_links(step)
            sent = sent if up is None else _both(sent, up)
            travelling, places = self._pack(message), self._nodes.places
            if self._channel:
                travelling[_CLOCKS] = self._clocks
            if self._channel and math.isfinite(self._table.uplink):
                copies = self._nodes.out_degrees
                if sent is not None:
                    copies, places = yield from self._queue_copies(sent)
                travelling[_STARTS] = self._channel.reserve(self._clocks, 1.0 * copies * self.bits)
            if (wait := self._swap_rows(travelling)) is not None:
                yield wait
            inbox, arrivals = self._deliver(step, sent, places, up)
            if self._sending:
                arrivals = yield from self._use_radios(*self._sending)
            began = self._processor_clock()
            self.protocol.receive(step, inbox)
            self.work = self.protocol.work(step)
            self.step, unfinished = divmod(step, self.protocol.hops)
            if arrivals is not None:
                self._move_clocks(arrivals, processor_time + self._processor_clock() - began)
            if not unfinished:
                yield Wait(until=self.time, stepped=True)

    # The links of a round

    def _wire(self, keys: Ints | None) -> None:
        settings = self._assignment.settings
        self._wiring = wiring = Wiring.of(self._assignment, keys)
        links, script = wiring.incoming, self._assignment.faults
        self._liars = Liars(script, wiring) if script and script.liars.any() else None
        self._nodes = Nodes(
            ids=links.ids,
            degrees=links.degrees,
            out_degrees=wiring.out_degrees,
            senders=self._liars.senders if self._liars else wiring.senders,
            sender_ids=links.neighbours,
            sender_degrees=links.neighbour_degrees,
            places=links.places,
            network_size=settings.network_size,
            seed=settings.seed,
            data=self._data,
            model=self._model,
        )
        self._links = self._table.select(wiring.links, slice(None))
        self._remote = links.neighbour_hosts != self._assignment.host
        self._remote_count = int(self._remote.sum())
        self._heard: dict[str, Array] = {}
        self._shapes: object = None

    def _follow_schedule(self, step: int) -> Bools | None:
        """Give the protocol this round's links, or else return which of all its links are up."""
        assert self._schedule
        keys = self._schedule.active(step)
        if self._rewires:
            self._wire(keys)
            self.protocol.nodes = self._nodes
            self.protocol.rewire(self._nodes)
            return None
        up = np.zeros(len(self._remote), bool)
        up[self._assignment.layout.among(*np.divmod(keys, self._nodes.network_size))[1]] = True
        return up

    def _pack(self, message: Array | Message) -> dict[str, Array]:
        """The arrays that travel. Notes their size in `bits`."""
        arrays = dict(message.arrays) if isinstance(message, Message) else {"values": message}
        size = 0
        for rows in arrays.values():
            if rows.ndim < 2 or len(rows) != self._rows or rows.dtype.kind not in "biufc":
                raise ValueError(
                    f"send() must return a row of numbers for each of {self._rows} nodes, not"
                    f" {rows.dtype} of shape {rows.shape}"
                )
            size += rows.nbytes
        self.bits = 8 * size // self._rows
        if isinstance(message, Message) and message.bits is not None:
            self.bits = arrays[_BITS] = np.full(self._rows, message.bits, float)
        return arrays

    # Between hosts

    def _swap_rows(self, arrays: dict[str, Array]) -> Wait | None:
        """Post the rows that peers need, and make room for theirs after the host's own."""
        wiring = self._wiring
        for hosts, rows in wiring.audiences:
            self._post(hosts, [part for each in arrays.values() for part in _picked(each, rows)])
        if not wiring.rows_of_peer:
            for name, rows in () if self.protocol.mixes_in_place else arrays.items():
                # A protocol may change what it sent while it still reads what it heard.
                if name != _CLOCKS and rows.flags.writeable:
                    arrays[name] = rows.copy()
            self._heard = arrays
            return Wait() if wiring.audiences else None
        shapes = [(name, rows.shape, rows.dtype) for name, rows in arrays.items()]
        if shapes != self._shapes:
            self._shapes, count = shapes, wiring.heard_rows
            self._heard = {name: np.empty((count, *of[1:]), kind) for name, of, kind in shapes}
            self._places_of_peer = {
                peer: wire.places_in(each[rows] for each in self._heard.values())
                for peer, rows in wiring.rows_of_peer.items()
            }
        for name, own in arrays.items():
            self._heard[name][: self._rows] = own  # NumPy skips this if it is the same memory.
        self._room = {peer: places.copy() for peer, places in self._places_of_peer.items()}
        return Wait(list(self._room))

    def _queue_copies(self, sent: Bools) -> Generator[Wait, None, tuple[Ints, Ints]]:
        """How many copies each node sends, and each link's place in its sender's queue.

        Links are chosen at their receivers, so the senders' hosts must be told, and tell back.
        """
        layout, links = self._assignment.layout, self._wiring.links
        inwards = np.zeros(len(layout.neighbours), np.int32)
        inwards[links] = sent
        outwards = yield from self._from_other_ends(inwards)
        copies = np.bincount(layout.rows, outwards, self._rows).astype(int)
        places = outwards.cumsum() - outwards - (copies.cumsum() - copies)[layout.rows]
        return copies, (yield from self._from_other_ends(places.astype(np.int32)))[links]

    def _from_other_ends(self, values: Ints) -> Generator[Wait, None, Ints]:
        """For each of the host's links, the value that the other end has for the link back."""
        layout, own = self._assignment.layout, self._assignment.host
        hosts, heard = layout.neighbour_hosts, {}
        for host in own, *self._assignment.peers:
            heard[host] = values[hosts == host]
            if host != own:
                self._post([host], [heard[host].copy()])
        self._room = {host: wire.places_in([heard[host]]) for host in self._assignment.peers}
        yield Wait(self._assignment.peers)
        answers = np.empty_like(values)
        answers[np.lexsort((layout.neighbours, hosts))] = np.concatenate(
            [heard[host] for host in sorted(heard)]
        )
        return answers

    def _post(self, hosts: Sequence[int], arrays: Sequence[Array]) -> None:
        self._posted.append((hosts, wire.encode_round(self.step + 1, arrays)))

    # Time and traffic

    def _deliver(
        self, step: int, sent: Bools | None, places: Ints, up: Bools | None
    ) -> tuple[Inbox, Floats | None]:
        """What the nodes hear, and when each link's message arrives."""
        if not (self._channel or self._faults or _BITS in self._heard) and sent is None:
            self._count(None, self.bits, None)
            return Inbox(self._heard), None
        heard, senders, table = dict(self._heard), self._wiring.senders, self._links
        bits = heard.pop(_BITS)[senders] if _BITS in heard else self.bits
        clocks = heard.pop(_CLOCKS)[senders] if self._channel else 0.0
        severed = None if up is None else ~up
        if self._faults:
            table = self._faults.speeds(table, clocks, self.step, self._wiring.links)
            severed = self._read_cuts(self._faults, clocks, severed)
        arrivals = failures = delivery = None
        if self._channel:
            starts = heard.pop(_STARTS)[senders] if _STARTS in heard else np.asarray(clocks)
            links, receivers = self._wiring.links, self._nodes.receivers
            broadcast = Broadcast(links, table, starts, places, bits, sent, receivers)
            arrivals, failures, _ = delivery = self._channel.transmit(step, broadcast)
        arrived = sent = _both(sent, None if severed is None else ~severed)
        if failures is not None and not self.protocol.resends:
            arrived, failures = _both(sent, failures == 0), None
        self._count(sent, bits, failures)
        if delivery and (table.medium or self.radio is not None):
            tried = self._still_tried(broadcast.sent, clocks) if table.medium else sent
            attempts = np.ones(len(senders)) if failures is None else 1 + failures
            self._sending = broadcast, delivery, attempts if tried is None else attempts * tried
        if self._liars and self._faults:
            lies = self._faults.lies(self._nodes.sender_ids, clocks, self.step)
            heard = self._liars.falsify(heard, lies, arrived, self._assignment.settings.model_size)
        return Inbox(heard, arrived, severed), arrivals

    def _still_tried(self, sent: Bools | None, senders: Floats | float) -> Bools | None:
        """Radios keep trying a link that will come back. Else rounds would race through outages."""
        if not self._faults:
            return sent
        clocks = np.maximum(self._clocks[self._nodes.receivers], senders)
        return _both(sent, ~self._lasting_faults.severed(clocks, self.step, self._wiring.links))

    def _use_radios(
        self, broadcast: Broadcast, delivery: Delivery, attempts: Floats
    ) -> Generator[Wait, None, Floats]:
        """Count the radios' time. Returns the arrivals, which a shared medium may put off."""
        table, senders = broadcast.table, self._nodes.sender_ids
        receivers = self._nodes.ids[broadcast.receivers]
        if not table.medium:
            assert self.radio is not None
            seconds = in_ticks(table.on_air(attempts * broadcast.bits))
            for row, nodes in zip(self.radio, (senders, receivers), strict=True):
                np.add.at(row, nodes, seconds)
            return delivery.arrivals
        airtime = table.airtime(broadcast.bits, attempts)
        asked = demand(table.medium, senders, receivers, broadcast.starts, airtime)
        left = yield from self._ask_for_air(asked)
        return np.maximum(delivery.arrivals, (left[senders] + delivery.delays) * (attempts > 0))

    def _ask_for_air(self, asked: Floats) -> Generator[Wait, None, Floats]:
        """When each node's messages have left. Host 0 works it out from all hosts' demands."""
        if not self._air:
            self._post([0], [asked])
            left = np.empty(asked.shape[1])
            self._room = {0: wire.places_in([left])}
            yield Wait([0])
            return left
        others, demands = self._assignment.peers, np.empty((self._assignment.hosts, *asked.shape))
        demands[0], self._room = asked, {host: wire.places_in([demands[host]]) for host in others}
        if others:
            yield Wait(others)
        left = self._air.carry_round(demands)
        if others:
            self._post(others, [left])
        return left

    def _read_cuts(
        self, faults: Faults, senders: Floats | float, down: Bools | None
    ) -> Bools | None:
        """A link is read at the later of its ends' clocks, which both know, so that they agree."""
        clocks = np.maximum(self._clocks[self._nodes.receivers], senders)
        severed = faults.severed(clocks, self.step, self._wiring.links)
        severed |= False if down is None else down
        if self._severed is None or not np.array_equal(severed, self._severed):
            self._severed = severed if severed.any() else None  # Mixing rebuilds for a new one.
        ends = (self.step + 1) * self._assignment.settings.period  # If rounds have a set length.
        self.crashed = faults.crashed(np.maximum(self._clocks, ends), self.step)
        return self._severed

    def _move_clocks(self, arrivals: Floats, processor_time: float) -> None:
        table, period = self._table, self._assignment.settings.period
        clocks = np.maximum(self._clocks, self._nodes.reduce(np.maximum, arrivals))
        if self._computes:
            clocks += table.compute * self.work
        if processor_time:
            clocks += table.processor_factor * (processor_time / self._rows)
        self._clocks = np.full(self._rows, self.step * period) if period else clocks
        self.time = float(np.maximum.reduce(self._clocks))

    def _count(self, sent: Bools | None, bits: Floats | float, repeats: Floats | None) -> None:
        counters = self.counters
        if sent is None and repeats is None and not isinstance(bits, np.ndarray):
            counters.messages += len(self._remote)
            counters.bytes += len(self._remote) * bits / 8
            counters.grpc_messages += self._remote_count
            return
        sent = np.ones_like(self._remote) if sent is None else sent
        attempts = sent if repeats is None else sent * (1 + repeats)
        counters.messages += int(attempts.sum())
        counters.resent += int(attempts.sum() - sent.sum())
        counters.bytes += float((attempts * bits).sum()) / 8
        counters.grpc_messages += int((sent & self._remote).sum())


def _both(first: Bools | None, second: Bools | None) -> Bools | None:
    """The links in two masks, where None stands for all."""
    return first if second is None else second if first is None else first & second


def _picked(array: Array, rows: Ints | slice) -> Sequence[Array]:
    """These rows, as parts to be sent in turn. Long ones are not worth gathering."""
    if isinstance(rows, slice) or array.strides[0] < _LONG_ROW:
        return [array[rows]]
    return [array[row] for row in rows]
