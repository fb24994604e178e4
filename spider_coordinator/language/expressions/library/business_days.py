"""Counting in business days: Monday to Friday, less the holidays given. The cost does not grow with the distance."""

import datetime as dt

from ..budget import ITEM_BYTES
from ..errors import Fault, kind
from ..frame import Frame, Value
from .dates import result
from .moments import out_of_range, read
from .signatures import define


def _weekdays_through(ordinal: int) -> int:
    """Return how many weekdays there are from day 1, a Monday, up to and including this day."""
    weeks, days = divmod(ordinal, 7)
    return 5 * weeks + min(days, 5)


def _is_weekday(ordinal: int) -> bool:
    return 1 <= ordinal % 7 <= 5


def _closed(frame: Frame, holidays: list[Value] | None) -> list[int]:
    """Return the holidays that fall on weekdays, in order, each as its number among all weekdays."""
    closed = set()
    for holiday in holidays or ():
        frame.budget.spend(35, ITEM_BYTES)
        if not isinstance(holiday, str):
            raise Fault(f"'holidays' holds {kind(holiday)}. List dates like \"2024-12-25\".")
        if _is_weekday(ordinal := read(holiday).toordinal()):
            closed.add(_weekdays_through(ordinal))
    return sorted(closed)


def is_business_day(frame: Frame, date: str, holidays: list[Value] | None = None) -> bool:
    ordinal, closed = read(date).toordinal(), _closed(frame, holidays)
    return _is_weekday(ordinal) and _weekdays_through(ordinal) not in closed


def add_business_days(frame: Frame, date: str, days: int, holidays: list[Value] | None = None) -> str:
    moment, closed = read(date), _closed(frame, holidays)
    if days == 0:
        return result(frame, moment)
    ordinal = moment.toordinal()
    step = 1 if days > 0 else -1
    start = _weekdays_through(ordinal) if days > 0 else _weekdays_through(ordinal - 1) + 1
    end = start + days
    for holiday in closed[::step]:
        if start * step < holiday * step <= end * step:
            end += step
    weeks, rest = divmod(end - 1, 5)
    try:
        return result(frame, moment + dt.timedelta(days=7 * weeks + rest + 1 - ordinal))
    except OverflowError:
        raise out_of_range() from None


def business_days_between(frame: Frame, start: str, end: str, holidays: list[Value] | None = None) -> int:
    first, last = (_weekdays_through(read(each).toordinal()) for each in (start, end))
    low, high = sorted((first, last))
    count = high - low - sum(low < holiday <= high for holiday in _closed(frame, holidays))
    return count if first <= last else -count


DEFINITIONS = (define(is_business_day, 30), define(add_business_days, 50), define(business_days_between, 60))
