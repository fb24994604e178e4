"""Numbers as people write them."""

import math
import re

from spider_module_documents.tables.grid import Cell
from spider_module_documents.tables.readings import Reading

_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₺₽]|EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|SEK|NOK|DKK|PLN|CZK|HUF|kr\.?|zł|Kč"
_MEASURE = (
    r"[mk]?g|t|lbs?|oz|[mck]?m[²³23]?|ft|mi|km/h|m/s|mph|m?[lL]|m?s|sec|min|h|hrs?|hours?|days?|years?|°[CF]?|k?Wh?"
)
UNIT = re.compile(rf"{_CURRENCY}|{_MEASURE}|%|pcs?\.?|pieces?|units?|Stk?\.?")
_WRITTEN = re.compile(
    rf"([-+( ]*)({_CURRENCY})?([-+( ]*)([\d.,](?:[\d.,'’ ]*\d)?)(?:[.,]-)?([eE][-+]?\d+)?"
    rf"([-) ]*)({UNIT.pattern})?([-) ]*)",
    re.ASCII,
)
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d\d?)?", re.ASCII)  # most numbers, which need none of the rest
_SPACED = r"[1-9]\d{0,2}(?:[ '’]\d{3})+"
_WITH_POINT = re.compile(rf"(\d*|{_SPACED}|[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.(\d+))?")
_WITH_COMMA = re.compile(rf"(\d*|{_SPACED}|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,(\d+))?")
# Leading zeros, more digits than a spreadsheet keeps, a telephone number, 12E3, and an IP address.
_IDENTIFIER = re.compile(r"0\d.*|\d{16,}|\+[\d ]{8,}|\d+[eE]\d+|(?:[12]\d\d\.){3}[12]\d\d")
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－（）％−–", "0123456789.,+-()%--")


def read_number(cell: Cell, forced: bool = False) -> Reading | None:
    """Unless `forced`, digits that identify something, such as 007, are no number."""
    if not isinstance(cell, str):
        return Reading(cell, cell) if isinstance(cell, int | float) else None
    if _PLAIN.fullmatch(cell):
        return Reading(simplest(float(cell)), None) if "." in cell else Reading(int(cell), int(cell))
    text = cell if cell.isascii() else cell.translate(_TO_ASCII)
    written = _WRITTEN.fullmatch(text) if len(text) <= 60 else None
    if not written or (_IDENTIFIER.fullmatch(text) and not forced):
        return None
    before, currency, between, digits, exponent, after, unit, last = written.groups("")
    signs = f"{before}{between}{after}{last}".replace(" ", "")
    if signs not in ("", "+", "-", "()") or (currency and unit):
        return None

    def value(spelling: re.Pattern[str]) -> float | None:
        if not (parts := spelling.fullmatch(digits)):
            return None
        whole = "-" * (signs in ("-", "()")) + (parts[1] if parts[1].isdigit() else re.sub(r"\D", "", parts[1]) or "0")
        if not (parts[2] or exponent or unit == "%"):
            return int(whole)
        number = float(f"{whole}.{parts[2] or 0}e{int(exponent[1:] or 0) - 2 * (unit == '%')}")
        return simplest(number) if math.isfinite(number) else None

    with_point, with_comma = value(_WITH_POINT), value(_WITH_COMMA)
    if exponent and with_point is not None and "." in digits:  # a mantissa has no thousands
        with_comma = None
    return None if with_point is None and with_comma is None else Reading(with_point, with_comma, currency or unit)


def is_code(cell: Cell) -> bool:
    """Whether text that is no number suggests that the digits in its column identify things, as A-77 and 007 do."""
    if not isinstance(cell, str):
        return False
    return _IDENTIFIER.fullmatch(cell) is not None or (" " not in cell and any(map(str.isdigit, cell)))


def simplest(number: float) -> float:
    """12 for 12.0, since a spreadsheet does not tell them apart."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
