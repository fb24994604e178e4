"""A clock that the test moves, for a coordinator in the test's process."""

import asyncio
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from spider_coordinator.store import steady_clock


class Clock:
    """It runs as real time does, and is ahead of that by all its moves."""

    def __init__(self):
        self._seconds_ahead = self._moves = 0
        self.loop = asyncio.new_event_loop()
        # A coordinator's background jobs sleep for a second at most, so skipping one wakes them all. Skipping the
        # whole move would also time out every open connection.
        self.loop.time = lambda: time.monotonic() + self._moves

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._seconds_ahead)

    def advance(self, **duration):
        """Takes the keywords of `timedelta`. To the coordinator this time has passed: it sees no jump of the clock."""
        self._seconds_ahead += timedelta(**duration).total_seconds()
        self._moves += 1
        self.loop.call_soon_threadsafe(lambda: None)

    @contextmanager
    def installed(self):
        """Start the coordinator before the first move. PostgreSQL's own clock, and so each lease, is left alone."""
        now, follow = steady_clock.SteadyClock.now, steady_clock.SteadyClock.follow
        moved_time = SimpleNamespace(**vars(time) | {"time": lambda: time.time() + self._seconds_ahead})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(steady_clock.SteadyClock, "now", lambda clock: now(clock) + self._seconds_ahead)
            patch.setattr(
                steady_clock.SteadyClock,
                "follow",
                lambda clock, reading, asked_at: follow(clock, reading + self._seconds_ahead, asked_at),
            )
            for name, module in list(sys.modules.items()):
                is_reader = name.startswith(("spider_coordinator.services.", "spider_coordinator.web."))
                if is_reader and getattr(module, "time", None) is time:  # some views read the machine's clock
                    patch.setattr(module, "time", moved_time)
            yield self
