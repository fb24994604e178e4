"""Takes a JSON Schema apart into shapes: schemas of one type, without references, unions or annotations."""

from collections.abc import Iterator
from typing import Any

from spider_coordinator.model.schemas import Fields, Schema
from spider_sdk.contracts.values import schema_holds

Shape = dict[str, Any]
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
MARK = "x-spider"
_MOST_SHAPES = 2000
_NUMBER_RULES = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf")
_OBJECT_PARTS = {"properties", "additionalProperties", "patternProperties"}
_LIST_PARTS = {"items", "prefixItems"}
_RULES = {
    "string": {"minLength", "maxLength", "pattern", "format", "contentSchema", "kinds"},
    "integer": set(_NUMBER_RULES),
    "number": set(_NUMBER_RULES),
    "array": {*_LIST_PARTS, "minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains"},
    "object": {*_OBJECT_PARTS, "required", "propertyNames", "minProperties", "maxProperties"}
    | {"dependentRequired", "dependentSchemas", "dependencies"},
}
_FOR_ANY_TYPE = {"not", "if", "then", "else", "allOf", "oneOf", "$ref", "$dynamicRef"}
_FOR_ANY_TYPE |= {"unevaluatedItems", "unevaluatedProperties"}
# What stays of these in a shape is beyond the comparison, which then only sees whether the shape has changed.
OPAQUE = _FOR_ANY_TYPE | {"contains", "patternProperties", "dependentRequired", "dependentSchemas", "dependencies"}
_KEYWORDS = {"type", "enum", "anyOf", MARK}.union(_FOR_ANY_TYPE, *_RULES.values())
# Pydantic leaves its own words on a union, or on a type with a validator. The worker enforces them all the same.
_SYNONYMS = dict(zip(("ge", "gt", "le", "lt", "multiple_of"), _NUMBER_RULES, strict=True))
_FORMATS_OF_ANY_TEXT = ("password", "path", "binary")


class TooIntricate(Exception):
    pass


class Shapes:
    """The shapes of one schema's parts. A part always gives the same objects, so they can be told apart by id()."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        self._shapes: dict[int, tuple[object, list[Shape]]] = {}
        self._validators: dict[int, Fields] = {}

    def of(self, schema: object) -> list[Shape]:
        """A value fits the schema if it fits any of these."""
        if id(schema) not in self._shapes:
            shapes: list[Shape] = []
            for member in self._members(schema, {}, ()):
                shapes += _by_type(member)
                if len(shapes) > _MOST_SHAPES:
                    raise TooIntricate
            self._shapes[id(schema)] = schema, shapes
        return self._shapes[id(schema)][1]

    def allows(self, shape: Shape, value: object) -> bool:
        if id(shape) not in self._validators:
            refers = schema_holds(shape, lambda part: "$ref" in part)
            shared = {"$defs": self.root.get("$defs", {})} if refers else {}
            try:
                self._validators[id(shape)] = Fields(shared | {"properties": {"value": shape}})
            except ValueError:
                raise TooIntricate from None
        return self._validators[id(shape)].problem("value", value) is None

    def spelt_out(self, shape: Shape) -> list[object]:
        """Return the shape and the models that it refers to, without their names and descriptions."""
        numbers: dict[str, int] = {}
        parts: list[object] = [shape]

        def bare(part: object) -> object:
            if isinstance(part, list):
                return [bare(each) for each in part]
            if not isinstance(part, dict):
                return part
            kept = {
                key: repr(value) if key in ("const", "enum") else bare(value)
                for key, value in part.items()
                if not (key in ("title", "description") and isinstance(value, str))
            }
            if isinstance(reference := part.get("$ref"), str):
                if reference not in numbers:
                    numbers[reference] = len(numbers)
                    target = self._target(reference)
                    parts.append(self.root if target is None else target)
                kept["$ref"] = numbers[reference]
            return kept

        return [bare(part) for part in parts]  # `bare` appends to `parts`.

    def _target(self, reference: object) -> object:
        folder, _, name = str(reference).rpartition("/")
        return self.root.get("$defs", {}).get(name) if folder == "#/$defs" else None

    def _members(self, schema: object, around: Schema, within: tuple[str, ...]) -> Iterator[Schema]:
        """`around` has the rules that stood beside the references and unions that led here."""
        if not isinstance(schema, dict):
            if schema is not False:
                yield around
            return
        rules = _rules(schema)
        members: list[object]
        if (target := self._target(rules.get("$ref"))) is not None:
            if rules["$ref"] in within:
                return
            members, within = [target], (*within, rules.pop("$ref"))
        elif "anyOf" in rules:
            members = rules.pop("anyOf")
        elif "oneOf" in rules and (tag := _tag(schema)):
            # The tag keeps the members apart, and the worker needs it even where it has a default.
            members, rules["required"] = rules.pop("oneOf"), [*rules.get("required", ()), tag]
        elif len(rules.get("allOf", ())) == 1:
            members = rules.pop("allOf")
        else:
            yield _both(around, rules)
            return
        if "anyOf" in rules:
            yield _both(around, {"allOf": [schema, True]})
            return
        for member in members:
            yield from self._members(member, _both(around, rules), within)


def _tag(union: Schema) -> str | None:
    discriminator = union.get("discriminator")
    tag = discriminator.get("propertyName") if isinstance(discriminator, dict) else None
    return tag if isinstance(tag, str) else None


def _rules(schema: Schema) -> Schema:
    rules = {key: value for key, value in schema.items() if key in _KEYWORDS}
    for word, keyword in _SYNONYMS.items():
        if type(schema.get(word)) in (int, float):
            rules = _both(rules, {keyword: schema[word]})
    if "const" in schema:
        rules = _both(rules, {"enum": [schema["const"]]})
    if rules.get("format") in _FORMATS_OF_ANY_TEXT:
        del rules["format"]
    if len(rules.get("patternProperties", ())) == 1 and len(_OBJECT_PARTS & rules.keys()) == 1:
        # A dictionary whose keys have a pattern.
        ((pattern, rules["additionalProperties"]),) = rules.pop("patternProperties").items()
        rules["propertyNames"] = {"allOf": [rules.get("propertyNames", True)], "pattern": pattern}
    return rules


def _both(one: Schema, other: Schema) -> Schema:
    clashes = any(one[key] != other[key] for key in one.keys() & other.keys() - {"required"})
    if clashes or any(parts & one.keys() and parts & other.keys() for parts in (_OBJECT_PARTS, _LIST_PARTS)):
        return {"allOf": [one, other]}
    required = list(dict.fromkeys([*one.get("required", ()), *other.get("required", ())]))
    return one | other | ({"required": required} if required else {})


def _by_type(rules: Schema) -> Iterator[Shape]:
    declared = rules.get("type", TYPES)
    types = [declared] if isinstance(declared, str) else declared
    for name in types:
        if name == "integer" and "number" in types:
            continue
        applying = {"enum", *_FOR_ANY_TYPE, *_RULES.get(name, ())} | ({MARK} if name != "null" else set())
        shape = {key: value for key, value in rules.items() if key in applying} | {"type": name}
        if "enum" in shape:
            shape["enum"] = [value for value in shape["enum"] if within_type(type_of(value), name)]
        if "propertyNames" in shape:
            shape["propertyNames"] = {"type": "string", "allOf": [shape["propertyNames"]]}
        if shape.get("enum") != []:
            yield shape


def within_type(given: str, taken: str) -> bool:
    return given == taken or (given, taken) == ("integer", "number")


def type_of(value: object) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object"}.get(type(value), "null")
