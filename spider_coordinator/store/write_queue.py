"""The order in which the writer takes its work. Lanes take turns, and work that met a held lock waits aside."""

import math
import random
import time
from asyncio import Future
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from spider_coordinator.store.locks import Lock
from spider_coordinator.store.transaction import Transaction, Work

BeforeCommit = Callable[[Transaction, Any], None]
_TURN_SECONDS = 0.02
_FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS = 0.005, 0.25


@dataclass(eq=False)
class Write:
    """One piece of work, through all its tries."""

    work: Work
    future: Future[Any]
    before_commit: BeforeCommit | None
    locks: frozenset[Lock]
    lane: str | None
    number: int  # in the order of submission
    needs_savepoint: bool
    retry_at: float = 0
    lock_waits: int = 0
    clashes: int = 0
    storage_failures: int = 0
    overruns: int = 0
    transaction: Transaction | None = None
    result: Any = None
    error: BaseException | None = None


class WriteQueue:
    """Only the writer's thread uses it."""

    def __init__(self) -> None:
        self.next_retry_at = math.inf
        self._lanes: OrderedDict[str | None, deque[Write]] = OrderedDict()
        self._turn: tuple[str | None, float] = (None, 0)  # the lane that was served last, and for how long
        self._parked: list[Write] = []
        self._first_parked: dict[Lock, int] = {}  # for each lock, the number of the first parked write that names it

    def add(self, write: Write) -> None:
        self._lanes.setdefault(write.lane, deque()).append(write)

    def put_back(self, writes: Iterable[Write]) -> None:
        for write in sorted(writes, key=lambda each: -each.number):
            self._lanes.setdefault(write.lane, deque()).appendleft(write)

    def peek(self) -> Write | None:
        if self._parked and self.next_retry_at <= time.monotonic():
            self._unpark()
        while self._lanes:
            write = next(iter(self._lanes.values()))[0]
            if not any(self._first_parked.get(lock, math.inf) < write.number for lock in write.locks):
                return write
            self._set_aside(self.pop())  # It must not overtake parked work that names the same lock.
        return None

    def pop(self) -> Write:
        """Take the write that `peek` has shown."""
        name, lane = next(iter(self._lanes.items()))
        if len(lane) == 1:
            del self._lanes[name]
        return lane.popleft()

    def charge(self, lane: str | None, seconds: float) -> None:
        """Count time that a lane has used. When its turn is over, it goes behind the others."""
        used = seconds + (self._turn[1] if self._turn[0] == lane else 0)
        if used >= _TURN_SECONDS and lane in self._lanes:
            self._lanes.move_to_end(lane)
        self._turn = (lane, used if used < _TURN_SECONDS else 0)

    def park(self, write: Write) -> None:
        """Try it again later. The delay is random, so that two coordinators in a deadlock do not meet again."""
        delay = min(_FIRST_DELAY_SECONDS * 2 ** min(write.lock_waits, 10), _LONGEST_DELAY_SECONDS)
        write.lock_waits += 1
        write.retry_at = time.monotonic() + delay * random.uniform(0.5, 1)
        self.next_retry_at = min(self.next_retry_at, write.retry_at)
        self._set_aside(write)

    def take_all(self) -> list[Write]:
        writes = [*self._parked, *(write for lane in self._lanes.values() for write in lane)]
        self._lanes.clear()
        self._parked, self._first_parked, self.next_retry_at = [], {}, math.inf
        return writes

    def _set_aside(self, write: Write) -> None:
        self._parked.append(write)
        for lock in write.locks:
            self._first_parked[lock] = min(self._first_parked.get(lock, write.number), write.number)

    def _unpark(self) -> None:
        now, parked, ready = time.monotonic(), sorted(self._parked, key=lambda each: each.number), []
        self._parked, self._first_parked, self.next_retry_at = [], {}, math.inf
        for write in parked:
            if write.retry_at > now:
                self.next_retry_at = min(self.next_retry_at, write.retry_at)
            if write.retry_at > now or not write.locks.isdisjoint(self._first_parked):
                self._set_aside(write)
            else:
                ready.append(write)
        self.put_back(ready)
