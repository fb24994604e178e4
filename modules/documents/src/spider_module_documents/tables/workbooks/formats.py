"""The number formats that change what a cell means: codes with leading zeros, booleans, times and dates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from spider_module_documents.tables.columns import read_boolean
from spider_module_documents.tables.grid import Boolean, Cell

_ZERO_PADDED = re.compile(r"0[0 -]*0")
_TRUE_OR_FALSE = re.compile(r'"(\w+)";"\1";"\w+"')  # how LibreOffice saves a boolean
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|;.*')
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+\.?\d*)S)?")
_LONGEST_DAYS = 366  # a larger number in a format such as hh:mm is a date with a time


@dataclass(frozen=True)
class NumberFormat:
    kind: Literal["code", "boolean", "time", "date"]
    pattern: str
    epoch: datetime

    def shown(self, number: float) -> Cell:
        """The cell, or None where calamine's value is right."""
        if self.kind == "code":
            return self._padded(int(number)) if number >= 0 and number.is_integer() else None
        if self.kind == "boolean":
            return Boolean(number != 0)
        if self.kind == "time" and ("[" in self.pattern or abs(number) <= _LONGEST_DAYS):
            return clock(number * 86400, "s" in self.pattern)
        # calamine gives only the time of a day before the epoch.
        moment = from_excel(number, self.epoch) if -693_000 < number < 0 else None
        return moment if isinstance(moment, datetime) else None

    def _padded(self, number: int) -> str:
        digits = str(number).zfill(self.pattern.count("0"))
        extra = len(digits) - self.pattern.count("0")
        return digits[:extra] + self.pattern.replace("0", "{}").format(*digits[extra:])


def formats_of(styles: Iterable[int], custom: Mapping[int, str], is_1904: bool) -> dict[int, NumberFormat]:
    """By the style's position, from the id of each style's format and the formats that the workbook defines."""

    @cache
    def by_id(key: int) -> NumberFormat | None:
        return _parse(custom.get(key) or BUILTIN_FORMATS.get(key, ""), MAC_EPOCH if is_1904 else WINDOWS_EPOCH)

    return {style: found for style, key in enumerate(styles) if (found := by_id(key))}


def clock(seconds: float, with_seconds: bool = False) -> str:
    """A time of day or a duration, such as 09:05 or -36:00:30."""
    minutes, rest = divmod(round(abs(seconds)), 60)
    text = f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{rest:02}" if rest or with_seconds else text


def duration(text: str, with_seconds: bool = False) -> str | None:
    """As `clock`, from ISO 8601's spelling, such as PT36H00M30S."""
    if not (found := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, found.groups("0")[1:])
    seconds += ((days * 24 + hours) * 60 + minutes) * 60
    return clock(-seconds if found[1] else seconds, with_seconds)


def _parse(code: str, epoch: datetime) -> NumberFormat | None:
    code = code[:255]  # as long as a spreadsheet allows
    if _ZERO_PADDED.fullmatch(pattern := code.replace("\\", "").replace('"', "").removesuffix(";@")):
        return NumberFormat("code", pattern, epoch)
    if (words := _TRUE_OR_FALSE.fullmatch(code)) and read_boolean(words[1]):
        return NumberFormat("boolean", code, epoch)
    pattern = _LITERAL.sub("", code.lower())
    if re.search(r"[dy]|mmm", pattern):
        return NumberFormat("date", pattern, epoch)
    return NumberFormat("time", pattern, epoch) if re.search(r"[hs]|\[m", pattern) else None
