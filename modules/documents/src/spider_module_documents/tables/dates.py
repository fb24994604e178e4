"""Dates as people write them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from types import MappingProxyType

from openpyxl.utils.datetime import from_excel

from spider_module_documents.tables.grid import Cell, is_placeholder
from spider_module_documents.tables.readings import Reading

_MONTH_NAMES = (  # English, German, Dutch, French and Spanish
    "january januar jänner januari janvier enero",
    "february februar februari février febrero",
    "march märz mrz maart mrt mars marzo",
    "april avril abril",
    "may mai mei mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august augustus août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTHS = MappingProxyType(
    {
        name[:length]: number
        for number, names in enumerate(_MONTH_NAMES, 1)
        for name in names.split()
        for length in (3, 4, len(name))
        if name[:length] != "jui"
    }
)
_CLOCK = re.compile(r"(?:T|,? )(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_WEEKDAY = r"(?:[^\W\d]{2,10}\.?, )?"
_NAMED = (
    re.compile(rf"{_WEEKDAY}{_DAY}(?: de |[-/ ])?{_MONTH}(?: de |, |[-/ ])(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}})"),
)
_DATE_HEADING = re.compile(
    r"(date|datum|fecha)( (of|de|van) .*)?|.*((?<!\bto) date|datum)|deadline|birthday"
    r"|(created|updated|modified|ordered|shipped|delivered|received)( at| on)"
)


def read_date(cell: Cell, forced: bool = False) -> Reading | None:
    """If `forced`, a spreadsheet's serial number and 20240131 are dates too."""
    if isinstance(cell, datetime):
        return Reading(cell, cell)
    if forced and (moment := _from_digits(str(cell))):
        return Reading(moment, moment)
    if not isinstance(cell, str) or not 6 <= len(cell) <= 60:
        return None
    clock = _CLOCK.search(cell) if ":" in cell else None
    first, second = (_moment(each, clock) for each in _days(cell[: clock.start()] if clock else cell))
    return Reading(first, second) if first or second else None


def holds_serial_dates(name: str, cells: Iterable[Cell]) -> bool:
    """Whether it is a column of dates that has lost its format. 10000 is in 1927, and 73050 ends 2099."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    if not _DATE_HEADING.fullmatch(words):
        return False
    others = (cell for cell in cells if not (read_date(cell) or is_placeholder(cell)))
    serials = [re.fullmatch(r"(\d{5})([.,]\d+)?", str(cell)) for cell in others]
    return bool(serials) and all(each and 10000 <= int(each[1]) <= 73050 for each in serials)


_Day = tuple[str, str | int, str] | None


def _days(text: str) -> tuple[_Day, _Day]:
    """Year, month and day, if the day comes first and if the month does."""
    if found := _YEAR_FIRST.fullmatch(text):
        return (found[1], found[3], found[4]), (found[1], found[3], found[4])
    if found := _YEAR_LAST.fullmatch(text):
        one, mark, other, year = found.groups()
        if len(year) == 2 and mark != "/" and len(one + other) < 4:  # a version, such as 1.2.10
            return None, None
        return (year, other, one), None if mark == "." and int(other) <= 12 else (year, one, other)
    for spelling in _NAMED:
        if (found := spelling.fullmatch(text)) and (month := _MONTHS.get(found["month"].lower())):
            return (found["year"], month, found["day"]), (found["year"], month, found["day"])
    return None, None


def _moment(day: _Day, clock: re.Match[str] | None) -> datetime | None:
    if day is None:
        return None
    year = int(day[0]) if len(day[0]) == 4 else (int(day[0]) - 50) % 100 + 1950
    if not (1000 <= year <= 2999 or year == 9999):
        return None
    try:
        return datetime.combine(date(year, int(day[1]), int(day[2])), _time(clock) if clock else time())
    except ValueError:
        return None


def _time(clock: re.Match[str]) -> time:
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
    return time.fromisoformat(f"{hour:02}{clock[2]}{(clock[4] or '').upper().replace('UTC', 'Z')}")


def _from_digits(text: str) -> datetime | None:
    if re.fullmatch(r"\d{8}", text):
        return _moment((text[:4], text[4:6], text[6:]), None)
    moment = from_excel(float(text.replace(",", "."))) if re.fullmatch(r"\d{3,5}([.,]\d+)?", text) else None
    if not isinstance(moment, datetime):
        return None
    return (moment + timedelta(seconds=0.5)).replace(microsecond=0)
