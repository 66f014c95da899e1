"""Ray actors on demand, from a Ray driver in a child process.

Ray changes the environment, signal handlers and limits of the process that starts it, and allows
one instance there. In a child it leaves the user's process, and any Ray of theirs, alone, and it
starts up while the coordinator draws the network. The child ends all of Ray as soon as its standard
input closes, which holds even if the coordinator is killed.
"""

import json
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, Self, cast

from emulator.errors import RunError
from emulator.runtime.fleet import Hosts


class RayPool:
    """Actors are started as they are needed, and serve one run after another."""

    def __init__(self, address: str | None = None) -> None:
        """Start a Ray on this machine, or with an address, join a cluster."""
        self.address = address
        self.size = 0
        self._key = secrets.token_hex(16)
        self._driver = subprocess.Popen(
            [sys.executable, "-P", "-m", "emulator.runtime.ray_backend.driver", address or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Ctrl-C goes to the coordinator alone, which still needs the hosts for the results.
            start_new_session=True,
        )
        self._requests = cast(IO[str], self._driver.stdin)
        self._answers = cast(IO[str], self._driver.stdout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, count: int) -> None:
        """Have this many actors start, without waiting for them."""
        self._ask("start_actors", count=count, key=self._key)
        self.size = max(self.size, count)

    def hosts(self, count: int) -> Hosts:
        self.prepare(count)
        self._ask("tell_addresses", count=count)
        return Hosts(self._answer(), self._key)

    def map(self, function: str, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Call `module:function` on Ray's workers, one a CPU, with JSON in and out.

        Yields each argument's index and result as it ends. Close the pool if you stop early.
        """
        self._ask("call_each", function=function, arguments=arguments)
        for _ in arguments:
            index, result = self._answer()
            yield index, result

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        self._driver.wait()
        self._answers.close()

    def _ask(self, method: str, **arguments: object) -> None:
        with suppress(BrokenPipeError):  # Its last answer says why it is gone.
            print(json.dumps([method, arguments]), file=self._requests, flush=True)

    def _answer(self) -> Any:
        answer = json.loads(self._answers.readline() or '{"error": "its driver has ended"}')
        if "error" in answer:
            raise RunError(f"Ray failed: {answer['error']}")
        return answer["result"]
