"""The exact numbers that `decimal()` makes. They live within one evaluation, and leave it as text."""

import math
import operator
from collections.abc import Callable, Sequence
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from .budget import Budget
from .errors import Fault, quote, shorten
from .frame import Value
from .numerals import number_in

MAX_WHOLE_DIGITS = 100
MAX_PLACES = 2000  # enough for monthly interest over fifty years
_MAX_BITS = (10 ** (MAX_WHOLE_DIGITS + MAX_PLACES)).bit_length()
# This is wide enough for the product of any two decimals. Any code could change the thread's own context.
_WIDE = Context(prec=5 * MAX_PLACES, traps=[Inexact])


def too_long() -> Fault:
    return Fault(
        f"a decimal has at most {MAX_WHOLE_DIGITS} digits before its point and {MAX_PLACES:,} after it. "
        "Check the amounts, or round() a step on the way."
    )


def _comparison(holds: Callable[[Value, Value], bool]) -> Callable[["Exact", object], Value]:
    """Make a comparison that pays for itself, since Python also calls it for the items of lists."""

    def compare(self: "Exact", other: object) -> Value:
        budget = self.budget
        budget.spend(self.work)
        if isinstance(other, Exact):
            budget.spend(other.work)
            return holds(self.number, other.number)
        if isinstance(other, int | float):
            return holds(self.number, as_spelt(budget, other))
        if isinstance(other, str) and number_in(budget, other) is not None:
            raise Fault(f"a decimal cannot be compared with the text {quote(other)}. Convert that with decimal() too.")
        return NotImplemented

    return compare


class Exact:
    """A decimal number or, after a division that does not end, the fraction that is still to be rounded."""

    __slots__ = ("_text", "budget", "number", "places", "work")
    kind = "a decimal"

    def __init__(self, budget: Budget, number: Decimal | Fraction, places: int = 0) -> None:
        """A fraction gets at least `places` digits after the point once it ends, as 10.00 / 4 gives 2.50."""
        self.budget, self.places = budget, min(max(places, 0), MAX_PLACES)
        self.number = number = number if isinstance(number, Decimal) else _ended(budget, number, self.places)
        self._text: str | None = None
        if isinstance(number, Decimal):
            self._text = text = _plain(number)
            self.places = len(text.partition(".")[2])
            if self.places > MAX_PLACES:
                self._text = text = _plain(number.normalize(_WIDE))
                self.places = len(text.partition(".")[2])
                if self.places > MAX_PLACES:
                    raise too_long()
            # Read again, so that zero has no sign and 1E+3 multiplies as 1000 does.
            self.number, self.work = Decimal(text), 5 + len(text) // 16
            budget.spend(12 + len(text) // 4, 256 + 2 * len(text))
        else:
            bits = number.numerator.bit_length() + number.denominator.bit_length()
            self.work = 20 + bits // 4
            budget.spend(self.work, 256 + bits // 4)

    @property
    def ends(self) -> bool:
        return self._text is not None

    @property
    def text(self) -> str:
        """The number with all its digits, and never with an exponent."""
        if self._text is None:
            raise Fault(
                f"the decimal {float(self.number):.12g}... has no last digit. "
                "Say how to round it, as in round(decimal(total) / 3, 2)."
            )
        return self._text

    @property
    def fraction(self) -> Fraction:
        self.budget.spend(10 * self.work if self.work > 10 and self.ends else 12)
        return Fraction(self.number)

    def as_number(self) -> int | float | None:
        """Return the plain number that is spelt with the same digits, or None if there is none."""
        fraction = self.fraction
        if fraction.denominator == 1:
            return fraction.numerator
        number = float(fraction)
        return number if self == number else None

    def rounded(self, digits: int) -> Decimal:
        """Halves go away from zero."""
        fraction = self.fraction
        self.budget.spend(10 + self.work + abs(digits) // 4)
        top, bottom = abs(fraction.numerator) * 10 ** max(digits, 0), fraction.denominator * 10 ** max(-digits, 0)
        units = (2 * top + bottom) // (2 * bottom)
        return Decimal(-units if fraction.numerator < 0 else units).scaleb(-digits, _WIDE)

    def __bool__(self) -> bool:
        return bool(self.number)

    def __str__(self) -> str:
        return shorten(self.text) if self.ends else f"{float(self.number):.12g}..."

    __eq__ = _comparison(operator.eq)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


def _plain(number: Decimal) -> str:
    if not -3 * MAX_PLACES < number.adjusted() < MAX_WHOLE_DIGITS:
        raise too_long()
    return format(number if number else number.copy_abs(), "f")


def _ended(budget: Budget, fraction: Fraction, places: int) -> Decimal | Fraction:
    """Return the fraction as a decimal number, if its digits end."""
    top, bottom = fraction.numerator, fraction.denominator
    budget.spend(20 + places + (top.bit_length() + bottom.bit_length()) // 4)
    if bottom.bit_length() > _MAX_BITS or abs(top) >= bottom * 10**MAX_WHOLE_DIGITS:
        raise too_long()
    twos = (bottom & -bottom).bit_length() - 1
    fives = round(math.log(bottom >> twos, 5))
    if 5**fives << twos != bottom:
        return fraction
    places = max(places, twos, fives)
    if places > MAX_PLACES:
        raise too_long()
    return Decimal(top * 10**places // bottom).scaleb(-places, _WIDE)


def as_spelt(budget: Budget, number: int | float) -> Decimal:
    """Return the number as people wrote it, so that 0.19 is not the binary fraction nearest to it."""
    if isinstance(number, int):
        budget.spend(3 + number.bit_length() ** 2 // 20_000)
        return Decimal(number)
    budget.spend(10 if not number or 1e-9 < abs(number) < 1e18 else 30)
    return Decimal(repr(number))


def exact(budget: Budget, number: int | float | Exact) -> Exact:
    return number if isinstance(number, Exact) else Exact(budget, as_spelt(budget, number))


def calculate(budget: Budget, symbol: str, left: int | float | Exact, right: int | float | Exact) -> Exact:
    """Apply an operator without rounding. Raises ZeroDivisionError."""
    a, b = exact(budget, left), exact(budget, right)
    if symbol == "**":
        return _power(budget, a, b)
    budget.spend(a.work + b.work if a.ends and b.ends else 20 + 2 * (a.work + b.work))
    if symbol in "+-*" and isinstance(a.number, Decimal) and isinstance(b.number, Decimal):
        compute = _WIDE.add if symbol == "+" else _WIDE.subtract if symbol == "-" else _WIDE.multiply
        return Exact(budget, compute(a.number, b.number))
    x, y = a.fraction, b.fraction
    match symbol:
        case "*":
            return Exact(budget, x * y, a.places + b.places)
        case "/":
            return Exact(budget, x / y, a.places - b.places)
        case "//":
            return Exact(budget, Fraction(x // y))
    return Exact(budget, x + y if symbol == "+" else x - y if symbol == "-" else x % y, max(a.places, b.places))


def _power(budget: Budget, base: Exact, exponent: Exact) -> Exact:
    number, times = base.fraction, exponent.fraction
    if times.denominator != 1:
        raise Fault(f"a decimal has no exact power {exponent}. Use a whole exponent, or convert both with float().")
    bits = max(number.numerator.bit_length(), number.denominator.bit_length()) - 1
    if bits * abs(times.numerator) > _MAX_BITS:
        raise too_long()
    budget.spend(30 + bits * abs(times.numerator) // 8)
    places = base.places * times.numerator
    return Exact(budget, number**times.numerator, places if places <= MAX_PLACES else 0)


def total(budget: Budget, numbers: Sequence[int | float | Exact]) -> Exact:
    ended, rest = Decimal(0), exact(budget, 0)
    for each in numbers:
        number = exact(budget, each)
        if isinstance(number.number, Decimal):
            budget.spend(number.work)
            ended = _WIDE.add(ended, number.number)
        else:
            rest = calculate(budget, "+", rest, number)
    return calculate(budget, "+", rest, Exact(budget, ended))
