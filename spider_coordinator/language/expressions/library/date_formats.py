"""Reading and writing dates by `%` codes. The C library's versions vary with the locale and the system."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from types import MappingProxyType

from ..errors import Fault, quote
from .moments import OFFSET, microseconds, not_in_calendar, read_offset, time_of

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SHORT_MONTHS = tuple(name[:3] for name in _MONTHS)
_PIECE = re.compile(r"%-?.?|[^%]+", re.DOTALL)


def _offset(time: datetime) -> str:
    if time.tzinfo is None:
        raise Fault("%z needs a time with an offset. Give it one with to_zone(time, zone, from_zone).")
    return time.replace(microsecond=0).isoformat()[19:].replace(":", "")


_WRITERS: Mapping[str, Callable[[datetime], str]] = MappingProxyType(
    {
        "%Y": lambda time: f"{time.year:04}",
        "%y": lambda time: f"{time.year % 100:02}",
        "%m": lambda time: f"{time.month:02}",
        "%-m": lambda time: str(time.month),
        "%B": lambda time: _MONTHS[time.month - 1],
        "%b": lambda time: _SHORT_MONTHS[time.month - 1],
        "%d": lambda time: f"{time.day:02}",
        "%-d": lambda time: str(time.day),
        "%A": lambda time: _DAYS[time.weekday()],
        "%a": lambda time: _DAYS[time.weekday()][:3],
        "%H": lambda time: f"{time.hour:02}",
        "%-H": lambda time: str(time.hour),
        "%I": lambda time: f"{time.hour % 12 or 12:02}",
        "%-I": lambda time: str(time.hour % 12 or 12),
        "%p": lambda time: "AM" if time.hour < 12 else "PM",
        "%M": lambda time: f"{time.minute:02}",
        "%S": lambda time: f"{time.second:02}",
        "%f": lambda time: f"{time.microsecond:06}",
        "%z": _offset,
        "%j": lambda time: f"{time.timetuple().tm_yday:03}",
        "%V": lambda time: f"{time.isocalendar().week:02}",
        "%G": lambda time: f"{time.isocalendar().year:04}",
        "%%": lambda time: "%",
    }
)
_READERS: Mapping[str, re.Pattern[str]] = MappingProxyType(
    {
        code: re.compile(pattern, re.IGNORECASE | re.ASCII)
        for code, pattern in {
            **dict.fromkeys(("%m", "%d", "%H", "%I", "%M", "%S"), "[0-9]{1,2}"),
            "%Y": "[0-9]{4}",
            "%y": "[0-9]{2}",
            "%B": "|".join(_MONTHS),
            "%b": "|".join(_SHORT_MONTHS),
            "%A": "|".join(_DAYS),
            "%a": "|".join(name[:3] for name in _DAYS),
            "%p": "AM|PM",
            "%f": "[0-9]{1,9}",
            "%z": OFFSET,
            "%%": "%",
        }.items()
    }
)


def _unknown(code: str, known: Mapping[str, object]) -> Fault:
    return Fault(f"{quote(code)} is not a code of this date format. The codes are {' '.join(known)}.")


def write_date(moment: date, format: str) -> str:
    if "%" not in format:
        raise Fault(f'{quote(format)} has no % codes. Write, for example, "%d/%m/%Y".')
    time = time_of(moment)
    pieces = []
    for piece in _PIECE.findall(format):
        if piece[0] == "%" and piece not in _WRITERS:
            raise _unknown(piece, _WRITERS)
        pieces.append(_WRITERS[piece](time) if piece[0] == "%" else piece)
    return "".join(pieces)


def _fields(text: str, format: str) -> dict[str, str]:
    """Return what stands in the place of each code, reading once from left to right."""
    fields = {}
    position = 0
    pieces = _PIECE.findall(format)
    for place, piece in enumerate(pieces):
        if piece[0] != "%":
            if not text.startswith(piece, position):
                break
            position += len(piece)
            continue
        code = piece.replace("-", "")
        if code not in _READERS:
            raise _unknown(piece, _READERS)
        found = _READERS[code].match(text, position)
        # With no mark between two numbers, 2024111 could be in January or in November.
        follows_digit = place > 0 and text[position - 1 : position].isdigit() and pieces[place - 1][0] == "%"
        if found is None or (follows_digit and len(found[0]) == 1 and found[0].isdigit()):
            break
        fields[code], position = found[0], found.end()
    else:
        if position == len(text):
            return fields
    raise Fault(f"{quote(text)} does not fit the format {quote(format)}. Check it at character {position + 1}.")


def read_date(text: str, format: str, century: int | None) -> date:
    fields = _fields(text, format)
    if "%y" in fields:
        if century is None or century % 100 or not 0 <= century < 10_000:
            raise Fault(f"the year in {quote(text)} has two digits. Say which century, as in century=2000.")
        fields["%Y"] = str(century + int(fields["%y"]))
    if name := fields.get("%B") or fields.get("%b"):
        fields["%m"] = str(_SHORT_MONTHS.index(name[:3].title()) + 1)
    if "%Y" not in fields or "%m" not in fields:
        raise Fault(f"the format {quote(format)} needs a year and a month. Add %Y and %m.")
    if ("%I" in fields) != ("%p" in fields):
        raise Fault(f"the format {quote(format)} needs %I and %p together. For a 24-hour clock, use %H alone.")
    if "%I" in fields:
        if not 1 <= int(fields["%I"]) <= 12:
            raise not_in_calendar(text)
        fields["%H"] = str(int(fields["%I"]) % 12 + (12 if fields["%p"].upper() == "PM" else 0))
    try:
        day = date(int(fields["%Y"]), int(fields["%m"]), int(fields.get("%d", 1)))
        if fields.keys().isdisjoint(("%H", "%M", "%S", "%f", "%z")):
            return day
        hour, minute, second = (int(fields.get(code, 0)) for code in ("%H", "%M", "%S"))
        zone = read_offset(fields["%z"]) if "%z" in fields else None
        return datetime(day.year, day.month, day.day, hour, minute, second, microseconds(fields.get("%f", "")), zone)
    except ValueError:
        raise not_in_calendar(text) from None
