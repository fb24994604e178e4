"""Functions that build and reshape lists."""

from collections.abc import Iterable, Sequence

from ..access import no_key
from ..budget import ENTRY_BYTES, ITEM_BYTES, LIST_BYTES, REFERENCE_BYTES
from ..comparisons import fingerprint, pay_for_scan
from ..decimals import Exact
from ..errors import Fault, kind
from ..frame import Frame, Value
from ..to_text import write
from .signatures import define


def len_(frame: Frame, value: list[Value] | str | dict[str, Value]) -> int:
    return len(value)


def bool_(frame: Frame, value: Value) -> bool:
    return bool(value)


def any_(frame: Frame, items: Iterable[Value]) -> bool:
    if isinstance(items, list):
        frame.budget.spend(len(items) // 8)
    return any(items)


def all_(frame: Frame, items: Iterable[Value]) -> bool:
    if isinstance(items, list):
        frame.budget.spend(len(items) // 8)
    return all(items)


def list_(frame: Frame, items: Sequence[Value]) -> Value:
    return items


def reversed_(frame: Frame, items: Sequence[Value]) -> Value:
    frame.budget.spend_on_list(len(items))
    return items[::-1]


def range_(frame: Frame, start: int, stop: int | None = None, step: int = 1) -> list[int]:
    if stop is None:
        start, stop = 0, start
    if step == 0:
        raise Fault("the step of range() cannot be 0. Leave it out to count by 1.")
    if max(abs(start), abs(stop), abs(step)) > 10**18:
        raise Fault("range() counts only with numbers of up to 18 digits. Count from 0 and add the rest.")
    numbers = range(start, stop, step)
    frame.budget.spend(len(numbers) // 2, LIST_BYTES + len(numbers) * ITEM_BYTES)
    return list(numbers)


def enumerate_(frame: Frame, items: Sequence[Value], start: int = 0) -> Value:
    if abs(start) > 10**18:
        raise Fault("enumerate() counts only with numbers of up to 18 digits. Count from 0 and add the rest.")
    frame.budget.spend_on_list(len(items), LIST_BYTES + ITEM_BYTES)
    return [[place, item] for place, item in enumerate(items, start)]


def zip_(frame: Frame, items: Sequence[Value], *others: Sequence[Value]) -> Value:
    lists = (items, *others)
    frame.budget.spend_on_list(min(map(len, lists)), LIST_BYTES + REFERENCE_BYTES * (1 + len(lists)))
    return list(map(list, zip(*lists, strict=False)))


def column(frame: Frame, items: Sequence[Value], key: str) -> list[Value]:
    """Return what each item has under `key`."""
    frame.budget.spend(len(items) * (1 + len(key) // 64), LIST_BYTES + len(items) * REFERENCE_BYTES)
    try:
        return [item[key] for item in items]
    except (KeyError, TypeError):
        raise no_key(next(each for each in items if not isinstance(each, dict) or key not in each), key) from None


def unique(frame: Frame, items: Sequence[Value], key: str | None = None) -> Value:
    budget = frame.budget
    budget.spend(4 * len(items), LIST_BYTES + len(items) * ENTRY_BYTES)
    first: dict[str, Value] = {}
    for item, mark in zip(items, items if key is None else column(frame, items, key), strict=True):
        first.setdefault(fingerprint(budget, mark), item)
    return list(first.values())


def flatten(frame: Frame, items: list[Value]) -> Value:
    frame.budget.spend(2 * len(items))
    frame.budget.spend_on_list(sum(len(item) if isinstance(item, list) else 1 for item in items))
    result: list[Value] = []
    for item in items:
        if isinstance(item, list):
            result += item
        else:
            result.append(item)
    return result


def chunks(frame: Frame, items: list[Value], size: int) -> Value:
    if size < 1:
        raise Fault("the size of chunks() must be at least 1. Say how many items go in each.")
    frame.budget.spend_on_list(len(items))
    frame.budget.spend_on_list(len(items) // size + 1, LIST_BYTES)
    return [items[start : start + size] for start in range(0, len(items), size)]


def group_by(frame: Frame, items: list[Value], key: str) -> Value:
    budget = frame.budget
    budget.spend_on_object(0)
    groups: dict[str, list[Value]] = {}
    first_spellings: dict[str, str] = {}
    for item, mark in zip(items, column(frame, items, key), strict=True):
        if isinstance(mark, (list, dict)):
            raise Fault(
                f"group_by() cannot name a group after {kind(mark)}. Group by a key that holds text or numbers."
            )
        name = write(budget, mark)
        if isinstance(mark, Exact):
            name = first_spellings.setdefault(fingerprint(budget, mark), name)
        budget.spend(4 + len(name) // 64, REFERENCE_BYTES)
        if name not in groups:
            budget.spend(4, ENTRY_BYTES + LIST_BYTES + ITEM_BYTES)
            groups[name] = []
        groups[name].append(item)
    return groups


def count(frame: Frame, value: str | list[Value], part: Value) -> int:
    if isinstance(value, list):
        pay_for_scan(frame.budget, value, part)
    elif isinstance(part, str):
        frame.budget.spend_on_search(value, part)
    else:
        raise Fault(f"only text can be in text, not {kind(part)}. Convert it with str().")
    return value.count(part)


def index(frame: Frame, items: list[Value], item: Value) -> int:
    pay_for_scan(frame.budget, items, item)
    if item not in items:
        raise Fault("the list does not hold the item that index() looks for. Check first with 'in'.")
    pay_for_scan(frame.budget, items, item)
    return items.index(item)


DEFINITIONS = (
    define(len_, 2),
    define(bool_, 2),
    define(any_),
    define(all_),
    define(list_, 2),
    define(reversed_),
    define(range_, 10),
    define(enumerate_, 8),
    define(zip_, 14),
    define(unique, 10),
    define(flatten, 10),
    define(chunks, 10),
    define(group_by, 14),
    define(count, is_method=True),
    define(index, is_method=True),
)
