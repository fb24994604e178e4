"""Threads for work that needs only the processor, and too much of it for a transaction or the event loop."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from pydantic_core import to_json

from spider_coordinator.engine.evaluation import QUICK_WORK
from spider_coordinator.engine.values import Values
from spider_coordinator.model.limits import Limits

T = TypeVar("T")
# The writer gives up Python's lock at each statement. By default it would then wait 5 ms for a thread that computes.
_SWITCH_SECONDS = 0.0002


class Computing:
    """Each organization has one piece of work on the threads at a time, so organizations take turns."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._threads = ThreadPoolExecutor(2, "spider-computing")
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._busy, self._usual_switch_seconds = 0, sys.getswitchinterval()

    async def run(self, organization_id: str, work: Callable[[], T]) -> T:
        async with self._turns[organization_id]:
            self._busy += 1
            sys.setswitchinterval(_SWITCH_SECONDS)
            try:
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
            finally:
                self._busy -= 1
                if not self._busy:
                    sys.setswitchinterval(self._usual_switch_seconds)

    def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def values(self, organization_id: str, plain: dict[str, Any]) -> Values:
        """Check and encode what a request has brought, on a thread if it is large."""
        encode = partial(Values.of, plain, self._limits)
        try:
            is_small = len(to_json(plain)) <= QUICK_WORK
        except ValueError:  # The check says what is wrong with it.
            is_small = False
        return encode() if is_small else await self.run(organization_id, encode)
