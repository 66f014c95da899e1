"""How a host keeps its engine in step with its peers and with the real clock.

rounds     Swap one frame with each peer, step, and hold the result until it is due.
windows    Events on shaped links. Nothing can arrive sooner than one lookahead after the earliest
           pending event anywhere, so all hosts handle that window, and then agree on the next.
contacts   Events between nodes that meet. Two hosts wait for each other at their nodes' contacts.
unshaped   Events with no deadlines: each is handled when it really arrives.

The first three give exactly the results of one engine that holds all nodes, at any speed.
"""

import asyncio
import math
import time
from functools import partial

import numpy as np

from emulator.errors import RunError
from emulator.runtime import wire
from emulator.runtime.attempt import Attempt
from emulator.runtime.contact_engine import ContactEngine, Meeting
from emulator.runtime.event_engine import EventEngine
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.round_engine import RoundEngine


async def drive(attempt: Attempt) -> None:
    await attempt.until(0)
    match attempt.journal.engine:
        case RoundEngine() as engine:
            await _in_rounds(attempt, engine)
        case ContactEngine() as engine:
            await _by_contacts(attempt, engine)
        case EventEngine() as engine if attempt.assignment.in_windows:
            await _in_windows(attempt, engine)
        case EventEngine() as engine:
            await _unshaped(attempt, engine)


async def _in_rounds(attempt: Attempt, engine: RoundEngine) -> None:
    while await attempt.record():
        values, clocks = await attempt.work(engine.broadcast)
        for audience in engine.audiences:
            rows, step = audience.rows, engine.step + 1
            for frame in wire.encode_round(
                step, values[rows], None if clocks is None else clocks[rows]
            ):
                attempt.send(audience.hosts, frame)
        await asyncio.sleep(0)  # Lets the frames leave, even if all others are already here.
        for peer in attempt.assignment.peers:
            await _hear(attempt, engine, peer)
        await attempt.work(engine.finish)
        if clocks is not None:
            await attempt.until(engine.time)


async def _hear(attempt: Attempt, engine: RoundEngine, peer: int) -> None:
    values, clocks = engine.room_for(peer)
    while True:
        heard = (await attempt.receive(peer)).round
        part = np.frombuffer(heard.values)
        if heard.step != engine.step + 1 or len(part) > len(values):
            raise RunError(f"host {peer} sent rows that do not fit round {engine.step + 1}")
        values[: len(part)], values = part, values[len(part) :]
        if heard.last:
            break
    if len(values):
        raise RunError(f"the nodes of host {peer} sent shorter rows than those of this host")
    if due := heard.clocks:
        clocks[:] = np.frombuffer(due)


async def _in_windows(attempt: Attempt, engine: EventEngine) -> None:
    lookahead = attempt.assignment.settings.lookahead if attempt.assignment.peers else math.inf
    agree = _gather_window if engine.host == 0 else _join_window
    earliest = await agree(attempt, engine)
    while await attempt.record():
        while earliest < engine.step_ends:
            horizon = min(earliest + lookahead, engine.step_ends)
            await attempt.until(horizon)
            await attempt.work(partial(engine.run_until, horizon))
            earliest = await agree(attempt, engine)
        await attempt.until(engine.step_ends)
        engine.finish(engine.step_ends)
        await asyncio.sleep(0)


def _earliest_known(engine: EventEngine) -> float:
    return min([engine.earliest, *(event[0] for sent in engine.outbox.values() for event in sent)])


def _send_events(attempt: Attempt, engine: EventEngine, host: int, **fields: object) -> None:
    events = wire.encode_events(engine.outbox.pop(host, []), **fields)
    attempt.send([host], proto.Frame(events=events))


async def _receive_events(attempt: Attempt, engine: EventEngine, host: int) -> proto.Events:
    events = (await attempt.receive(host)).events
    engine.accept(wire.decode_events(events))
    return events


async def _join_window(attempt: Attempt, engine: EventEngine) -> float:
    """Hand over this window's messages. Returns the earliest pending event of the whole run."""
    others = [host for host in engine.outbox if host != 0]
    _send_events(attempt, engine, 0, earliest=_earliest_known(engine), hosts=others)
    for host in others:
        _send_events(attempt, engine, host)
    verdict = await _receive_events(attempt, engine, 0)
    for host in verdict.hosts:
        await _receive_events(attempt, engine, host)
    return verdict.earliest


async def _gather_window(attempt: Attempt, engine: EventEngine) -> float:
    """Host 0's side of `_join_window`."""
    earliest = _earliest_known(engine)
    writers: dict[int, list[int]] = {host: [] for host in attempt.assignment.peers}
    for host in writers:
        tally = await _receive_events(attempt, engine, host)
        earliest = min(earliest, tally.earliest)
        for reader in tally.hosts:
            writers[reader].append(host)
    for host in writers:
        _send_events(attempt, engine, host, earliest=earliest, hosts=writers[host])
    await asyncio.sleep(0)
    return earliest


async def _by_contacts(attempt: Attempt, engine: ContactEngine) -> None:
    while await attempt.record():
        while engine.remote_meetings and engine.remote_meetings[0].start < engine.step_ends:
            meeting = engine.remote_meetings.popleft()
            await attempt.until(meeting.start)
            await attempt.work(partial(engine.run_to, meeting))
            await _meet(attempt, engine, meeting)
        await attempt.until(engine.step_ends)
        await attempt.work(engine.advance)
        await asyncio.sleep(0)


async def _meet(attempt: Attempt, engine: ContactEngine, meeting: Meeting) -> None:
    """Swap digests, and then whatever the two nodes transfer."""
    node, peer = meeting.first, meeting.second
    if node not in engine.protocols:
        node, peer = peer, node
    host, own = engine.host_of[peer], engine.digest(node)
    digest = wire.encode_events([(meeting.start, node, meeting.number, peer, "digest", own)])
    attempt.send([host], proto.Frame(events=digest))
    [(*_, other)] = wire.decode_events((await attempt.receive(host)).events)
    engine.meet(meeting, node, peer, own, other)
    _send_events(attempt, engine, host, padding=bytes(engine.padding))
    engine.padding = 0
    await _receive_events(attempt, engine, host)


async def _unshaped(attempt: Attempt, engine: EventEngine) -> None:
    async def listen(host: int) -> None:
        while True:
            await _receive_events(attempt, engine, host)
            attempt.wake()

    async with asyncio.TaskGroup() as group:
        listeners = [group.create_task(listen(host)) for host in attempt.assignment.peers]
        while await attempt.record():
            now = engine.time
            while now < engine.step_ends:
                if not await attempt.nap(min(engine.earliest, engine.step_ends)):
                    await asyncio.sleep(0)
                now = attempt.pace.emulated_at(time.monotonic())
                engine.run_until(now, late=True)
                for host in list(engine.outbox):
                    _send_events(attempt, engine, host)
            engine.finish(now)
        for listener in listeners:
            listener.cancel()
