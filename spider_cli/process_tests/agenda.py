"""A case's clock, which stands still until it is moved, and what the case has yet to do."""

import heapq
import itertools
import math
from collections.abc import Awaitable, Callable
from enum import IntEnum

from spider_coordinator.store.steady_clock import SteadyClock

Act = Callable[[], Awaitable[object]]


class Rank(IntEnum):
    """This orders what is due at one moment."""

    USUAL = 0
    MESSAGE = 1  # A stand-in for a message comes after the nodes that may send that message themselves.
    ABORT = 2


class Agenda(SteadyClock):
    def __init__(self, time: float) -> None:
        super().__init__()
        self.time = time
        self._acts: list[tuple[float, Rank, int, Act]] = []
        self._numbers = itertools.count()

    def now(self) -> float:
        return self.time

    @property
    def next_at(self) -> float:
        return self._acts[0][0] if self._acts else math.inf

    def plan(self, after_seconds: float, act: Act, rank: Rank = Rank.USUAL) -> None:
        if after_seconds < math.inf:
            heapq.heappush(self._acts, (self.time + after_seconds, rank, next(self._numbers), act))

    def pop(self) -> Act:
        return heapq.heappop(self._acts)[-1]
