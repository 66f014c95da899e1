"""Keeping Ctrl-C from costing the results of a run that has finished."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def finishing() -> Iterator[list[int]]:
    """Defer the first SIGINT or SIGTERM, by adding it to the list. A second one is raised."""
    held: list[int] = []

    def hold(number: int, _: object) -> None:
        if held:
            raise KeyboardInterrupt
        held.append(number)

    numbers = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    ]
    try:
        for number in numbers:
            signal.signal(number, hold)
        yield held
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
