"""Equality, order and membership. Each pays for its worst case and then lets Python compare."""

import ast
import operator
from collections.abc import Callable, Mapping
from types import MappingProxyType

from .arithmetic import NUMBERS, Operator
from .budget import Budget
from .decimals import Exact
from .errors import Fault, amount_advice, kind
from .frame import Value
from .text_order import check_pair
from .to_text import Extent

_EXACT = 2**48  # beyond this, Python compares a whole number with a fractional one the slow way


def _scalar_work(value: Value) -> int:
    if isinstance(value, str):
        return 1 + len(value) // 64
    if isinstance(value, NUMBERS) and not -_EXACT < value < _EXACT:
        return 8 + (value.bit_length() // 512 if isinstance(value, int) else 0)
    return 1


def order_work(budget: Budget, value: Value) -> int:
    """Return the most work that ordering `value` against any other can take."""
    if not isinstance(value, list):
        return _scalar_work(value)
    budget.spend(6 + 3 * len(value))
    if any(isinstance(item, list | dict) for item in value):
        raise Fault("lists that hold lists or objects have no order. Compare a part of them.")
    return 1 + sum(map(_scalar_work, value))


def equal(budget: Budget, left: Value, right: Value) -> bool:
    if isinstance(left, str):
        if len(left) > 64:
            budget.spend(len(left) // 64)
    elif isinstance(left, (list, dict)):
        if not isinstance(right, (list, dict)) or len(left) != len(right):
            return False
        budget.spend(6)
        Extent(budget, left)
    return bool(left == right)


def pay_for_scan(budget: Budget, items: list[Value], item: Value) -> None:
    """Pay for comparing `item` with each of `items`."""
    each = Extent(budget, item).work if isinstance(item, (list, dict)) else _scalar_work(item)
    budget.spend(3 + each * len(items) // 3)


def contains(budget: Budget, item: Value, container: Value) -> bool:
    if isinstance(container, list):
        pay_for_scan(budget, container, item)
    elif not isinstance(container, (str, dict)):
        raise Fault(f"'in' looks in a list, an object or text, not in {kind(container)}. Check its right side.")
    elif not isinstance(item, str):
        raise Fault(f"only text can be in {kind(container)}, not {kind(item)}. Convert it with str().")
    elif isinstance(container, str):
        budget.spend_on_search(container, item)
    else:
        budget.spend(1 + len(item) // 64)
    return item in container


def unordered(left: Value, right: Value) -> Fault:
    if left is None or right is None:
        remedy = "Check for null first."
    elif isinstance(left, dict) or isinstance(right, dict):
        remedy = 'Compare one of the keys, as in a.total < b.total or sorted(rows, key="total").'
    elif isinstance(left, list) and isinstance(right, list):
        return Fault("these lists have no order. Give them numbers, or text, in the same places.")
    else:
        remedy = "Convert one side with str() or parse_number()."
    return Fault(f"there is no order between {kind(left)} and {kind(right)}. {remedy}{amount_advice(left, right)}")


def _ordering(compare: Callable[[Value, Value], Value]) -> Operator:
    def apply(budget: Budget, left: Value, right: Value) -> Value:
        if not isinstance(left, NUMBERS):
            budget.spend(2 + order_work(budget, left))
            check_pair(budget, left, right)
        try:
            return compare(left, right)
        except TypeError:
            raise unordered(left, right) from None

    return apply


def fingerprint(budget: Budget, value: Value) -> str:
    """Return a text that equal values, and only those, share."""
    # Texts have a salted hash. Numbers do not, so a set of chosen numbers would take quadratic time to fill.
    if isinstance(value, str):
        budget.spend_on_text(len(value) + 12, value.isascii())
        return f"{len(value)}:{value}"
    if isinstance(value, Exact):
        budget.spend(10 * value.work, 80 + 16 * value.work)
        number = value.as_number()
        return str(value.fraction) if number is None else repr(number)
    if isinstance(value, list):
        parts = [fingerprint(budget, item) for item in value]
    elif isinstance(value, dict):
        parts = sorted(fingerprint(budget, [key, item]) for key, item in value.items())
    else:
        is_plain = not value or 1e-9 < abs(value) < 1e18
        budget.spend(*((8, 80) if is_plain else (30 + Extent(budget, value).work, 400)))
        return repr(value if value is None or value % 1 else int(value))
    budget.spend(8 + len(parts))
    budget.spend_on_text(sum(map(len, parts)) + len(parts) + 3, all(map(str.isascii, parts)))
    return f"{'{' if isinstance(value, dict) else '['}{','.join(parts)}]"


COMPARISONS: Mapping[type[ast.cmpop], Operator] = MappingProxyType(
    {
        ast.Eq: equal,
        ast.NotEq: lambda budget, left, right: not equal(budget, left, right),
        ast.Lt: _ordering(operator.lt),
        ast.LtE: _ordering(operator.le),
        ast.Gt: _ordering(operator.gt),
        ast.GtE: _ordering(operator.ge),
        ast.In: contains,
        ast.NotIn: lambda budget, left, right: not contains(budget, left, right),
        ast.Is: lambda budget, left, right: left is right,
        ast.IsNot: lambda budget, left, right: left is not right,
    }
)
