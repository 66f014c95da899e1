"""Host 0's account of when each host of an event protocol next has something to do."""

import math
from collections.abc import Mapping


class Timekeeper:
    """Finds the next window, and the hosts that take part in it. The others sleep through it."""

    def __init__(self, hosts: int, lookahead: float, period: float) -> None:
        self.busy = list(range(1, hosts))
        """The other hosts that take part in the present window, and will report on it."""
        self._lookahead, self._period = lookahead, period
        self._earliest = [math.inf] * hosts
        self._writers: list[list[int]] = [[] for _ in range(hosts)]
        """Per host: the sender of each frame that it has yet to be told of."""

    def note(self, host: int, earliest: float, firsts: Mapping[int, float]) -> None:
        """Take a host's earliest event, and when its first message to each host is due."""
        for reader, due in (*firsts.items(), (host, earliest)):
            self._earliest[reader] = min(self._earliest[reader], due)
        for reader in firsts if host else ():
            if reader:  # Messages to and from host 0 travel with the reports and notices.
                self._writers[reader].append(host)

    def next_window(self, step: int) -> tuple[float, dict[int, list[int]]]:
        """The start of the next window, and for each host to notify, who has written to it.

        All are told when a step has ended, since they must record it with all that is under way.
        """
        begins, step_ends = min(self._earliest), (step + 1) * self._period
        ends, others = begins + self._lookahead, range(1, len(self._earliest))
        if begins < step_ends:
            ends = min(ends, step_ends)
        self.busy = [host for host in others if self._earliest[host] < ends]
        for host in 0, *self.busy:
            self._earliest[host] = math.inf
        notices = {}
        for host in self.busy if begins < step_ends else others:
            notices[host], self._writers[host] = self._writers[host], []
        return begins, notices
