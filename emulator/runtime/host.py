"""A host: one gRPC server, which carries one run at a time."""

import asyncio
import hmac
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import grpc
import uvloop
from google.protobuf.message import DecodeError

from emulator.errors import RunError
from emulator.runtime import transport, wire
from emulator.runtime.generated import gossip_pb2 as proto
from emulator.runtime.hosted_run import HostedRun, failure
from emulator.runtime.peers import read_message

Context = grpc.aio.ServicerContext[Any, Any]


class Host:
    """A coordinator must know the host's `key`, and peers the secret of the run.

    The run's secret begins with the key, so one header serves both.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self._busy = asyncio.Lock()
        self._secret = ""
        self._run: HostedRun | None = None

    async def serve(self, interface: str, address: Future[str]) -> None:
        """Listen on a free port for ever, and tell which."""
        server = transport.server()
        methods: dict[str, Any] = {"Control": self._control, "Exchange": self._exchange}
        handlers: dict[str, Any] = {
            name: grpc.stream_stream_rpc_method_handler(method) for name, method in methods.items()
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(transport.SERVICE, handlers)]
        )
        port = server.add_insecure_port(f"{interface}:0")
        await server.start()
        address.set_result(f"{interface}:{port}")
        await server.wait_for_termination()

    async def _control(self, _: object, context: Context) -> None:
        secret = _secret_of(context)
        if not hmac.compare_digest(secret[: len(self._key)].encode(), self._key.encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong key")
        try:  # The last run may be just ending.
            await asyncio.wait_for(self._busy.acquire(), 2)
        except TimeoutError:
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "it is busy with another run")
        replies: asyncio.Queue[proto.Frame] = asyncio.Queue()
        writer = asyncio.create_task(_write_all(replies, context))
        self._secret = secret
        try:
            with suppress(EOFError):
                await self._obey(context, replies)
        finally:
            writer.cancel()
            await asyncio.shield(self._end_run())

    async def _obey(self, context: Context, replies: asyncio.Queue[proto.Frame]) -> None:
        joiner = wire.Joiner()
        while True:
            message = await read_message(context)
            try:
                if (frame := joiner.feed(message)) is None:
                    continue
                if self._run:
                    await self._run.obey(frame)
                elif frame.HasField("assignment"):
                    self._run = HostedRun(frame.assignment, self._secret, replies.put_nowait)
                    replies.put_nowait(proto.Frame(ready=proto.Empty()))
                else:
                    raise RunError("it has no assignment")
            except Exception as error:
                replies.put_nowait(failure(error))

    async def _end_run(self) -> None:
        run, self._run = self._run, None
        try:
            if run:
                await run.close()
        finally:
            self._busy.release()

    async def _exchange(self, _: object, context: Context) -> None:
        run = self._run
        if not run or not hmac.compare_digest(_secret_of(context).encode(), self._secret.encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "not a host of this run")
        with suppress(EOFError, DecodeError):
            frame = proto.Frame.FromString(await read_message(context))
            if frame.HasField("receipt") and frame.receipt.host in run.peers:
                await run.peers[frame.receipt.host].answer(context, frame.receipt)


def start_in_thread(key: str, interface: str) -> str:
    """Serve for the rest of the process's life. Returns the address."""
    address: Future[str] = Future()

    def serve() -> None:
        try:
            uvloop.run(Host(key).serve(interface, address))
        except Exception as error:
            address.set_exception(error)

    threading.Thread(target=serve, name="host", daemon=True).start()
    return address.result()


def _secret_of(context: Context) -> str:
    metadata: Any = context.invocation_metadata() or ()
    return str(dict(metadata).get(transport.SECRET_KEY, ""))


async def _write_all(frames: asyncio.Queue[proto.Frame], context: Context) -> None:
    with suppress(grpc.aio.BaseError):  # The reader notices a closed stream too, and ends the run.
        while True:
            for message in wire.split(await frames.get()):
                await context.write(message)
