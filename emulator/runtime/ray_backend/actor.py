"""What runs in Ray's workers. Ray only places and starts them; all else goes over their own gRPC.

Imports are inside the methods, because the driver needs these classes but not NumPy or gRPC.
"""

import asyncio
import pkgutil
import sys
import threading
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from emulator.runtime.credentials import Credentials
    from emulator.runtime.host import Host

_Result = TypeVar("_Result")


class _Serving:
    """A host on an event loop of its own, beside the thread on which Ray calls the actor."""

    def __init__(self) -> None:
        import uvloop

        from emulator.runtime.lean_imports import defer_numpy_extras

        defer_numpy_extras()
        sys.stdout = sys.stderr  # The driver shows only this one, where Ray adds little.
        self._host: Host | None = None
        self._loop = uvloop.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="host", daemon=True).start()

    def _wait_for(self, job: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    def _listen(self, interface: str, key: str, credentials: "Credentials | None") -> str:
        from emulator.runtime.host import Host

        # Not a method: one coroutine among them makes an async actor, which `occupy` cannot still.
        async def listen() -> str:
            if self._host:
                await self._host.stop()
            self._host = Host(key, credentials)
            return await self._host.listen(interface)

        return self._wait_for(listen())


class HostActor(_Serving):
    """A local host actor. It listens on loopback, for a coordinator that knows the key."""

    def __init__(self, key: str) -> None:
        from emulator.runtime.transport import LOOPBACK

        super().__init__()
        self._address = self._listen(LOOPBACK, key, None)

    def address(self) -> str:
        return self._address

    def occupy(self) -> None:
        """Block for ever, since Ray wakes an idle worker 100 times a second."""
        threading.Event().wait()


class ClusterActor(_Serving):
    """A cluster's host actor. It makes its own key for each run, as Ray does not encrypt."""

    def __init__(self, interface: str) -> None:
        super().__init__()
        self._interface = interface
        self._key = b""

    def offer_key(self) -> tuple[str, str]:
        """Make a new key pair. Returns this machine's release and the public key."""
        from emulator.runtime.authority import new_key
        from emulator.runtime.release import release

        self._key, public = new_key()
        return release(), public.decode()

    def nap(self, seconds: float) -> None:
        time.sleep(seconds)

    def listen(self, authority: str, certificate: str) -> str:
        from emulator.runtime.credentials import Credentials

        credentials = Credentials(authority.encode(), certificate.encode(), self._key)
        return self._listen(self._interface, "", credentials)

    def occupy(self) -> None:
        """Block until the run is over, for the same reason as `HostActor.occupy`."""
        assert self._host
        self._wait_for(self._host.has_served.wait())


def call_by_name(function: str, argument: Any) -> Any:
    return pkgutil.resolve_name(function)(argument)
