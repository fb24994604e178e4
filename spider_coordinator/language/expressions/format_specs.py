"""Rounding as people do it on paper, and the format specifications of f-strings."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

from .access import whole
from .arithmetic import ANY_NUMBERS, MAX_DIGITS, bounded
from .budget import Budget
from .decimals import Exact
from .errors import Fault, amount_advice, kind, quote
from .frame import Value
from .to_text import write

_SPECIFICATION = re.compile(
    r"(?:.?[<>^])?(?P<sign>[-+ ])?(?P<zero>0)?(?P<width>[1-9][0-9]{0,17})?(?P<comma>,)?"
    r"(?:\.(?P<precision>[0-9]{1,2}))?(?P<type>[sdf%exXb])?",
    re.DOTALL,
)


def rounded(budget: Budget, number: int | float | Exact, digits: int) -> Decimal:
    """Round the number as it is spelt, halves away from zero, so that 2.675 gives 2.68. Zero has no sign."""
    if abs(digits) > MAX_DIGITS:
        raise Fault(f"a number can be rounded to at most {MAX_DIGITS} digits. Ask for fewer.")
    if isinstance(number, Exact):
        return number.rounded(digits)
    budget.spend(25 if not number or 1e-9 < abs(number) < 1e18 else 60)
    spelt = Decimal(repr(bounded(budget, number + 0)))
    # It has a context of its own, since any code could change the thread's.
    result = spelt.quantize(Decimal(f"1e{-digits}"), context=Context(prec=500, rounding=ROUND_HALF_UP))
    return result if result else result.copy_abs()


def _significant(number: Exact, digits: int) -> float:
    """Return the plain number that the format e writes with the decimal's first digits."""
    fraction = number.fraction
    result = Context(prec=digits, rounding=ROUND_HALF_UP).divide(fraction.numerator, fraction.denominator)
    if digits > 15 or result.adjusted() < -300:
        raise Fault("the format e shows at most 15 digits of a decimal, down to 1e-300. Use the format f.")
    return float(result)


def read_specification(specification: str) -> re.Match[str]:
    parts = _SPECIFICATION.fullmatch(specification)
    if parts is None or (parts["type"] or "f") not in _types_for(parts):
        raise Fault(
            f"{quote(specification)} is not a format. Formats look like ,.2f or 05d or >10; dates have format_date()."
        )
    return parts


def _types_for(parts: re.Match[str]) -> str:
    types = "sdf%exXb"
    if parts["precision"]:
        types = "sf%e"
    if parts["comma"]:
        types = "".join(each for each in types if each in "df%e")
    return types.replace("s", "") if parts["sign"] else types


def formatted(budget: Budget, value: Value, specification: str) -> str:
    if not specification:
        return write(budget, value)
    parts = read_specification(specification)
    style, precision = parts["type"], parts["precision"]
    width = int(parts["width"] or 0)
    budget.spend(25 + width // 8)
    if style == "s" or isinstance(value, bool) or not isinstance(value, ANY_NUMBERS):
        if style not in (None, "s") or parts["sign"] or parts["comma"]:
            raise Fault(
                f"the format {quote(specification)} needs a number, not {kind(value)}. "
                f"Convert text with parse_number().{amount_advice(value)}"
            )
        if parts["zero"]:
            # Python would put the zeros after the text.
            raise Fault(f"the format {quote(specification)} needs a number, not {kind(value)}. Pad text with zfill().")
        text = write(budget, value)
        budget.spend_on_text(max(width, len(text)), text.isascii() and specification.isascii())
        return format(text, specification)
    if not isinstance(value, Exact):
        value = bounded(budget, value)
    # Padding a number takes a second copy of it.
    budget.spend_on_text(2 * width, specification.isascii())
    keeps_its_digits = isinstance(value, Exact) and not precision and style in (None, "f", "%")
    if keeps_its_digits or style in ("f", "%"):
        if parts["zero"] and parts.start("zero") > len(parts["sign"] or ""):
            raise Fault(f"the format {quote(specification)} both aligns and pads with 0. Leave one of them out.")
        if keeps_its_digits:
            budget.spend(4 * value.work)
            value, specification = Decimal(value.text), specification if style else f"{specification}f"
        else:
            digits = int(precision or 6)
            value = rounded(budget, value, min(digits + (2 if style == "%" else 0), MAX_DIGITS))
            specification = specification if precision else f"{specification[:-1]}.6{style}"
    elif style in ("d", "x", "X", "b"):
        value = whole(value, f"a value with the format {quote(specification)}")
    elif style is None and precision:
        raise Fault(f"the format {quote(specification)} does not say what its digits are. Add f for decimals.")
    else:
        budget.spend(40 + int(precision or 0))
        if isinstance(value, Exact):
            value = _significant(value, 1 + int(precision or 6))
    text = format(value, specification)
    budget.spend_on_text(max(0, len(text) - width), specification.isascii())
    return text
