"""Turns the decimals in a result into JSON values."""

from collections.abc import Callable
from typing import TypeAlias

from .budget import Budget
from .decimals import Exact
from .errors import Fault
from .frame import Value

# Whether the place that these keys and indexes lead to takes a number, and no text.
NeedsNumber: TypeAlias = Callable[[tuple[str | int, ...]], bool]


def without_decimals(
    budget: Budget, value: Value, needs_number: NeedsNumber | None, path: tuple[str | int, ...] = ()
) -> Value:
    """Return a copy in which each decimal is text or, where only a number will do, that number."""
    if isinstance(value, Exact):
        if needs_number is None:
            return value.text
        budget.spend(10 + 15 * len(path))
        return _number(value) if needs_number(path) else value.text
    if isinstance(value, list):
        budget.spend_on_list(len(value))
        result, steps = list(value), range(len(value))
    elif isinstance(value, dict):
        budget.spend_on_object(len(value))
        result, steps = dict(value), value  # type: ignore[assignment]
    else:
        return value
    for step in steps:
        if isinstance(result[step], (Exact, list, dict)):
            budget.spend(3 + len(path) // 8)
            result[step] = without_decimals(budget, result[step], needs_number, (*path, step))
    return result


def _number(value: Exact) -> int | float:
    if (number := value.as_number()) is None:
        raise Fault(
            f"the decimal {value} has more digits than a plain number holds, and only that will do here. "
            "Use round(), or float() for the nearest number."
        )
    return number
