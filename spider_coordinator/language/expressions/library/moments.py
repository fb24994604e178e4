"""Dates and times as ISO text, and time zones. Nothing here asks the machine for its zone or locale."""

import re
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from ..errors import Fault, near_miss, quote

OFFSET = r"[Zz]|[-+](?:[01][0-9]|2[0-3])(?::?[0-5][0-9](?::[0-5][0-9])?)?"
# Python's own reader accepts different spellings in each version.
_ISO = re.compile(
    r"([0-9]{4})-([0-9]{2})-([0-9]{2})"
    rf"(?:[Tt ]([0-9]{{2}}):([0-9]{{2}})(?::([0-9]{{2}})(?:[.,]([0-9]{{1,9}}))?)?({OFFSET})?)?"
)


def read(text: str) -> date:
    """Return the date that `text` spells, or the time, which has a zone only if the text has an offset."""
    parts = _ISO.fullmatch(text)
    if parts is None:
        raise Fault(
            f"{quote(text)} is not a date like 2024-01-31 or 2024-01-31T09:30:00Z. "
            'Say how to read it, as in parse_date(text, format="%d/%m/%Y").'
        )
    year, month, day, hour, minute, second, fraction, offset = parts.groups()
    try:
        if hour is None:
            return date(int(year), int(month), int(day))
        clock = int(hour), int(minute), int(second or 0), microseconds(fraction or "")
        return datetime(int(year), int(month), int(day), *clock, tzinfo=read_offset(offset) if offset else None)
    except ValueError:
        raise not_in_calendar(text) from None


def not_in_calendar(text: str) -> Fault:
    return Fault(f"{quote(text)} is not in the calendar. Check its day, month and time.")


def out_of_range() -> Fault:
    return Fault("the date would lie outside the years 1 to 9999. Check the amounts.")


def microseconds(fraction: str) -> int:
    return int(fraction[:6].ljust(6, "0"))


def read_offset(text: str) -> timezone:
    digits = text[1:].replace(":", "").ljust(6, "0")
    seconds = int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])
    return timezone(timedelta(seconds=-seconds if text[0] == "-" else seconds)) if seconds else UTC


def spell(moment: date) -> str:
    text = moment.isoformat()
    return text[:-6] + "Z" if text.endswith("+00:00") else text


def day_of(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def time_of(moment: date) -> datetime:
    """Return the time, which for a date is its midnight, in no zone."""
    return moment if isinstance(moment, datetime) else datetime.combine(moment, datetime.min.time())


def zone_named(name: str) -> ZoneInfo:
    if name not in _zone_names():
        remedy = near_miss(name, sorted(_zone_names()), "Use a name like 'Europe/Paris' or 'UTC'.")
        raise Fault(f"there is no time zone {quote(name)}. {remedy}")
    return _load_zone(name)


@cache
def _zone_names() -> frozenset[str]:
    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="utf-8").split())


@cache
def _load_zone(name: str) -> ZoneInfo:
    # ZoneInfo(name) would prefer the machine's rules, which may be older or missing.
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as file:
        return ZoneInfo.from_file(file, key=name)
