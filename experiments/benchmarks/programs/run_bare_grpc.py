"""The least that a process for each node can do over grpc.aio. Arguments as for disropt.

It has gossip-emu's settings, and nothing else of it: no Ray, framing, receipts or reports.
"""

import asyncio
import gc
import multiprocessing
import os
import sys
import time
from contextlib import AsyncExitStack
from typing import Any

import grpc
import numpy as np
import uvloop

from emulator.runtime import transport
from emulator.runtime.tuning import tune_process


async def node(index: int, given: dict[str, Any], ports: Any, barrier: Any) -> tuple[Any, Any]:
    """When each repeat began and ended, and the last values."""
    weights, streams = given["weights"][index], {}
    neighbours = np.flatnonzero(weights).tolist()

    async def answer(_: object, stream: Any) -> None:
        streams[int(await stream.read())] = stream
        await stream.write(b"")
        await asyncio.Future()

    async def swap(stream: Any, message: bytes) -> Any:
        await stream.write(message)
        return await stream.read()

    async with AsyncExitStack() as stack:
        server, methods = (
            transport.server(),
            {"Swap": grpc.stream_stream_rpc_method_handler(answer)},
        )
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Node", methods)])
        ports[index] = server.add_insecure_port(f"{transport.LOOPBACK}:0")
        await server.start()
        await asyncio.to_thread(barrier.wait)
        addresses = [f"{transport.LOOPBACK}:{port}" for port in ports]
        for other in (each for each in neighbours if each < index):
            channel = transport.peer_channel(transport.Endpoint(addresses[other]))
            streams[other] = (await stack.enter_async_context(channel)).stream_stream(
                "/Node/Swap"
            )()
            await swap(streams[other], b"%d" % index)
        tune_process(addresses, index, flat_out=True)
        gc.freeze()
        spans, shares = [], weights[neighbours]
        for _ in range(given["repeats"]):
            await asyncio.to_thread(barrier.wait)
            values, began = given["initial"][index], time.monotonic()
            for _ in range(given["rounds"]):
                message = values.tobytes()
                heard = await asyncio.gather(*(swap(streams[each], message) for each in neighbours))
                values = shares @ np.frombuffer(b"".join(heard)).reshape(len(heard), -1)
            spans.append((began, time.monotonic()))
        await asyncio.to_thread(barrier.wait)
    await server.stop(None)
    return spans, values


def serve(index: int, given: dict[str, Any], ports: Any, barrier: Any, results: Any) -> None:
    results.put((index, uvloop.run(node(index, given, ports, barrier))))


if __name__ == "__main__":
    os.environ["GRPC_VERBOSITY"] = "ERROR"  # Each stream would announce its end.
    given = dict(np.load(sys.argv[1]))
    nodes = len(given["weights"])
    # Fresh processes, as Ray's are. Forked ones share a layout in memory, which is a third faster.
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    shared = given, context.Array("i", nodes), context.Barrier(nodes), results
    for index in range(nodes):
        context.Process(target=serve, args=(index, *shared), daemon=True).start()
    by_node = dict(results.get(timeout=600) for _ in range(nodes))
    spans, values = zip(*(by_node[index] for index in range(nodes)), strict=True)
    np.savez(sys.argv[2], seconds=np.ptp(spans, axis=(0, 2)), values=values)
