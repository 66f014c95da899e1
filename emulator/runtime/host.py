"""A host: one gRPC server, which carries one run at a time."""

import asyncio
import gc
import hmac
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from emulator.errors import RunError
from emulator.runtime import transport, wire
from emulator.runtime.assignment import Assignment
from emulator.runtime.credentials import COORDINATOR, Credentials
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.hosted_runs import HostedRun, NodeRun, Party, Reply, SwitchRun, failure
from emulator.runtime.peers import read_message

Context = grpc.aio.ServicerContext[Any, Any]


class Host:
    """A gRPC server that runs nodes, or a switch, for one coordinator at a time.

    On loopback a coordinator must know the host's `key`. With `credentials`, which any other
    interface needs, it must hold the coordinator's certificate. Peers need the secret of the run.
    The run's secret begins with the key, so one header serves both.
    """

    def __init__(self, key: str = "", credentials: Credentials | None = None) -> None:
        self.credentials = credentials
        self.secret = ""
        """The secret of the current run; empty while the host is idle."""
        self.has_served = asyncio.Event()
        self._key = key
        self._busy = asyncio.Lock()
        self._run: HostedRun | None = None
        self._server = transport.server()

    async def listen(self, interface: str, port: int = 0) -> str:
        """Start serving, by default on a free port. Returns the address."""
        handlers: dict[str, Any] = {
            name: grpc.stream_stream_rpc_method_handler(method)
            for name, method in self.methods().items()
        }
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(transport.SERVICE, handlers)]
        )
        address = transport.bind(self._server, interface, port, self.credentials)
        await self._server.start()
        gc.freeze()  # The collector would otherwise pause runs to look through all imports.
        gc.enable()  # The fork server leaves it off.
        return address

    async def stop(self) -> None:
        await self._server.stop(None)

    def methods(self) -> dict[str, Any]:
        return {"Control": self._control, "Exchange": self._exchange}

    async def accept(self, message: proto.Assignment) -> Assignment:
        return Assignment.decode(message)

    async def answer_while_idle(self, frame: proto.Frame) -> proto.Frame:
        raise RunError("it has no assignment")

    def note_end(self, how: str) -> None:
        """A hook that is called when a run has ended."""

    async def admit_peer(self, context: Context) -> None:
        given = _secret_of(context).encode()
        if not (self.secret and hmac.compare_digest(given, self.secret.encode())):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "not a host of this run")

    async def _control(self, _: object, context: Context) -> None:
        secret = _secret_of(context)
        if self.credentials and transport.caller_name(context) != COORDINATOR:
            await context.abort(
                grpc.StatusCode.PERMISSION_DENIED, "only the coordinator's certificate starts a run"
            )
        if not hmac.compare_digest(secret[: len(self._key)].encode(), self._key.encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong key")
        try:  # The last run may be just ending.
            await asyncio.wait_for(self._busy.acquire(), 2)
        except TimeoutError:
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "it is busy with another run")
        replies: asyncio.Queue[Reply] = asyncio.Queue()
        writer = asyncio.create_task(_write_all(replies, context))
        self.secret = secret
        gc.collect()  # What the last run left.
        try:
            with suppress(EOFError):
                await self._obey(context, replies)
        finally:
            writer.cancel()
            await asyncio.shield(self._end_run())

    async def _obey(self, context: Context, replies: asyncio.Queue[Reply]) -> None:
        joiner = wire.Joiner()
        while True:
            message = await read_message(context)
            try:
                if not isinstance(frame := joiner.feed(message), proto.Frame):
                    continue
                if self._run:
                    await self._run.obey(frame)
                elif frame.HasField("assignment"):
                    self._run = await self._begin_run(frame.assignment, replies)
                    replies.put_nowait(proto.Frame(ready=proto.Empty()))
                else:
                    replies.put_nowait(await self.answer_while_idle(frame))
            except Exception as error:
                replies.put_nowait(failure(error))

    async def _begin_run(self, given: proto.Assignment, replies: asyncio.Queue[Reply]) -> HostedRun:
        listed = zip_longest(given.addresses, given.names, fillvalue="")
        hosts = [transport.Endpoint(address, name, self.credentials) for address, name in listed]
        party = Party(given.host, hosts, list(given.switch_of), self.secret, replies.put_nowait)
        if given.host in party.switch_of:
            return SwitchRun(party)
        return NodeRun(party, await self.accept(given))

    async def _end_run(self) -> None:
        run, self._run, self.secret = self._run, None, ""
        try:
            if run:
                self.note_end(run.ending)
                await run.close()
        finally:
            self._busy.release()
            self.has_served.set()

    async def _exchange(self, _: object, context: Context) -> None:
        await self.admit_peer(context)
        if not (run := self._run):
            return
        with suppress(EOFError, DecodeError):
            frame = proto.Frame.FromString(await read_message(context))
            index, caller = frame.receipt.host, transport.caller_name(context)
            known = index in run.peers and run.party.hosts[index].name == caller
            if known and frame.HasField("receipt"):
                await run.peers[index].answer(context, frame.receipt)


def _secret_of(context: Context) -> str:
    metadata: Any = context.invocation_metadata() or ()
    return str(dict(metadata).get(transport.SECRET_KEY, ""))


async def _write_all(replies: asyncio.Queue[Reply], context: Context) -> None:
    with suppress(grpc.aio.BaseError):  # The reader notices a closed stream too, and ends the run.
        while True:
            reply = await replies.get()
            for frame in [reply] if isinstance(reply, proto.Frame) else reply:
                for message in wire.split(frame):
                    await context.write(message)
