"""What the check knows of a value. A type is bounded in size and depth: what does not fit becomes unknown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto

_MOST_PARTS, _MOST_DEPTH, _MOST_POSITIONS = 4000, 12, 8


class Kind(Flag):
    TEXT = auto()
    AMOUNT = auto()  # This is the text that a decimal is kept as.
    NUMBER = auto()
    DECIMAL = auto()  # It lives only within an expression.
    BOOLEAN = auto()
    LIST = auto()
    OBJECT = auto()
    NULL = auto()
    UNSET = auto()  # A variable has no value yet, or an object lacks the key.
    UNKNOWN = auto()


NO_KIND = Kind(0)
TEXTS = Kind.TEXT | Kind.AMOUNT
NUMBERS = Kind.NUMBER | Kind.DECIMAL | Kind.BOOLEAN
ABSENT = Kind.NULL | Kind.UNSET
VALUES = TEXTS | NUMBERS | Kind.LIST | Kind.OBJECT


@dataclass(frozen=True, slots=True)
class Type:
    """A value is of one of the kinds. With nothing more said, a list or an object may hold anything."""

    kinds: Kind
    known_item: "Type | None" = None
    positions: tuple["Type", ...] = ()  # These are the items of a list with a fixed length, such as a pair.
    keys: Mapping[str, "Type"] = field(default_factory=dict)
    known_others: "Type | None" = None
    is_filled: bool = False  # The list is taken to have an item.
    is_declared: bool = False  # Other keys are allowed, but one that nearly matches is taken for a slip.
    is_file: bool = False
    size: int = field(init=False, compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        parts = self.parts
        object.__setattr__(self, "size", 1 + sum(part.size for part in parts))
        object.__setattr__(self, "depth", 1 + max((part.depth for part in parts), default=0))

    @property
    def item(self) -> "Type":
        return self.known_item or UNKNOWN

    @property
    def others(self) -> "Type":
        """What the keys hold that are not listed. It is NEVER if there are none."""
        return self.known_others or UNKNOWN

    @property
    def values(self) -> "Type":
        """What any key holds."""
        return union([*self.keys.values(), self.others]).without(Kind.UNSET)

    @property
    def parts(self) -> list["Type"]:
        return [*filter(None, (self.known_item, self.known_others)), *self.positions, *self.keys.values()]

    def plus(self, kinds: Kind) -> "Type":
        return self if kinds in self.kinds else replace(self, kinds=self.kinds | kinds)

    def without(self, kinds: Kind) -> "Type":
        return replace(self, kinds=self.kinds & ~kinds) if self.kinds & kinds else self

    def with_parts(self, change: Callable[["Type"], "Type"]) -> "Type":
        return replace(
            self,
            known_item=self.known_item and change(self.known_item),
            positions=tuple(map(change, self.positions)),
            keys={name: change(part) for name, part in self.keys.items()},
            known_others=self.known_others and change(self.known_others),
        )


NEVER = Type(NO_KIND)  # No value has it. It is that of an empty list's items, and nothing is said of it either.
UNKNOWN, UNSET, NULL = Type(Kind.UNKNOWN), Type(Kind.UNSET), Type(Kind.NULL)
TEXT, AMOUNT, BOOLEAN = Type(Kind.TEXT), Type(Kind.AMOUNT), Type(Kind.BOOLEAN)
NUMBER, DECIMAL = Type(Kind.NUMBER), Type(Kind.DECIMAL)


def of_scalar(value: object) -> Type:
    if value is None:
        return NULL
    return BOOLEAN if isinstance(value, bool) else TEXT if isinstance(value, str) else NUMBER


def list_of(item: Type, is_filled: bool = False) -> Type:
    return bounded(Type(Kind.LIST, item, is_filled=is_filled))


def list_with(items: Sequence[Type]) -> Type:
    """Return the type of a list that has just these items."""
    positions = tuple(items) if len(items) <= _MOST_POSITIONS else ()
    return bounded(Type(Kind.LIST, union(items), positions, is_filled=bool(items)))


def object_of(keys: Mapping[str, Type], others: Type = NEVER) -> Type:
    return bounded(Type(Kind.OBJECT, keys=keys, known_others=others))


def union(types: Iterable[Type]) -> Type:
    members = list({id(each): each for each in types if each.kinds}.values())
    if len(members) <= 1:
        return members[0] if members else NEVER
    kinds = NO_KIND
    for member in members:
        kinds |= member.kinds
    if Kind.UNKNOWN in kinds:
        return UNKNOWN.plus(kinds & ABSENT)
    joined = Type(kinds)
    if lists := [each for each in members if Kind.LIST in each.kinds]:
        is_alike = len({len(each.positions) for each in lists}) == 1
        positions = tuple(map(union, zip(*(each.positions for each in lists), strict=True))) if is_alike else ()
        item, is_filled = union(each.item for each in lists), all(each.is_filled for each in lists)
        joined = replace(joined, known_item=item, positions=positions, is_filled=is_filled)
    if objects := [each for each in members if Kind.OBJECT in each.kinds]:
        others = union(each.others for each in objects)
        is_declared = all(each.is_declared or not each.others.kinds for each in objects) and bool(others.kinds)
        keys, is_file = _keys_of_any(objects, others), all(each.is_file for each in objects)
        joined = replace(joined, keys=keys, known_others=others, is_declared=is_declared, is_file=is_file)
    return bounded(joined)


def _keys_of_any(objects: list[Type], others: Type) -> Mapping[str, Type]:
    if all(each.keys is objects[0].keys for each in objects):
        return objects[0].keys
    found: dict[str, list[Type]] = {}
    for each in objects:
        for name, part in each.keys.items():
            found.setdefault(name, []).append(part)
    # Only the kinds of the other keys go in, so that many keys do not each take a copy of a large type.
    lacking = Type(others.kinds | Kind.UNSET)
    return {name: union(parts if len(parts) == len(objects) else [*parts, lacking]) for name, parts in found.items()}


def bounded(whole: Type, room: int = _MOST_PARTS, depth: int = _MOST_DEPTH) -> Type:
    """Return the type with as many of its upper levels as fit."""
    if whole.size <= room and whole.depth <= depth:
        return whole
    parts = whole.parts
    if len(parts) >= room or depth == 1:
        return Type(whole.kinds)
    share = (room - 1 - len(parts)) // max(1, sum(part.size > 1 for part in parts)) + 1
    return whole.with_parts(lambda part: bounded(part, share, depth - 1))


def stored(result: Type) -> Type:
    """Return the type that a result has once it has left its expression, where each decimal becomes text."""
    if result.size > 1:
        result = result.with_parts(stored)
    return result.without(Kind.DECIMAL).plus(Kind.AMOUNT) if Kind.DECIMAL in result.kinds else result
