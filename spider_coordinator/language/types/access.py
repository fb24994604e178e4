"""The types of keys, positions, slices and items."""

from spider_coordinator.language.types import model
from spider_coordinator.language.types.model import NEVER, NUMBERS, TEXTS, UNKNOWN, Kind, Type, union
from spider_coordinator.language.types.operands import Operand, Report, refuse_null, require
from spider_coordinator.language.types.words import described
from spider_sdk.contracts.suggestions import hint, near_miss

_CONTAINERS = Kind.LIST | Kind.OBJECT | TEXTS
_MOST_CANDIDATES = 200


def key_of(owner: Operand, key: str, report: Report, name: str = "") -> Type:
    """`name` is what to call the owner, if not by its source."""
    found = owner.type
    if owner.cannot_be(Kind.OBJECT):
        remedy = "Only objects have keys."
        if Kind.LIST in found.kinds:
            remedy = "Pick an item first, as in rows[0], or go through them."
        elif found.kinds & TEXTS:
            remedy = "A method needs brackets, and JSON text needs from_json()."
        report(lambda: f"{name or owner.name} is {described(found)}, and has no key '{key[:100]}'. {remedy}")
        return UNKNOWN
    if not name:
        refuse_null(owner, Kind.OBJECT, report)
    if Kind.OBJECT not in found.kinds:
        return found.without(Kind.NULL)
    if key in found.keys:
        return found.keys[key].without(Kind.UNSET)
    if found.others.kinds:
        if found.is_declared:
            report(lambda: slip(name or owner.name, found, key))
        return found.others
    known = list(found.keys)[:_MOST_CANDIDATES]
    optional = " If it is optional, use get()."
    report(lambda: f"{name or owner.name} has no key '{key[:100]}'.{hint(key, known) or optional}")
    return UNKNOWN


def slip(name: str, owner: Type, key: str) -> str:
    """Return a warning for a key that may be there, but looks like a misspelling of a listed one; or else nothing."""
    alike = [each for each in list(owner.keys)[:_MOST_CANDIDATES] if abs(len(each) - len(key)) <= 1]
    # Keys such as line1 and line2 differ on purpose.
    match = None if key[-1:].isdigit() else near_miss(key, alike)
    return f"{name} is not known to have a key '{key[:100]}'. Did you mean '{match}'?" if match else ""


def item_at(owner: Operand, index: Operand, report: Report) -> Type:
    if isinstance(key := index.constant, str):
        return key_of(owner, key, report)
    if not require(owner, _CONTAINERS, "only a list, an object or text has items", report):
        return UNKNOWN
    kinds = owner.type.kinds & ~Kind.NULL
    if kinds == Kind.OBJECT:
        require(index, TEXTS, "the keys of an object are text", report)
    elif kinds and not kinds & (Kind.OBJECT | Kind.UNKNOWN):
        require(index, NUMBERS, "a position is a number", report)
    return part_at(owner.type, index.constant)


def part_at(owner: Type, position: object) -> Type:
    """Return the type of any part, or of that at the position if it is known."""
    if Kind.UNKNOWN in owner.kinds:
        return UNKNOWN
    item, count = owner.item, len(owner.positions)
    if isinstance(position, int) and -count <= position < count:
        item = owner.positions[position]
    return union(
        [
            item if Kind.LIST in owner.kinds else NEVER,
            owner.values if Kind.OBJECT in owner.kinds else NEVER,
            model.TEXT if owner.kinds & TEXTS else NEVER,
        ]
    )


def slice_of(owner: Operand, bounds: list[Operand], report: Report) -> Type:
    for bound in bounds:
        require(bound, NUMBERS | Kind.NULL, "a slice's bound is a number", report)
    found = owner.type
    if not require(owner, Kind.LIST | TEXTS, "only a list or text can be sliced", report):
        return UNKNOWN
    if Kind.UNKNOWN in found.kinds:
        return UNKNOWN
    sliced = model.list_of(found.item, found.is_filled) if Kind.LIST in found.kinds else NEVER
    return union([sliced, model.TEXT if found.kinds & TEXTS else NEVER])


def elements(of: Type) -> Type:
    """Return the type of a list's items, an object's keys or a text's characters."""
    if Kind.UNKNOWN in of.kinds:
        return UNKNOWN
    return union(
        [of.item if Kind.LIST in of.kinds else NEVER, model.TEXT if of.kinds & (TEXTS | Kind.OBJECT) else NEVER]
    )


def gone_through(source: Operand, report: Report) -> Type:
    return elements(source.type) if require(source, _CONTAINERS, "'for' goes through a list", report) else UNKNOWN
