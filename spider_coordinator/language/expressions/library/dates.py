"""Functions on dates and times, which are ISO text."""

import calendar
import datetime as dt
from collections.abc import Mapping
from types import MappingProxyType

from ..budget import TEXT_BYTES
from ..errors import Fault, quote
from ..frame import Frame, Value
from .date_formats import read_date, write_date
from .moments import day_of, out_of_range, read, spell, time_of, zone_named
from .signatures import define

_SECONDS: Mapping[str, int] = MappingProxyType(
    {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
)
_MONTHS: Mapping[str, int] = MappingProxyType({"months": 1, "years": 12})


def result(frame: Frame, moment: dt.date) -> str:
    frame.budget.spend(0, TEXT_BYTES)
    return spell(moment)


def now(frame: Frame, zone: str = "UTC") -> str:
    return result(frame, frame.now.astimezone(zone_named(zone)).replace(microsecond=0))


def today(frame: Frame, zone: str = "UTC") -> str:
    return result(frame, frame.now.astimezone(zone_named(zone)).date())


def date(frame: Frame, year: int, month: int, day: int) -> str:
    try:
        return result(frame, dt.date(year, month, day))
    except (ValueError, OverflowError):
        raise Fault("that day is not in the calendar. Write date(year, month, day).") from None


def date_only(frame: Frame, date: str) -> str:
    return result(frame, day_of(read(date)))


def parse_date(frame: Frame, text: str, format: str | None = None, century: int | None = None) -> str:
    frame.budget.spend(len(text) // 16 + 8 * len(format or ""), 64 * len(format or ""))
    text = text.strip()
    return result(frame, read(text) if format is None else read_date(text, format, century))


def format_date(frame: Frame, date: str, format: str) -> str:
    frame.budget.spend(len(format) + 12 * format.count("%"), TEXT_BYTES + 64 * len(format))
    return write_date(read(date), format)


def _last_day(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


def _add_months(time: dt.datetime, months: int) -> dt.datetime:
    if not months:
        return time
    year, month = divmod(time.year * 12 + time.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise out_of_range()
    return time.replace(year=year, month=month + 1, day=min(time.day, _last_day(year, month + 1)))


def date_add(
    frame: Frame,
    date: str,
    *,
    years: int = 0,
    months: int = 0,
    weeks: int = 0,
    days: int = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
    zone: str | None = None,
) -> str:
    moment = read(date)
    time = time_of(moment)
    rules = None if zone is None else zone_named(zone)
    try:
        if rules:
            time = time.astimezone(rules) if time.tzinfo else time.replace(tzinfo=rules)
        if years or months or weeks or days:
            time = _add_months(time, 12 * years + months) + dt.timedelta(weeks=weeks, days=days)
        if not isinstance(moment, dt.datetime) and not (hours or minutes or seconds):
            return result(frame, time.date())
        elapsed = dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)
        # Within a zone Python adds on the clock's face, which is right for days and wrong for hours.
        return result(frame, (time.astimezone(dt.UTC) + elapsed).astimezone(rules) if rules else time + elapsed)
    except OverflowError:
        raise out_of_range() from None


def date_diff(frame: Frame, start: str, end: str, unit: str = "days") -> float:
    first, last = time_of(read(start)), time_of(read(end))
    if (first.tzinfo is None) != (last.tzinfo is None):
        raise Fault(
            f"only one of {quote(start)} and {quote(end)} has an offset. "
            "Cut both to days with date_only(), or give the other one with to_zone(time, zone, from_zone)."
        )
    if unit in _SECONDS:
        amount = (last - first) / dt.timedelta(seconds=_SECONDS[unit])
        return int(amount) if amount.is_integer() else amount
    if unit not in _MONTHS:
        raise Fault(f"{quote(unit)} is not a unit. The units are {', '.join([*_SECONDS, *_MONTHS])}.")
    sign = 1
    if last < first:
        first, last, sign = last, first, -1
    try:
        last = last.astimezone(first.tzinfo) if first.tzinfo else last
    except OverflowError:
        raise out_of_range() from None
    months = (last.year - first.year) * 12 + last.month - first.month
    return sign * ((months - (_add_months(first, months) > last)) // _MONTHS[unit])


def weekday(frame: Frame, date: str) -> int:
    return read(date).isoweekday()


def date_parts(frame: Frame, date: str) -> Value:
    frame.budget.spend_on_object(9)
    time = time_of(read(date))
    return {
        "year": time.year,
        "month": time.month,
        "day": time.day,
        "hour": time.hour,
        "minute": time.minute,
        "second": time.second,
        "weekday": time.isoweekday(),
        "week": time.isocalendar().week,
        "quarter": (time.month + 2) // 3,
    }


def start_of_month(frame: Frame, date: str) -> str:
    return result(frame, day_of(read(date)).replace(day=1))


def end_of_month(frame: Frame, date: str) -> str:
    day = day_of(read(date))
    return result(frame, day.replace(day=_last_day(day.year, day.month)))


def to_zone(frame: Frame, time: str, zone: str, from_zone: str | None = None, repeated: str | None = None) -> str:
    moment = time_of(read(time))
    if repeated not in (None, "first", "second"):
        raise Fault('\'repeated\' of to_zone() must be "first" or "second". It picks one of a repeated hour\'s times.')
    if moment.tzinfo is None:
        if from_zone is None:
            raise Fault(f'{quote(time)} has no offset. Say where it was measured, as in from_zone="Europe/Paris".')
        rules = zone_named(from_zone)
        moment = moment.replace(tzinfo=rules, fold=int(repeated == "second"))
        before, after = (moment.replace(fold=fold).utcoffset() or dt.timedelta() for fold in (0, 1))
        if before < after:
            raise Fault(f"the clocks of {from_zone} skipped {quote(time)}. Check the time, or give it an offset.")
        if before > after and repeated is None:
            raise Fault(f'the clocks of {from_zone} showed {quote(time)} twice. Add repeated="first" or "second".')
    try:
        return result(frame, moment.astimezone(zone_named(zone)))
    except OverflowError:
        raise out_of_range() from None


DEFINITIONS = (
    define(now, 35),
    define(today, 20),
    define(date, 14),
    define(date_only, 30),
    define(parse_date, 45),
    define(format_date, 35),
    define(date_add, 80),
    define(date_diff, 80),
    define(weekday, 25),
    define(date_parts, 30),
    define(start_of_month, 35),
    define(end_of_month, 40),
    define(to_zone, 70),
)
