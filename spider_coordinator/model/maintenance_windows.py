"""Weekly maintenance windows."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from spider_coordinator.model.requests import Request
from spider_coordinator.model.times import known_zone, past_gap
from spider_sdk.contracts.model import otherwise

Day = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
Clock = Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$"), otherwise("write a time from 00:00 to 23:59")]


class Window(Request):
    """From `start` on `day` until `end`, which is on the next day unless it is later than `start`."""

    day: Day
    start: Clock
    end: Clock
    zone: Annotated[str, Field(max_length=64), AfterValidator(known_zone)]

    def current_or_next(self, now: float) -> tuple[float, float]:
        """Return the start and the end.

        If the clocks go back, it starts at the first of equal times and ends at the last.
        """
        zone = ZoneInfo(self.zone)
        today = datetime.fromtimestamp(now, zone).date()
        day = today - timedelta(days=(today.weekday() - get_args(Day).index(self.day)) % 7)
        while True:
            start = _instant(day, self.start, zone, fold=0)
            end = _instant(day + timedelta(days=self.end <= self.start), self.end, zone, fold=1)
            if start < end > now:
                return start, end
            day += timedelta(weeks=1)


def _instant(day: date, clock: str, zone: ZoneInfo, fold: int) -> float:
    return past_gap(datetime.combine(day, time.fromisoformat(clock), zone)).replace(fold=fold).timestamp()


def next_window(windows: Iterable[Window], now: float) -> tuple[float, float]:
    """Return the start and end of the window that is open, or opens first."""
    return min((window.current_or_next(now) for window in windows), default=(math.inf, math.inf))
