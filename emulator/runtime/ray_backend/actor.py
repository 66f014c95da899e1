"""What runs in Ray's workers."""

import pkgutil
from typing import Any


class HostActor:
    """Ray only places and starts it; all else goes over the host's own gRPC server."""

    def __init__(self, key: str) -> None:
        # Imported here because the driver needs this class, but not NumPy or gRPC.
        from emulator.runtime.host import start_in_thread

        self._address = start_in_thread(key, "127.0.0.1")

    def address(self) -> str:
        return self._address


def call_by_name(function: str, argument: Any) -> Any:
    return pkgutil.resolve_name(function)(argument)
