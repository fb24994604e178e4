"""Refuses to order texts that spell numbers, where their order as text is not that of the numbers."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise

from .budget import ENTRY_BYTES, REFERENCE_BYTES, Budget
from .errors import Fault, quote
from .frame import Value
from .numerals import number_in


def misordered(first: str, second: str, remedy: str) -> Fault:
    return Fault(f"{quote(first)} and {quote(second)} are texts, and have another order as numbers. {remedy}")


def check_pair(budget: Budget, left: Value, right: Value) -> None:
    """Refuse two texts whose order differs from that of their numbers. In lists, the first items that differ count."""
    if isinstance(left, list) and isinstance(right, list):
        budget.spend(4 + min(len(left), len(right)))
        left, right = next(((a, b) for a, b in zip(left, right, strict=False) if a != b), (None, None))
    if not (isinstance(left, str) and isinstance(right, str)) or left == right:
        return
    if (a := number_in(budget, left)) is None or (b := number_in(budget, right)) is None:
        return
    if a == b or (a < b) != (left < right):
        raise misordered(
            left,
            right,
            "To compare amounts, use decimal(), as in decimal(a) > decimal(b). "
            "To order them as text, write compare_text(a, b) > 0.",
        )


def misordered_pair(budget: Budget, values: Iterable[Value], count: int) -> Sequence[str]:
    """Return two of the `count` values that are such texts, or nothing. Where any two are, two neighbours are."""
    budget.spend(count, count * REFERENCE_BYTES)
    numbers: dict[str, Decimal] = {}
    for text in dict.fromkeys(value for value in values if isinstance(value, str)):
        if (number := number_in(budget, text)) is not None:
            budget.spend(4, ENTRY_BYTES)
            numbers[text] = number
    budget.spend(len(numbers).bit_length() * (len(numbers) + sum(map(len, numbers)) // 64) // 2)
    return next(((a, b) for a, b in pairwise(sorted(numbers)) if numbers[a] >= numbers[b]), ())
