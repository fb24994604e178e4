"""The operators that compute, and the bounds that every number keeps."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TypeAlias, TypeVar

from .budget import Budget
from .decimals import Exact, calculate
from .errors import Fault, amount_advice, kind
from .frame import Value

MAX_DIGITS = 100
NUMBERS = (int, float)
ANY_NUMBERS = (int, float, Exact)
_WHOLE_LIMIT: int = 10**MAX_DIGITS
_SMALL = 2**60

Operator: TypeAlias = Callable[[Budget, Value, Value], Value]
_Number = TypeVar("_Number", bound=int | float)


def too_large() -> Fault:
    return Fault(f"a number is too large. Whole numbers have at most {MAX_DIGITS} digits, and others end near 1e308.")


def bounded(budget: Budget, number: _Number) -> _Number:
    """Return `number` if it is finite and not too long."""
    if -_SMALL < number < _SMALL:
        return number
    if not (math.isfinite(number) if isinstance(number, float) else abs(number) < _WHOLE_LIMIT):
        raise too_large()
    budget.spend(4, 48)
    return number


def _mismatch(symbol: str, left: Value, right: Value) -> Fault:
    if left is None or right is None:
        remedy = "Give null a stand-in, as in (amount or 0)."
    elif isinstance(left, str) and symbol == "%":
        remedy = "To fill in text, use an f-string."
    elif isinstance(left, str) and isinstance(right, str) and symbol == "-":
        remedy = "Convert text with parse_number(), or subtract dates with date_diff()."
    elif isinstance(left, list | dict) or isinstance(right, list | dict):
        remedy = "Lists are joined with +, and objects with |."
    elif symbol == "|":
        remedy = "It merges objects. For conditions, write 'or'."
    else:
        remedy = "Convert one side with str() or parse_number()."
    return Fault(f"{symbol} does not work on {kind(left)} and {kind(right)}. {remedy}{amount_advice(left, right)}")


def _by_zero() -> Fault:
    return Fault("it divides by zero. Check the divisor first, as in (a / b if b else 0).")


def _numeric(symbol: str, compute: Callable[[Value, Value], Value], otherwise: Operator | None = None) -> Operator:
    def apply(budget: Budget, left: Value, right: Value) -> Value:
        if isinstance(left, NUMBERS) and isinstance(right, NUMBERS):
            if not (-_SMALL < left < _SMALL and -_SMALL < right < _SMALL):
                # A variable may hold a longer number than an expression can make.
                bounded(budget, left)
                bounded(budget, right)
            try:
                return bounded(budget, compute(left, right))
            except ZeroDivisionError:
                raise _by_zero() from None
            except OverflowError:
                raise too_large() from None
        if isinstance(left, ANY_NUMBERS) and isinstance(right, ANY_NUMBERS):
            try:
                return calculate(budget, symbol, left, right)
            except ZeroDivisionError:
                raise _by_zero() from None
        result = otherwise(budget, left, right) if otherwise else None
        if result is None:
            raise _mismatch(symbol, left, right)
        return result

    return apply


def _concatenate(budget: Budget, left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        budget.spend_on_text(len(left) + len(right), left.isascii() and right.isascii())
    elif isinstance(left, list) and isinstance(right, list):
        budget.spend_on_list(len(left) + len(right))
    else:
        return None
    return operator.add(left, right)


def _repeat(budget: Budget, left: Value, right: Value) -> Value:
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    if not isinstance(times, int) or not isinstance(repeated, str | list):
        return None
    times = max(times, 0) if repeated else 0
    if isinstance(repeated, str):
        budget.spend_on_text(len(repeated) * times, repeated.isascii())
    else:
        budget.spend_on_list(len(repeated) * times)
    return repeated * times


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(base, int) and isinstance(exponent, int) and exponent > 0:
        if abs(base) <= 1:
            return base ** (2 - exponent % 2)
        if (base.bit_length() - 1) * exponent > _WHOLE_LIMIT.bit_length():
            raise too_large()
    result = base**exponent
    if isinstance(result, complex):
        raise Fault("a negative number has no fractional power. Take abs() of it first.")
    return result


def _merge(budget: Budget, left: Value, right: Value) -> Value:
    if not (isinstance(left, dict) and isinstance(right, dict)):
        raise _mismatch("|", left, right)
    budget.spend_on_object(len(left) + len(right))
    budget.spend(sum(map(len, left)) // 256 + sum(map(len, right)) // 256)
    return left | right


def signed(budget: Budget, value: Value, sign: int) -> Value:
    if isinstance(value, Exact):
        return calculate(budget, "*", value, sign)
    if not isinstance(value, NUMBERS):
        raise Fault(
            f"a sign needs a number, not {kind(value)}. Convert text with parse_number().{amount_advice(value)}"
        )
    return bounded(budget, sign * value)


# Each operator with its work, beyond what it pays itself.
OPERATORS: Mapping[type[ast.operator], tuple[Operator, int]] = MappingProxyType(
    {
        ast.Add: (_numeric("+", operator.add, _concatenate), 3),
        ast.Sub: (_numeric("-", operator.sub), 3),
        ast.Mult: (_numeric("*", operator.mul, _repeat), 3),
        ast.Div: (_numeric("/", operator.truediv), 3),
        ast.FloorDiv: (_numeric("//", operator.floordiv), 10),
        ast.Mod: (_numeric("%", operator.mod), 10),
        ast.Pow: (_numeric("**", _power), 10),
        ast.BitOr: (_merge, 6),
    }
)
