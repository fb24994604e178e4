"""Checks values against JSON Schemas, and words what is wrong."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from typing import Any

import jsonschema_rs

from spider_coordinator.model.schema_words import expectation
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import shown_path

Schema = dict[str, Any]
PATH_FOR_FILE = "expected a file, got the text"
_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}


class Fields:
    """Named values with a schema each: an activity's inputs or outputs, or a process's parameters."""

    def __init__(self, schema: Schema) -> None:
        """Raises ValueError if the schema itself is not valid."""
        self.schema = schema
        properties, self.required = schema.get("properties", {}), schema.get("required", [])
        if not isinstance(properties, dict) or not isinstance(self.required, list):
            raise ValueError("it is not the schema of an object")
        self.names = list(properties)
        shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
        self._validators = {name: _validator(shared | {"allOf": [part]}) for name, part in properties.items()}

    @cached_property
    def by_name(self) -> dict[str, Schema]:
        """The inputs that name a connection, collection, counter or queue, each with the part that says so."""
        return {
            name: each
            for name, part in self.schema.get("properties", {}).items()
            for each in alternatives(part, self.schema)
            if each.get("x-spider") in tuple(ResourceKind)
        }

    def problems(self, values: dict[str, Any], noun: str, excused: Collection[str] = ()) -> list[str]:
        """Return a line for each value that is unknown, wrong, or missing and not excused. It starts with the name."""
        missing = (name for name in self.required if name not in values and name not in excused)
        lines = [f"{name}: this {noun} is required" for name in missing]
        for name, value in values.items():
            if name in self._validators:
                lines += filter(None, [self.problem(name, value)])
            elif self.schema.get("additionalProperties") is False:
                lines.append(f"{name[:100]}: there is no such {noun}.{hint(name, self.names)}")
        return lines

    def problem(self, name: str, value: Any, skip: frozenset[tuple[Any, ...]] = frozenset()) -> str | None:
        """Say what is wrong with the value, if anything.

        Places in `skip` hold expressions, whose values are not known.
        """
        validator = self._validators[name]
        if validator.is_valid(value):
            return None
        # Collecting every error of a large value could take far more memory than the value does.
        errors = validator.iter_errors(value) if skip else _first_error(validator, value)
        known = (cause for error in errors for cause in _causes(error) if not _touches(cause, skip))
        for cause in islice(known, 1):
            path, why = _reason(cause, partial(self._special_type, name))
            return f"{name}{shown_path(path)}: {why}"
        return None

    def _special_type(self, name: str, path: list[Any]) -> tuple[str, str] | None:
        """Return the JSON type of the file or resource at this path, and the words for it in an error."""
        schemas = alternatives(self.schema["properties"][name], self.schema)
        for step in path:
            schemas = inner(schemas, step, self.schema)
        if is_file(schemas):
            return "object", "a file"
        return ("string", f"the name of a {self.by_name[name]['x-spider']}") if name in self.by_name else None


def _validator(schema: Schema) -> jsonschema_rs.Validator:
    try:
        # Without these options the library fetches any $ref, and runs patterns that can take for ever.
        return jsonschema_rs.validator_for(
            schema,
            offline=True,
            pattern_options=jsonschema_rs.RegexOptions(),
            validate_formats=True,
            formats={"date-time": _is_date_time, "time": _is_time, "decimal": _is_decimal},
            mask="the value",
        )
    except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
        if '"regex"' in error.message:
            raise ValueError("a pattern is not valid; lookaround and backreferences are not supported") from None
        raise ValueError(_fault(error) if isinstance(error, jsonschema_rs.ValidationError) else error.message) from None


def _fault(error: jsonschema_rs.ValidationError) -> str:
    """Say what is wrong with a schema, and where. Its path starts with the `allOf` that `Fields` puts around it."""
    if error.kind.name not in ("anyOf", "type", "enum"):
        return error.message
    path, why = _reason(error, lambda _: None)
    if isinstance(error.instance, str) and path[-1:] == ["type"]:
        why += f".{hint(error.instance, _TYPE_NAMES)}"
    place = shown_path(path[2:] if path[:1] == ["allOf"] else path).removeprefix(".")
    return f"{place}: {why}" if place else why


def _is_date_time(text: str) -> bool:
    # JSON Schema wants an offset here, but Python's `datetime`, which the schema came from, does not.
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _is_time(text: str) -> bool:
    return _is_date_time(f"2000-01-01T{text}")


def _is_decimal(text: str) -> bool:
    return re.fullmatch(r" *[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)? *", text) is not None


def _first_error(validator: jsonschema_rs.Validator, value: Any) -> Iterator[jsonschema_rs.ValidationError]:
    try:
        validator.validate(value)
    except jsonschema_rs.ValidationError as error:
        yield error


def _members(error: jsonschema_rs.ValidationError) -> list[list[jsonschema_rs.ValidationError]]:
    """Return the errors of each member of a union, if the value fits none."""
    kind: dict[str, Any] = error.kind.as_dict()
    return kind["context"] if error.kind.name in ("anyOf", "oneOf") and all(kind["context"]) else []


def _causes(error: jsonschema_rs.ValidationError) -> Iterator[jsonschema_rs.ValidationError]:
    """Yield the error or, for a union such as an optional value, the errors of the member with the value's type."""
    members = [
        member
        for member in _members(error)
        if not any(each.kind.name == "type" and each.instance_path == error.instance_path for each in member)
    ]
    members = [member for member in members if not any(each.kind.name == "const" for each in member)] or members
    if len(members) == 1:
        for each in members[0]:
            yield from _causes(each)
    else:
        yield error


def _touches(error: jsonschema_rs.ValidationError, places: frozenset[tuple[Any, ...]]) -> bool:
    path = tuple(error.instance_path)
    if error.kind.name in ("type", "required", "additionalProperties", "minItems", "maxItems"):
        return path in places
    return any(place[: len(path)] == path for place in places)


def _reason(
    error: jsonschema_rs.ValidationError, special_type: Callable[[list[Any]], tuple[str, str] | None]
) -> tuple[list[Any], str]:
    kind: dict[str, Any] = error.kind.as_dict()
    path, given = list(error.instance_path), described(error.instance)
    if members := _members(error):
        firsts = [member[0] for member in members]
        deeper = [each for each in firsts if each.kind.name != "type" or len(each.instance_path) > len(path)]
        if deeper:
            return _reason(max(deeper, key=lambda each: len(each.instance_path)), special_type)
        kind = {"types": [name for each in firsts for name in each.kind.as_dict()["types"]]}
    if "types" in kind:
        names = _TYPE_NAMES | dict(filter(None, [special_type(path)]))
        return path, f"expected {' or '.join(names[name] for name in dict.fromkeys(kind['types']))}, got {given}"
    if wanted := expectation(error.kind.name, kind):
        return path, f"expected {wanted}, got {given}"
    if error.kind.name == "required":
        return path, f"{json.dumps(kind['property'], ensure_ascii=False)} is required"
    if error.kind.name == "additionalProperties":
        return path, f"it cannot have {json.dumps(kind['unexpected'][0][:100], ensure_ascii=False)}"
    return path, error.message[:300].replace("the value", given, 1)


def described(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, str):
        return f"the text {json.dumps(value[:40], ensure_ascii=False)}{'…' if len(value) > 40 else ''}"
    return json.dumps(value)[:40]


def alternatives(schema: object, root: Schema, depth: int = 0) -> list[Schema]:
    """Return the plain schemas that a value may fit, with references and unions resolved. `{}` allows anything."""
    if not isinstance(schema, dict) or depth > 8:
        return [{}]
    if isinstance(reference := schema.get("$ref"), str):
        return alternatives(root.get("$defs", {}).get(reference.rpartition("/")[2]), root, depth + 1)
    if isinstance(members := schema.get("anyOf") or schema.get("oneOf"), list):
        return [each for member in members[:50] for each in alternatives(member, root, depth + 1)][:50]
    return [schema]


def allowed_types(schemas: list[Schema]) -> set[str] | None:
    """Return the JSON types that the schemas allow, or None if any type will do."""
    by_class = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    types: set[str] = set()
    for schema in schemas:
        declared = schema.get("type")
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if declared:
            types.update(map(str, declared if isinstance(declared, list) else [declared]))
        elif isinstance(choices, list):
            types.update(by_class.get(type(choice), "object") for choice in choices)
        else:
            return None
    return types or None


def inner(schemas: list[Schema], step: str | int, root: Schema) -> list[Schema]:
    """Return the schemas of one key or item."""
    found = []
    for schema in schemas:
        if "object" not in (types := allowed_types([schema]) or ("object",)) and "array" not in types:
            continue
        if isinstance(step, int):
            prefix = schema.get("prefixItems")
            part = prefix[step] if isinstance(prefix, list) and step < len(prefix) else schema.get("items")
        else:
            properties = schema.get("properties")
            part = (properties.get(step) if isinstance(properties, dict) else None) or schema.get(
                "additionalProperties"
            )
        found += alternatives(part, root)
    return found[:50] or [{}]


def is_file(schemas: list[Schema]) -> bool:
    return any(schema.get("x-spider") == "file" for schema in schemas)


def declared_files(values: dict[str, Any], root: Schema) -> Iterator[tuple[str, str]]:
    """Yield the value's name and the file's id for each file that the schema declares. The values must fit it."""

    def visit(value: Any, schemas: list[Schema]) -> Iterator[str]:
        if isinstance(value, dict) and is_file(schemas):
            yield str(value.get("id"))
        elif isinstance(value, dict | list) and any(schemas):
            for step, part in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(part, dict | list):
                    yield from visit(part, inner(schemas, step, root))

    for name, value in values.items():
        schema = root["properties"][name]
        if "x-spider" in str(schema):
            yield from ((name, file_id) for file_id in visit(value, alternatives(schema, root)))
