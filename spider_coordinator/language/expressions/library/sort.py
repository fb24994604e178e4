"""Functions that put values in order."""

import operator
from collections.abc import Callable, Sequence
from itertools import chain

from ..arithmetic import ANY_NUMBERS
from ..budget import ENTRY_BYTES, ITEM_BYTES, LIST_BYTES, REFERENCE_BYTES, Budget
from ..comparisons import fingerprint, order_work, unordered
from ..decimals import Exact
from ..errors import Fault, kind
from ..frame import Frame, Value
from ..text_order import misordered, misordered_pair
from .lists import column
from .signatures import define


def _marks(frame: Frame, items: Sequence[Value], key: str | list[Value] | None) -> Sequence[Value]:
    """Return, for each item, the value that it is ordered by."""
    if key is None:
        return items
    if isinstance(key, str):
        return column(frame, items, key)
    frame.budget.spend(8 * len(key))
    if not key or not all(isinstance(name, str) for name in key):
        raise Fault("'key' must be the name of a key or a list of such names. Write, for example, key=\"total\".")
    frame.budget.spend_on_list(len(items), LIST_BYTES + REFERENCE_BYTES * len(key))
    return list(map(list, zip(*[column(frame, items, name) for name in key], strict=True)))


def _pay(frame: Frame, marks: Sequence[Value], passes: int) -> None:
    budget = frame.budget
    budget.spend(3 * len(marks))
    budget.spend(passes * sum(order_work(budget, mark) for mark in marks) // 2)


def _no_order(marks: Sequence[Value]) -> Fault:
    first = marks[0]
    alike = ANY_NUMBERS if isinstance(first, ANY_NUMBERS) else type(first)
    return unordered(first, next((mark for mark in marks if not isinstance(mark, alike)), first))


def _misordered_lists(budget: Budget, lists: Sequence[Value]) -> Sequence[str]:
    """Two lists are ordered by the first items that differ, so only lists that begin alike are looked at together."""
    if not misordered_pair(budget, chain.from_iterable(lists), sum(map(len, lists))):
        return ()
    pending = [(lists, 0)]
    while pending:
        alike, place = pending.pop()
        budget.spend(30 + 4 * len(alike), ENTRY_BYTES * len(alike))
        if pair := misordered_pair(budget, (each[place] for each in alike if len(each) > place), len(alike)):
            return pair
        groups: dict[str, list[Value]] = {}
        for each in alike:
            if len(each) > place + 1:
                groups.setdefault(fingerprint(budget, each[place]), []).append(each)
        pending += [(group, place + 1) for group in groups.values() if len(group) > 1]
    return ()


def _check_texts(budget: Budget, name: str, marks: Sequence[Value], has_key: bool) -> None:
    """Refuse texts that spell numbers in another order, whichever of them the sort would happen to compare."""
    if len(marks) < 2 or not isinstance(marks[0], (str, list)):
        return
    if isinstance(marks[0], str):
        pair = misordered_pair(budget, marks, len(marks))
    else:
        pair = _misordered_lists(budget, [mark for mark in marks if isinstance(mark, list)])
    if pair:
        example = "decimal(each) for each in amounts"
        if has_key:
            example = '[r | {"total": decimal(r.total)} for r in rows], key="total"'
        remedy = f"To order amounts, use decimal(), as in {name}({example}). To order them as text, add as_text=true."
        raise misordered(pair[0], pair[1], remedy)


def _unwrapped(marks: Sequence[Value]) -> Sequence[Value]:
    """Python sorts the numbers inside decimals many times faster than the decimals."""
    if all(isinstance(mark, Exact) and mark.ends and mark.work < 8 for mark in marks):
        return [mark.number for mark in marks]
    return marks


def sorted_(
    frame: Frame,
    items: Sequence[Value],
    key: str | list[Value] | None = None,
    reverse: bool = False,
    *,
    as_text: bool = False,
) -> Value:
    marks = _marks(frame, items, key)
    _pay(frame, marks, len(marks).bit_length())
    if not as_text:
        _check_texts(frame.budget, "sorted", marks, key is not None)
    frame.budget.spend_on_list(len(items), ITEM_BYTES + 2 * REFERENCE_BYTES)
    mark_at = _unwrapped(marks).__getitem__
    try:
        return [items[place] for place in sorted(range(len(items)), key=mark_at, reverse=reverse)]
    except TypeError:
        raise _no_order(marks) from None


def _extreme(choose: Callable[..., int]) -> Callable[..., Value]:
    name = choose.__name__

    def run(
        frame: Frame,
        items: Value,
        *others: Value,
        key: str | list[Value] | None = None,
        default: Value = ...,
        as_text: bool = False,
    ) -> Value:
        if others:
            items = [items, *others]
        elif not isinstance(items, list):
            raise Fault(f"{name}() needs a list or several values, not {kind(items)} alone. Write {name}(a, b).")
        if not items:
            if default is ...:
                raise Fault(f"an empty list has no {name}(). Give it a default, as in {name}(prices, default=0).")
            return default
        marks = _marks(frame, items, key)
        _pay(frame, marks, 2)
        if not as_text:
            _check_texts(frame.budget, name, marks, key is not None)
        try:
            return items[choose(range(len(items)), key=marks.__getitem__)]
        except TypeError:
            raise _no_order(marks) from None

    return run


def compare_text(frame: Frame, left: str | list[Value], right: str | list[Value]) -> int:
    frame.budget.spend(2 * order_work(frame.budget, left))
    try:
        return 0 if left == right else -1 if operator.lt(left, right) else 1
    except TypeError:
        raise unordered(left, right) from None


DEFINITIONS = (
    define(sorted_, 20),
    define(_extreme(min), 16, name="min"),
    define(_extreme(max), 16, name="max"),
    define(compare_text),
)
