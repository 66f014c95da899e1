"""Finding the moment at which something that keeps falling is small enough."""

from collections.abc import Callable

_NEVER = 2**62


def first_round(done: Callable[[int], bool]) -> int:
    """The least whole number at which `done` holds, given that it holds from there on."""
    before, after = -1, 0
    while after < _NEVER and not done(after):
        before, after = after, 2 * after + 1
    while after - before > 1:
        middle = (before + after) // 2
        before, after = (before, middle) if done(middle) else (middle, after)
    return after
