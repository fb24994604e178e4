"""Durations and moments as people write them. Inside the coordinator both are seconds."""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

from spider_sdk.contracts.suggestions import hint

_UNITS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,20})?) *([a-z]+) *"
LONGEST_SECONDS = 100 * 365 * 86400
_LAST_MOMENT = datetime(9000, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> float:
    written = text.strip().lower()
    parts = re.findall(_PART, written) if re.fullmatch(f"(?:{_PART}){{1,6}}", written) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"'{text[:60]}' is not a duration. Write a number and a unit: 500ms, 30s, 10m, 1h30m or 2d.")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if seconds > LONGEST_SECONDS:
        raise ValueError(f"'{text}' is longer than 100 years.")
    return seconds


def parse_moment(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError(f"'{text[:60]}' is not a time. Write it as 2030-01-31T09:00:00+01:00.") from None
    if moment.tzinfo is None:
        raise ValueError(f"'{text}' could be in any time zone. Write it with Z or an offset: 2030-01-31T09:00+01:00.")
    if not 1970 <= moment.year < _LAST_MOMENT.year:
        raise ValueError(f"'{text}' is not between the years 1970 and {_LAST_MOMENT.year}.")
    return moment.timestamp()


def parse_due(text: str, now: float) -> float:
    """Read a time, or a duration that counts from now."""
    if re.match(r" *[0-9]{4}-", text):
        return parse_moment(text)
    try:
        return now + parse_duration(text)
    except ValueError as error:
        raise ValueError(f"{error} Or write a time: 2030-01-31T09:00:00+01:00.") from None


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else as_datetime(seconds)


def shown_moment(seconds: float) -> str:
    return as_datetime(seconds).isoformat(timespec="seconds").replace("+00:00", "Z")


def shown_duration(seconds: float) -> str:
    """Write a duration, rounded to its two largest units, such as `1d 2h`."""
    units = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
    large, small = next((pair for pair in pairwise(units) if seconds >= pair[0][1] - pair[1][1] / 2), units[-2:])
    counts = divmod(round(seconds / small[1]), large[1] // small[1])
    return " ".join(f"{count}{unit}" for count, (unit, _) in zip(counts, (large, small), strict=True) if count) or "0s"


def exact_duration(seconds: float) -> str:
    """Write a duration that someone has given, such as `1h 30m 10s`. Rounding it would misquote them."""
    rest, parts = round(seconds * 1000), []
    for unit in ("d", "h", "m", "s", "ms"):
        count, rest = divmod(rest, round(_UNITS[unit] * 1000))
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or f"{seconds * 1000:g}ms"


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        advice = hint(name, available_timezones()) or " Write one such as Europe/Amsterdam."
        raise ValueError(f"there is no time zone {name!a}.{advice}") from None
    return name


def past_gap(local: datetime) -> datetime:
    """Move a time that the clocks skip to right after the jump."""
    while local.astimezone(UTC).astimezone(local.tzinfo).time() != local.time():
        local = local.replace(second=0) + timedelta(minutes=1)
    return local
