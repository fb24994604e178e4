"""Limits how often each webhook and public form is called."""

import math
import time

from spider_coordinator.model.errors import TooMany


class Throttle:
    """A minute's calls may come at once; the room for them then comes back evenly."""

    def __init__(self, calls_per_minute: int) -> None:
        self._seconds_each = 60 / calls_per_minute
        self._paid_until: dict[str, float] = {}

    def admit(self, trigger_id: str) -> None:
        now = time.monotonic()
        paid_until = max(self._paid_until.get(trigger_id, now), now) + self._seconds_each
        if (early := paid_until - now - 60) > 1e-6:
            seconds = math.ceil(early)
            raise TooMany(f"There are too many calls (the limit webhook_calls). Try again in {seconds} s.", seconds)
        self._paid_until[trigger_id] = paid_until
