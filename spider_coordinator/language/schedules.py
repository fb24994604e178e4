"""When a cron schedule fires."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from spider_coordinator.model.times import past_gap

_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Schedule:
    cron: str
    zone: str

    @classmethod
    def parse(cls, text: str, zone: str) -> Self:
        cron = _WORDS.get(text.strip().lower(), " ".join(text.split()))
        try:
            if len(cron) > 500 or next(CronSim(cron, datetime.fromisoformat("2000-01-01")), None) is None:
                raise CronSimError("It is too long, or never fires")
        except CronSimError as error:
            raise ValueError(
                f"'{text[:100]}' is not a schedule. {error}. Write the minute, hour, day of the month, month and day "
                'of the week, such as "30 7 * * mon-fri".'
            ) from None
        return cls(cron, zone)

    def after(self, now: float) -> float | None:
        """The first firing that is later than `now`.

        When the clocks change, a fixed time fires once: at its first occurrence, or right after the gap. With a
        minute or hour that starts with `*`, every time that the clocks show fires, and no other.
        """
        zone, first = ZoneInfo(self.zone), math.inf
        is_fixed = not any(field.startswith("*") for field in self.cron.split()[-5:-3])
        local = datetime.fromtimestamp(now, zone)
        # Times that have passed may come again. cronsim gets no zone: it takes every change for a whole hour.
        repeated = timedelta(seconds=local.replace(fold=1).timestamp() - local.timestamp())
        for wall in CronSim(self.cron, local.replace(tzinfo=None, fold=0) - repeated):
            shown = past_gap(wall.replace(tzinfo=zone))
            if shown.time() != wall.time() and not is_fixed:
                continue
            once, again = shown.timestamp(), shown.replace(fold=1).timestamp()
            if once > now:
                return min(first, once)
            if again > now and not is_fixed:
                first = min(first, again)
        return None
