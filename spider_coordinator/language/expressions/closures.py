"""The closures that expressions are made of. Each takes the code of its parts and returns its own."""

from collections.abc import Sequence

from .access import item_at, no_key, not_a_key, slice_of
from .arithmetic import Operator, signed
from .budget import ITEM_BYTES, LIST_BYTES, OBJECT_BYTES
from .errors import Fault, kind, near_miss, quote
from .format_specs import formatted
from .frame import Code, Frame, Value
from .to_text import join


def constant(value: Value) -> Code:
    return lambda frame: value


def variable(name: str) -> Code:
    def read(frame: Frame) -> Value:
        try:
            return frame.variables[name]
        except KeyError:
            remedy = near_miss(name, frame.variables, "Set it in an earlier step, or put it in quotes if it is text.")
            raise Fault(f"there is no variable {quote(name)}. {remedy}") from None

    return read


def slot(number: int) -> Code:
    return lambda frame: frame.slots[number]


def key(owner: Code, name: str) -> Code:
    def read(frame: Frame) -> Value:
        container = owner(frame)
        try:
            return container[name]
        except (KeyError, TypeError):
            raise no_key(container, name) from None

    return read


def index(owner: Code, position: Code) -> Code:
    return lambda frame: item_at(frame.budget, owner(frame), position(frame))


def part(owner: Code, bounds: Sequence[Code]) -> Code:
    return lambda frame: slice_of(frame.budget, owner(frame), [bound(frame) for bound in bounds])


def binary(apply: Operator, left: Code, right: Code) -> Code:
    return lambda frame: apply(frame.budget, left(frame), right(frame))


def sign(operand: Code, factor: int) -> Code:
    return lambda frame: signed(frame.budget, operand(frame), factor)


def negation(operand: Code) -> Code:
    return lambda frame: not operand(frame)


def choice(condition: Code, chosen: Code, otherwise: Code) -> Code:
    return lambda frame: chosen(frame) if condition(frame) else otherwise(frame)


def first_that_is(truth: bool, operands: Sequence[Code]) -> Code:
    """Return the code of `or` when `truth` is true, and else of `and`."""

    def decide(frame: Frame) -> Value:
        for operand in operands:
            value = operand(frame)
            if bool(value) is truth:
                break
        return value

    return decide


def chain(first: Code, links: Sequence[tuple[Operator, Code]]) -> Code:
    if len(links) == 1:
        return binary(links[0][0], first, links[0][1])

    def compare(frame: Frame) -> bool:
        left = first(frame)
        for holds, operand in links:
            right = operand(frame)
            if not holds(frame.budget, left, right):
                return False
            left = right
        return True

    return compare


def new_list(items: Sequence[Code]) -> Code:
    if not items:
        # This costs nothing, so that it can be the default of a variable that is passed through. Whatever keeps it pays
        # for a place.
        return lambda frame: []
    size = LIST_BYTES + ITEM_BYTES * len(items)

    def build(frame: Frame) -> Value:
        frame.budget.spend(0, size)
        return [item(frame) for item in items]

    return build


def new_object(entries: Sequence[tuple[Code | None, Code]]) -> Code:
    """An entry without a key is a `**` of another object."""
    if not entries:
        return lambda frame: {}
    size = OBJECT_BYTES + ITEM_BYTES * len(entries)

    def build(frame: Frame) -> Value:
        budget = frame.budget
        budget.spend(0, size)
        result: dict[str, Value] = {}
        for name_of, value_of in entries:
            if name_of is None:
                other = value_of(frame)
                if not isinstance(other, dict):
                    raise Fault(f"** needs an object, not {kind(other)}. Give the value a key instead.")
                budget.spend_on_object(len(other))
                budget.spend(4 + sum(map(len, other)) // 256)
                result.update(other)
            elif isinstance(name := name_of(frame), str):
                if len(name) > 64:
                    budget.spend(len(name) // 64)
                result[name] = value_of(frame)
            else:
                raise not_a_key(name)
        return result

    return build


def field(value: Code, specification: Code) -> Code:
    return lambda frame: formatted(frame.budget, value(frame), specification(frame))


def joined(pieces: Sequence[Code]) -> Code:
    return lambda frame: join(frame.budget, [piece(frame) for piece in pieces])
