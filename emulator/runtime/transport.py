"""gRPC servers and channels, with every departure from gRPC's defaults and its reason."""

import grpc

from emulator.runtime.generated import gossip_pb2 as proto

SERVICE = proto.DESCRIPTOR.services_by_name["Host"].full_name
SECRET_KEY = "run"

SILENCE_LIMIT = 6.0
"""Seconds without an answer to a ping, or without a stream to a peer, after which a host is dead.

gRPC answers pings on threads of its own, so a host that is merely busy stays alive.
"""

_COMMON = {
    # Bookkeeping that costs more than the payload when each node is its own actor.
    "grpc.enable_channelz": 0,
    "grpc.enable_retries": 0,
    "grpc.http2.bdp_probe": 0,
    # With no probing, the flow-control window has to be wide from the start.
    "grpc.http2.lookahead_bytes": 2**22,
    # Pings may go on during a step in which no data moves.
    "grpc.http2.max_pings_without_data": 0,
}
_SERVER = _COMMON | {
    # By default two servers share a port in silence, and two runs would hear each other.
    "grpc.so_reuseport": 0,
    # Tolerate the coordinator's pings, and notice when it has vanished without a word.
    "grpc.http2.max_ping_strikes": 0,
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 20_000,
}
_CHANNEL = _COMMON | {
    # By default even loopback traffic goes to the proxy that the environment names.
    "grpc.enable_http_proxy": 0,
    # By default reconnecting backs off for up to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    # So that closing a channel closes its socket.
    "grpc.use_local_subchannel_pool": 1,
}


def _keepalive(every: float) -> dict[str, int]:
    """By default a client never pings, and waits for a frozen server for ever."""
    limit = int(SILENCE_LIMIT * 1000)
    return {
        "grpc.keepalive_time_ms": int(every * 1000),
        "grpc.keepalive_timeout_ms": limit,
        "grpc.http2.ping_timeout_ms": limit,
    }


def server() -> grpc.aio.Server:
    return grpc.aio.server(options=list(_SERVER.items()))


def peer_channel(address: str) -> grpc.aio.Channel:
    return grpc.aio.insecure_channel(address, list((_CHANNEL | _keepalive(10)).items()))


def control_channel(address: str) -> grpc.Channel:
    return grpc.insecure_channel(address, list((_CHANNEL | _keepalive(1)).items()))
