"""Functions that compute, read and write numbers."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from ..arithmetic import ANY_NUMBERS, MAX_DIGITS, bounded, too_large
from ..decimals import MAX_PLACES, MAX_WHOLE_DIGITS, Exact, calculate, exact, too_long, total
from ..errors import Fault, kind, quote
from ..format_specs import rounded
from ..frame import Frame, Value
from ..numerals import PLAIN
from .signatures import define

_HUGE_EXPONENT = re.compile(r"[-+]?+[0-9.]++[eE][-+]?+[0-9]{5,}+")
_WHOLE = re.compile(r"[-+]?+[0-9]++")
_COULD_BE_GROUPED = re.compile(r"[-+]?+[1-9][0-9]{0,2}+\.[0-9]{3}")
# Groups of three, or of two before the last as in India.
_GROUPED = re.compile(r"[-+]?+[1-9][0-9]{0,2}+(?:(?:,[0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})")
_LONGEST = 500


def decimal_(frame: Frame, value: Value, decimal: str | None = None, thousands: str | None = None) -> Exact:
    if not isinstance(value, str):
        if isinstance(value, ANY_NUMBERS) and not isinstance(value, bool):
            return exact(frame.budget, value)
        remedy = "Give null a stand-in, as in decimal(amount or 0)." if value is None else "Give it one amount."
        raise Fault(f"decimal() needs text or a number, not {kind(value)}. {remedy}")
    if len(value) > 2 * (MAX_WHOLE_DIGITS + MAX_PLACES):
        raise too_long()
    frame.budget.spend(len(value) // 4)
    spelt, has_marks = value.strip(), decimal is not None or thousands is not None
    if has_marks:
        frame.budget.spend(25)
        spelt = _without_separators(spelt, decimal, thousands)
    if PLAIN.fullmatch(spelt):
        return Exact(frame.budget, Decimal(spelt))
    if _HUGE_EXPONENT.fullmatch(spelt):
        raise too_long()
    if "," in spelt and not has_marks:
        raise Fault(
            f"the comma in {quote(value)} could stand for decimals or thousands. "
            'Say which, as in decimal(text, decimal=",") or decimal(text, thousands=",").'
        )
    raise Fault(
        f"{quote(value)} is not a number like 1234.50. "
        "Check 'decimal' and 'thousands', and remove any unit or currency."
    )


def abs_(frame: Frame, number: float | Exact) -> float | Exact:
    if isinstance(number, Exact):
        return calculate(frame.budget, "*", number, -1) if number < 0 else number
    return bounded(frame.budget, abs(number))


def round_(frame: Frame, number: float | Exact, digits: int = 0) -> float | Exact:
    result = rounded(frame.budget, number, digits)
    if isinstance(number, Exact):
        return Exact(frame.budget, result)
    return bounded(frame.budget, int(result) if digits <= 0 or isinstance(number, int) else float(result))


def floor(frame: Frame, number: float | Exact) -> int:
    return bounded(frame.budget, math.floor(number.fraction if isinstance(number, Exact) else number))


def ceil(frame: Frame, number: float | Exact) -> int:
    return bounded(frame.budget, math.ceil(number.fraction if isinstance(number, Exact) else number))


def int_(frame: Frame, value: float | Exact | str) -> int:
    if isinstance(value, str):
        text = _trimmed(frame, value)
        if not _WHOLE.fullmatch(text):
            raise Fault(f"{quote(value)} is not a whole number. Read it with parse_number(text, decimal, thousands).")
        return bounded(frame.budget, int(text))
    return bounded(frame.budget, int(value.fraction if isinstance(value, Exact) else value))


def float_(frame: Frame, value: float | str) -> float:
    if isinstance(value, str):
        text = _trimmed(frame, value)
        if not PLAIN.fullmatch(text):
            raise Fault(f"{quote(value)} is not a plain number. Read it with parse_number(text, decimal, thousands).")
        return bounded(frame.budget, float(text))
    return float(bounded(frame.budget, value))


def _trimmed(frame: Frame, text: str) -> str:
    if len(text) > _LONGEST:
        raise Fault(f"{quote(text)} is too long to be a number. Cut the number out of it first.")
    frame.budget.spend(6 + len(text) // 2)
    return text.strip()


def _total(frame: Frame, name: str, numbers: Sequence[Value], is_exact: bool = False) -> float | Exact:
    frame.budget.spend(3 * len(numbers))
    is_whole = True
    for number in numbers:
        if isinstance(number, float):
            is_whole = False
        elif isinstance(number, int):
            bounded(frame.budget, number)
        elif isinstance(number, Exact):
            is_exact = True
        else:
            remedy = "Lists are joined with flatten()." if isinstance(number, list) else "Convert it or leave it out."
            if isinstance(number, str):
                remedy = f"Convert it with decimal(), as in {name}(decimal(each) for each in amounts)."
            raise Fault(f"{name}() needs numbers, but the list holds {kind(number)}. {remedy}")
    if is_exact:
        return total(frame.budget, numbers)
    try:
        # Python's own sum of fractions differs between its versions.
        return bounded(frame.budget, sum(numbers) if is_whole else math.fsum(numbers))
    except OverflowError:
        raise too_large() from None


def sum_(frame: Frame, numbers: Sequence[Value], start: float | Exact = 0) -> float | Exact:
    result = _total(frame, "sum", numbers, isinstance(start, Exact))
    if isinstance(result, Exact) or isinstance(start, Exact):
        return calculate(frame.budget, "+", result, start)
    return bounded(frame.budget, result + bounded(frame.budget, start))


def average(frame: Frame, numbers: Sequence[Value]) -> float | Exact:
    if not numbers:
        raise Fault("an empty list has no average. Check first, as in (average(prices) if prices else 0).")
    result = _total(frame, "average", numbers)
    return calculate(frame.budget, "/", result, len(numbers)) if isinstance(result, Exact) else result / len(numbers)


def _check_separators(decimal: str, thousands: str) -> None:
    marks = decimal + thousands[:2] if len(decimal) == 1 else ""
    if not marks or len(thousands) > 1 or decimal == thousands or any(m.isalnum() or m in "+-" for m in marks):
        raise Fault(
            "'decimal' and 'thousands' must be two different marks. "
            'Write, for example, decimal=",", thousands="." or thousands="" for none.'
        )


def format_number(
    frame: Frame, number: float | Exact, decimals: int = 2, decimal: str = ".", thousands: str = ""
) -> str:
    _check_separators(decimal, thousands)
    text = format(rounded(frame.budget, number, decimals), ",f")
    frame.budget.spend(len(text) // 2, 80 + 4 * len(text))
    return text.translate({ord(","): thousands, ord("."): decimal})


def parse_number(frame: Frame, text: str, decimal: str | None = None, thousands: str | None = None) -> float:
    spelt = _trimmed(frame, text)
    if decimal is None and thousands is None:
        if _COULD_BE_GROUPED.fullmatch(spelt) or "," in spelt:
            raise Fault(
                f"the marks in {quote(text)} could stand for decimals or thousands. "
                'Say which, as in parse_number(text, decimal=".", thousands=",").'
            )
    else:
        spelt = _without_separators(spelt, decimal, thousands)
    if not PLAIN.fullmatch(spelt):
        raise Fault(f"{quote(text)} is not a number. Check 'decimal' and 'thousands', and remove any unit or currency.")
    if _WHOLE.fullmatch(spelt) and len(spelt) <= MAX_DIGITS + 1:
        return bounded(frame.budget, int(spelt))
    return bounded(frame.budget, float(spelt))


def _without_separators(text: str, decimal: str | None, thousands: str | None) -> str:
    """Return the plain spelling, or nothing if the marks are not where they belong."""
    decimal = ("," if thousands == "." else ".") if decimal is None else decimal
    _check_separators(decimal, thousands or "")
    if thousands == " ":
        # Spreadsheets group with spaces that do not break, and nobody can see the difference.
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
    before, mark, after = text.partition(decimal)
    if thousands and thousands in before:
        if (thousands != "," and "," in before) or not _GROUPED.fullmatch(before.replace(thousands, ",")):
            return ""
        before = before.replace(thousands, "")
    if "." in before:
        return ""
    return f"{before}.{after}" if mark else before


DEFINITIONS = (
    define(decimal_, 8),
    define(abs_),
    define(round_, 8),
    define(floor),
    define(ceil),
    define(int_),
    define(float_),
    define(sum_, 10),
    define(average, 10),
    define(format_number, 25),
    define(parse_number, 25),
)
