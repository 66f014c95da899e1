"""What the columns of traces and movement files may be called."""

LARGEST_NUMBER = 1e11
"""Larger than any place in metres or Unix time in seconds, but not than one in milliseconds."""


def _times(*headings: str) -> tuple[str, ...]:
    return tuple(heading + suffix for heading in headings for suffix in ("", "s", "time", "times"))


def _nodes(*marks: str) -> tuple[str, ...]:
    return tuple(kind + mark for kind in ("", "node", "id", "user", "host") for mark in marks)


TIME = (*_times("time", "t"), "timestamp", "contacttime")
START = _times("start", "begin", "onset", "tstart")
END = _times("end", "stop", "terminus", "tend")
LENGTH = _times("duration")
FIRST = ("first", "source", "src", "from", "observer", *_nodes("i", "a", "u"), "node1", "id1")
SECOND = ("second", "target", "dst", "to", "seen", *_nodes("j", "b", "v"), "node2", "id2")
FIRST_GROUP = ("first_group", "ci", "si", "group1")
SECOND_GROUP = ("second_group", "cj", "sj", "group2")
