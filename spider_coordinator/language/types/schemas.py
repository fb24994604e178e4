"""From JSON Schemas to types."""

from dataclasses import replace

from spider_coordinator.language.types import model
from spider_coordinator.language.types.model import NEVER, UNKNOWN, Kind, Type, union
from spider_coordinator.language.types.work import Work
from spider_coordinator.model.schemas import Fields, Schema, allowed_types

# A reference or a union is a step too, so this also ends a schema that refers to itself.
_MOST_STEPS = 16
_SCALARS = {"integer": model.NUMBER, "number": model.NUMBER, "boolean": model.BOOLEAN, "null": model.NULL}


def of_outputs(fields: Fields, work: Work) -> dict[str, Type]:
    """An activity's outputs are models, which have all of their keys and no others."""
    return _Reader(fields.schema, work, has_models=True).properties()


def of_inputs(fields: Fields, work: Work) -> dict[str, Type]:
    return _Reader(fields.schema, work, has_models=False).properties()


def of_parameters(fields: Fields, work: Work) -> dict[str, Type]:
    """Also for a form's fields. A default of null makes any type optional."""
    schemas = fields.schema.get("properties", {})
    return {
        name: each.plus(Kind.NULL) if schemas[name].get("default", 0) is None and each != UNKNOWN else each
        for name, each in of_inputs(fields, work).items()
    }


class _Reader:
    def __init__(self, root: Schema, work: Work, has_models: bool) -> None:
        self._root, self._work, self._has_models = root, work, has_models
        self._known: dict[tuple[int, int], Type] = {}

    def properties(self) -> dict[str, Type]:
        return {name: self._type(part, _MOST_STEPS) for name, part in self._root.get("properties", {}).items()}

    def _type(self, schema: object, steps: int) -> Type:
        if not isinstance(schema, dict) or not steps:
            return UNKNOWN
        if (key := (id(schema), steps)) not in self._known:
            self._known[key] = self._read(schema, steps - 1)
        return self._work.on(self._known[key])

    def _read(self, schema: Schema, steps: int) -> Type:
        if isinstance(reference := schema.get("$ref"), str):
            return self._type(self._root.get("$defs", {}).get(reference.removeprefix("#/$defs/")), steps)
        if names := allowed_types([schema]):
            if "type" not in schema and "object" in names:  # Its choices are lists or objects.
                return UNKNOWN
            return union([self._plain(name, schema, steps) for name in sorted(names)])
        if isinstance(members := schema.get("anyOf") or schema.get("oneOf"), list):
            return union([self._type(member, steps) for member in members])
        if isinstance(members := schema.get("allOf"), list) and len(members) == 1:
            return self._type(members[0], steps)
        return UNKNOWN

    def _plain(self, name: str, schema: Schema, steps: int) -> Type:
        if name == "string":
            return model.AMOUNT if schema.get("format") == "decimal" else model.TEXT
        if name == "array":
            return self._list(schema, steps)
        return self._object(schema, steps) if name == "object" else _SCALARS.get(name, UNKNOWN)

    def _list(self, schema: Schema, steps: int) -> Type:
        first = [self._type(each, steps) for each in schema.get("prefixItems", ())]
        if first and schema.get("minItems") == schema.get("maxItems") == len(first):
            return model.list_with(first)
        return model.list_of(union([*first, self._type(schema.get("items"), steps)]), bool(schema.get("minItems")))

    def _object(self, schema: Schema, steps: int) -> Type:
        keys = {name: self._type(part, steps) for name, part in schema.get("properties", {}).items()}
        if not self._has_models:
            required = set(schema.get("required", ()))
            keys = {name: part if name in required else part.plus(Kind.UNSET) for name, part in keys.items()}
        others, is_file = schema.get("additionalProperties"), schema.get("x-spider") == "file"
        if schema.keys() & {"patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"}:
            return model.object_of(keys, UNKNOWN)
        if is_file or others is False or (others is None and self._has_models and "properties" in schema):
            return replace(model.object_of(keys, NEVER), is_file=is_file)
        return replace(model.object_of(keys, self._type(others, steps)), is_declared=others is None and bool(keys))
