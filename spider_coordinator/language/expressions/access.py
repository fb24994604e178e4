"""Reaching into values: keys, positions, slices, and going through their items."""

from .budget import REFERENCE_BYTES, TEXT_BYTES, Budget
from .decimals import Exact
from .errors import Fault, counted, kind, near_miss, quote
from .frame import Value


def no_key(container: Value, key: str) -> Fault:
    if isinstance(container, dict):
        remedy = near_miss(key, container, "If it is optional, use get(object, key, default).")
        return Fault(f"the object has no key {quote(key)}. {remedy}")
    if isinstance(container, list):
        remedy = "Pick an item first, as in rows[0], or go through them with a comprehension."
    elif isinstance(container, str):
        remedy = "A method needs brackets, as in name.lower(), and JSON text needs from_json()."
    elif container is None:
        remedy = "Check for null first, or use get(object, key, default)."
    else:
        remedy = "Only objects have keys."
    return Fault(f"{kind(container)} has no key {quote(key)}. {remedy}")


def whole(value: Value, role: str) -> int:
    """Return `value` as a whole number. JSON does not tell 2.0 from 2, so neither does this."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if isinstance(value, Exact) and (fraction := value.fraction).denominator == 1:
        return fraction.numerator
    if isinstance(value, float | Exact):
        raise Fault(f"{role} must be a whole number, not {value}. Use round(), floor() or ceil().")
    raise Fault(f"{role} must be a whole number, not {kind(value)}. Convert text with int().")


def item_at(budget: Budget, container: Value, index: Value) -> Value:
    if isinstance(index, str):
        if len(index) > 64:
            budget.spend(len(index) // 64)
        if isinstance(container, dict) and index in container:
            return container[index]
        raise no_key(container, index)
    if isinstance(container, dict):
        raise not_a_key(index)
    if not isinstance(container, (list, str)):
        raise Fault(f"{kind(container)} has no items. Only lists, objects and text can be indexed.")
    position = index if type(index) is int else whole(index, "a position")
    if not -len(container) <= position < len(container):
        size = counted(len(container), "item" if isinstance(container, list) else "character")
        shown = f"position {position}" if abs(position) < 10**18 else "such position"
        raise Fault(f"there is no {shown} in {kind(container)} of {size}. Positions start at 0.")
    if isinstance(container, str) and not container.isascii():
        budget.spend(1, TEXT_BYTES)
    return container[position]


def not_a_key(value: Value) -> Fault:
    return Fault(f"the keys of an object are text, not {kind(value)}. Convert the key with str().")


def slice_of(budget: Budget, container: Value, bounds: list[Value]) -> Value:
    if not isinstance(container, (list, str)):
        raise Fault(f"{kind(container)} cannot be sliced. Only lists and text can.")
    part = slice(*[None if bound is None else whole(bound, "a slice's bound") for bound in bounds])
    if part.step == 0:
        raise Fault("a slice's step cannot be 0. Leave it out to take every item.")
    length = len(range(*part.indices(len(container))))
    if isinstance(container, str):
        budget.spend_on_text(length, container.isascii())
    else:
        budget.spend_on_list(length)
    return container[part]


def elements(budget: Budget, value: Value) -> list[Value]:
    """Return the items of a list, the keys of an object or the characters of a text. Do not change the result."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        budget.spend_on_list(len(value))
    elif isinstance(value, str):
        budget.spend_on_list(len(value), REFERENCE_BYTES + (0 if value.isascii() else TEXT_BYTES))
    else:
        remedy = "Give it a stand-in, as in (rows or [])." if value is None else "To count up to it, use range()."
        raise Fault(f"{kind(value)} has no items to go through. {remedy}")
    return list(value)
