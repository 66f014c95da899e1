"""A TCP relay on loopback, put between a run's hosts to tamper with or cut their connections."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest import mock

from emulator.coordinator import backends
from emulator.runtime.fleet import Fleet


class Relay:
    """Stands before one host. Its first connection is the coordinator's, and is left alone."""

    def __init__(self, address, alter):
        self._target = address.rsplit(":", 1)
        self._alter = alter
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = []
        self.refusing = False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_peers(self):
        for connection in self.connections[1:]:
            _cut(*connection)

    def cut_coordinator(self):
        _cut(*self.connections[0])

    def close(self):
        _cut(self._listener, *(end for connection in self.connections for end in connection))

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.refusing:
                    client.close()
                    continue
                host = socket.create_connection(self._target)
                alter = self._alter if self.connections else bytes
                for end in (client, host):  # Before the pair is listed, and so can be cut.
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append((client, host))
                for ends in ((client, host), (host, client)):
                    threading.Thread(target=_pump, args=(*ends, alter), daemon=True).start()


def _pump(source, sink, alter):
    with suppress(OSError):
        while data := source.recv(2**20):
            sink.sendall(alter(data))
    _cut(source, sink)


def _cut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


@contextmanager
def relayed(alter=bytes):
    """Runs in this block pass the bytes between their hosts through `alter`. Yields the relays."""
    relays = []

    def fleet(hosts):
        relays[:] = [Relay(address, alter) for address in hosts.addresses]
        return Fleet(replace(hosts, addresses=[relay.address for relay in relays]))

    try:
        with mock.patch.object(backends, "Fleet", fleet):
            yield relays
    finally:
        for relay in relays:
            relay.close()
