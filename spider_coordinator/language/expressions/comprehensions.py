"""Running the `for` and `if` clauses of a comprehension."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .access import elements, not_a_key
from .budget import ENTRY_BYTES, ITEM_BYTES, LIST_BYTES, OBJECT_BYTES
from .errors import Fault, counted, kind
from .frame import Code, Frame, Value

# The slot of one variable, or the targets that an item is unpacked into.
Target: TypeAlias = "int | tuple[Target, ...]"
Rounds: TypeAlias = Callable[[Frame], Iterator[None]]


@dataclass(frozen=True, slots=True)
class Clause:
    source: Code
    target: Target
    conditions: tuple[Code, ...]


def _assign(slots: dict[int, Value], target: Target, value: Value) -> None:
    if isinstance(target, int):
        slots[target] = value
    elif isinstance(value, list) and len(value) == len(target):
        for inner, item in zip(target, value, strict=True):
            _assign(slots, inner, item)
    else:
        found = f"a list of {counted(len(value), 'item')}" if isinstance(value, list) else kind(value)
        raise Fault(
            f"{found} cannot be unpacked into {counted(len(target), 'name')}. "
            "Go through lists of that length, such as those from items(), zip() or enumerate()."
        )


def rounds_of(clauses: Sequence[Clause], work_each: Sequence[int]) -> Rounds:
    """Return code that yields once for each round that passes the conditions, with the variables set."""
    source, target, conditions = clauses[0].source, clauses[0].target, clauses[0].conditions
    work = work_each[0]
    inner = rounds_of(clauses[1:], work_each[1:]) if len(clauses) > 1 else None

    def rounds(frame: Frame) -> Iterator[None]:
        spend, slots = frame.budget.spend, frame.slots
        for item in elements(frame.budget, source(frame)):
            spend(work)
            if isinstance(target, int):
                slots[target] = item
            else:
                _assign(slots, target, item)
            for condition in conditions:
                if not condition(frame):
                    break
            else:
                if inner is None:
                    yield None
                else:
                    yield from inner(frame)

    return rounds


def lazy_of(rounds: Rounds, element: Code) -> Code:
    return lambda frame: (element(frame) for _ in rounds(frame))


def list_of(rounds: Rounds, element: Code) -> Code:
    def build(frame: Frame) -> Value:
        spend = frame.budget.spend
        spend(0, LIST_BYTES)
        result = []
        for _ in rounds(frame):
            spend(1, ITEM_BYTES)
            result.append(element(frame))
        return result

    return build


def object_of(rounds: Rounds, key: Code, element: Code) -> Code:
    def build(frame: Frame) -> Value:
        spend = frame.budget.spend
        spend(0, OBJECT_BYTES)
        result = {}
        for _ in rounds(frame):
            name = key(frame)
            if not isinstance(name, str):
                raise not_a_key(name)
            spend(3 + len(name) // 64, ENTRY_BYTES)
            result[name] = element(frame)
        return result

    return build
