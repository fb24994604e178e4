"""Whether every value that one schema gives is taken by another.

An object with declared fields and no word on other keys is taken to have no others: a model ignores them as an input,
and leaves them out as an output. Otherwise no optional field could ever be added.
"""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

from spider_coordinator.model.schemas import Schema
from spider_coordinator.services.catalogue.gate.bounds import excesses, sizes, whole_numbers
from spider_coordinator.services.catalogue.gate.shapes import (
    MARK,
    OPAQUE,
    Shape,
    Shapes,
    TooIntricate,
    type_of,
    within_type,
)
from spider_coordinator.services.catalogue.gate.wording import shown_types, shown_values

_MOST_GAPS = 10
_MOST_STEPS = 200_000
Pair = tuple[int, int]


class Role(Enum):
    """The old release gives inputs and settings, and the new one takes them. With outputs it is the reverse."""

    INPUT = "input"
    OUTPUT = "output"
    SETTING = "setting"


class Gap(NamedTuple):
    path: str  # below the value that was compared, as in `[].price`
    text: str  # continues a sentence that starts with the place
    certain: bool = True

    def below(self, step: str) -> "Gap":
        return self._replace(path=step + self.path)


class Comparison:
    def __init__(self, old: Schema, new: Schema, role: Role) -> None:
        self._role, self._is_output = role, role is Role.OUTPUT
        self._given, self._taken = (Shapes(new), Shapes(old)) if self._is_output else (Shapes(old), Shapes(new))
        self._verb = "may give more" if self._is_output else "accepts less"
        self._settled: dict[Pair, list[Gap]] = {}
        self._assumed: set[Pair] = set()
        self._any_key = {"type": "string"}
        self._steps = 0

    def gaps(self, old: object, new: object) -> list[Gap]:
        """Compare a part of the old schema with a part of the new one.

        Models may refer to themselves, so a pair of shapes that is met again is assumed to fit. A gap that is found
        even so is real. Whatever leaned on that pair is then looked at again, until a pass finds nothing new.
        """
        given, taken = (new, old) if self._is_output else (old, new)
        try:
            while True:
                self._assumed, known = set(), len(self._settled)
                gaps = self._of_schemas(given, taken)
                if len(self._settled) == known:
                    self._settled |= {pair: [] for pair in self._assumed}
                    return gaps
        except (TooIntricate, RecursionError):
            return [Gap("", "has a type that is too intricate to compare", certain=False)]

    def _went(self, rule: str, given: str, taken: str, certain: bool = True) -> Gap:
        old, new = (taken, given) if self._is_output else (given, taken)
        verb = self._verb if certain else "has changed"
        return Gap("", f"{verb}: its {rule} went from {old} to {new}", certain)

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > _MOST_STEPS:
            raise TooIntricate

    def _of_schemas(self, given: object, taken: object) -> list[Gap]:
        offered, options = self._given.of(given), self._taken.of(taken)
        gaps, refused = [], []
        for shape in offered:
            self._step(len(options))
            candidates = [each for each in options if _same_kind(shape, each)]
            if (values := self._choices(shape)) is not None and candidates:
                refused += self._refused(values, candidates)
            elif candidates := [each for each in candidates if within_type(shape["type"], each["type"])]:
                gaps += self._of_union(shape, candidates)
            else:
                certain = OPAQUE.isdisjoint(shape)
                gaps.append(self._went("type", shown_types(offered), shown_types(options), certain))
        if refused:
            how = "it may now be" if self._is_output else "it can no longer be"
            gaps.append(Gap("", f"{self._verb}: {how} {shown_values(refused)}"))
        return list(dict.fromkeys(gaps))[:_MOST_GAPS]

    def _choices(self, shape: Shape) -> list[Any] | None:
        """Return the values that the shape allows, if it lists them."""
        of_type: dict[str, list[Any]] = {"boolean": [True, False], "null": [None]}
        values: list[Any] | None = shape.get("enum", of_type.get(shape["type"]))
        if values is None or shape.keys() <= {"type", "enum"}:
            return values
        return [value for value in values if self._given.allows(shape, value)]

    def _refused(self, values: Sequence[Any], candidates: list[Shape]) -> list[Any]:
        self._step(len(values) * len(candidates) // 10)
        return [value for value in values if not any(self._taken.allows(each, value) for each in candidates)]

    def _of_union(self, shape: Shape, candidates: list[Shape]) -> list[Gap]:
        possible = [each for each in candidates if len(candidates) == 1 or not self._excludes(shape, each)]
        verdicts = []
        for each in possible or candidates:
            if not (gaps := self._of_shapes(shape, each)):
                return []
            verdicts.append((-len(shape.get("properties", {}).keys() & each.get("properties", {})), len(gaps), gaps))
        nearest = min(verdicts)[2]
        if (numbers := whole_numbers(shape)) is not None:
            return nearest if self._refused([n for n in numbers if self._given.allows(shape, n)], candidates) else []
        if len(possible) > 1 and not all("enum" in each for each in possible):
            # What no member takes alone, several may take together.
            return [gap._replace(certain=False) for gap in nearest]
        return nearest

    def _excludes(self, given: Shape, taken: Shape) -> bool:
        """Whether a look at the fields shows that no value fits both, as with two members of a tagged union."""
        fields, taken_fields = given.get("properties", {}), taken.get("properties", {})
        if _rest(given) is False and not fields.keys() >= set(taken.get("required", ())):
            return True
        for name in self._always_given(given) & fields.keys() & taken_fields.keys():
            choices = [self._choices(shape) for shape in self._given.of(fields[name])]
            options = self._taken.of(taken_fields[name])
            if all(values is not None and self._refused(values, options) == values for values in choices):
                return True
        return False

    def _of_shapes(self, given: Shape, taken: Shape) -> list[Gap]:
        pair = id(given), id(taken)
        if pair in self._settled or pair in self._assumed:
            return self._settled.get(pair, [])
        self._assumed.add(pair)
        if gaps := list(islice(self._differences(given, taken), _MOST_GAPS)):
            if not OPAQUE.isdisjoint(given):
                gaps = [gap._replace(certain=False) for gap in gaps]
            self._settled[pair] = gaps
        return gaps

    def _differences(self, given: Shape, taken: Shape) -> Iterator[Gap]:
        if taken.keys() == {"type"}:
            return
        if opaque := sorted(OPAQUE & taken.keys() | {"patternProperties"} & given.keys()):
            if self._given.spelt_out(given) != self._taken.spelt_out(taken):
                yield Gap("", f"has changed, and its schema uses '{opaque[0]}'", certain=False)
            return
        if "enum" in taken or ("kinds" in taken and not all(kind in taken["kinds"] for kind in given.get("kinds", ()))):
            yield self._went("type", shown_types([given]), shown_types([taken]), "pattern" not in given)
            return
        yield from (self._went(*excess) for excess in excesses(given, taken))
        if "contentSchema" in taken and "contentSchema" not in given:
            yield self._went("format", "none", "JSON")
        elif "contentSchema" in taken:
            yield from self._of_schemas(given["contentSchema"], taken["contentSchema"])
        if given["type"] == "array":
            yield from self._of_items(given, taken)
        elif given["type"] == "object":
            yield from self._of_fields(given, taken)

    def _of_items(self, given: Shape, taken: Shape) -> Iterator[Gap]:
        fixed = max(len(each.get("prefixItems", ())) for each in (given, taken))
        for index in range(int(min(fixed + 1, sizes(given)[1], sizes(taken)[1]))):
            gaps = self._of_schemas(_item(given, index), _item(taken, index))
            yield from (gap.below(f"[{index}]" if index < fixed else "[]") for gap in gaps)

    def _of_fields(self, given: Shape, taken: Shape) -> Iterator[Gap]:
        fields, taken_fields = given.get("properties", {}), taken.get("properties", {})
        rest, taken_rest = _rest(given), _rest(taken)
        always = self._always_given(given)
        needed = self._always_given(taken) if self._is_output else set(taken.get("required", ()))
        for name in fields | taken_fields | dict.fromkeys(sorted(needed)):
            if self._is_output and name in taken_fields and name not in fields:
                gaps = [Gap("", "is removed")]
            elif name in needed - always and self._is_output:
                # A field whose default comes from a factory looks the same as one that can be left out.
                gaps = [Gap("", "is no longer declared as always there", certain=False)]
            elif name in needed - always:
                gaps = [Gap("", "is now required" if name in fields else "is new, and required")]
            elif name not in taken_fields and taken_rest is False:
                closed = taken.get("additionalProperties") is False
                gaps = [Gap("", "is new, in a model that forbade other fields" if self._is_output else "is removed")]
                gaps *= closed or self._role is Role.INPUT
            else:
                gaps = self._of_schemas(fields.get(name, rest), taken_fields.get(name, taken_rest))
            yield from (gap.below(f".{name}") for gap in gaps)
        if rest is not False and taken_rest is False:
            # A dictionary that became a model: the other keys would be refused, or get lost.
            if taken.get("additionalProperties") is False or self._role is Role.INPUT:
                yield self._went("choice of keys", "any", "its fields", "propertyNames" not in given)
        elif rest is not False:
            yield from (gap.below(".*") for gap in self._of_schemas(rest, taken_rest))
        if "propertyNames" in taken:
            if refused := self._refused(list(fields), self._taken.of(taken["propertyNames"])):
                yield Gap("", f"{self._verb}: the keys {shown_values(refused)} do not fit")
            if rest is not False:
                gaps = self._of_schemas(given.get("propertyNames", self._any_key), taken["propertyNames"])
                yield from (gap.below(" (its keys)") for gap in gaps)

    def _always_given(self, shape: Shape) -> set[str]:
        """A model that is an output writes out its defaults."""
        fields = shape.get("properties", {}) if self._is_output else {}
        defaults = (name for name, field in fields.items() if isinstance(field, dict) and "default" in field)
        return {*shape.get("required", ()), *defaults}


def _same_kind(given: Shape, taken: Shape) -> bool:
    """A file is an object too. The name of a connection or counter is not text: it stands for the thing."""
    marks = given.get(MARK), taken.get(MARK)
    types = {type_of(value) for value in given["enum"]} if "enum" in given else {given["type"]}
    return (marks[0] == marks[1] or marks == ("file", None)) and any(within_type(one, taken["type"]) for one in types)


def _item(shape: Shape, index: int) -> object:
    fixed = shape.get("prefixItems", ())
    return fixed[index] if index < len(fixed) else shape.get("items", True)


def _rest(shape: Shape) -> object:
    """Return the schema of the values under keys that are not fields."""
    return shape.get("additionalProperties", "properties" not in shape)
