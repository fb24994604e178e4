"""Which control a value gets, from its JSON Schema and from what it holds now."""

from typing import Any, NamedTuple

from spider_coordinator.model.schemas import Schema, allowed_types, alternatives, inner, is_file
from spider_coordinator.web.console.fields import Control
from spider_sdk.contracts.values import is_secret

_LONG_TEXT = 200
_MOST_COLUMNS, _MOST_CELLS = 12, 400  # A form may have 1,000 fields.
_FORMATS: dict[object, Control] = {"date": "date", "date-time": "moment", "time": "time"}
_IN_A_CELL = frozenset({"text", "area", "number", "date", "time", "moment", "select", "checkbox", "file"})


class Column(NamedTuple):
    name: str  # It is empty in a list of plain values.
    schema: Any
    required: bool


def control_for(schemas: list[Schema], root: Schema, value: Any) -> Control:
    """`value` is None if there is none yet."""
    types = _types(schemas)
    if types == {"array"}:
        items = inner(schemas, 0, root)
        if is_file(items):
            return "files" if not value else "json"
        if (choices := choices_of(items)) and _are_ticks(value or [], choices):
            return "checkboxes"
    if types in ({"array"}, {"object"}) and not is_file(schemas):
        rows = [] if value is None else value if types == {"array"} else [value]
        if _fit(rows, columns_of(schemas, root), root):
            return "table" if types == {"array"} else "group"
    return _single_control(schemas, value)


def _single_control(schemas: list[Schema], value: Any) -> Control:
    types = _types(schemas)
    if is_file(schemas):
        return "file"
    if any(map(is_secret, schemas)):
        return "password"
    if types == {"boolean"} and value is not None:
        return "checkbox"
    if choices_of(schemas):
        return "select"
    if types and types <= {"integer", "number"}:
        return "number"
    if (types and types <= {"array", "object"}) or (not types and isinstance(value, list | dict)):
        return "json"
    if any(each.get("format") == "decimal" for each in schemas):
        return "number"
    if any(each in str(value) for each in "\r\n") or any(map(_is_long, schemas)):
        return "area"
    # A browser's own control would drop a zone, or the seconds.
    known = _FORMATS.get(schemas[0].get("format"), "text") if types == {"string"} else "text"
    return known if not value or known == "date" else "text"


def choices_of(schemas: list[Schema]) -> list[Any]:
    """Return the allowed values, or nothing if the schema does not list them."""
    choices: list[Any] = []
    for schema in schemas:
        if "enum" in schema or "const" in schema:
            choices += schema.get("enum", [schema.get("const")])
        elif (types := allowed_types([schema])) and types <= {"boolean", "null"}:
            choices += [True, False] if "boolean" in types else []
        else:
            return []
    return [each for each in choices if each is not None]


def columns_of(schemas: list[Schema], root: Schema) -> list[Column]:
    """Return the parts of an object, or of a list's items. There are none if the schema does not name them all."""
    plain = [each for each in schemas if _types([each])]
    if len(plain) != 1 or "prefixItems" in plain[0]:
        return []
    schema = plain[0]
    if _types(plain) == {"array"}:
        items = alternatives(schema.get("items"), root)
        if _types(items) != {"object"}:
            return [Column("", schema["items"], False)] if _types(items) else []
        return columns_of(items, root)
    properties = schema.get("properties")
    if not isinstance(properties, dict) or schema.get("additionalProperties"):
        return []
    if len(properties) > _MOST_COLUMNS or "" in properties:
        return []
    return [Column(name, part, name in schema.get("required", ())) for name, part in properties.items()]


def _fit(rows: Any, columns: list[Column], root: Schema) -> bool:
    """Whether cells can show all that the rows hold."""
    if not columns or not isinstance(rows, list) or len(rows) * len(columns) > _MOST_CELLS:
        return False
    by_name = {each.name: alternatives(each.schema, root) for each in columns}
    if any(_single_control(schemas, None) not in _IN_A_CELL for schemas in by_name.values()):
        return False
    return all(
        isinstance(row, dict)
        and all(name in by_name and not isinstance(cell, list | dict) for name, cell in row.items())
        for row in ([{"": each} for each in rows] if "" in by_name else rows)
    )


def _are_ticks(value: Any, choices: list[Any]) -> bool:
    return isinstance(value, list) and all(each in choices and value.count(each) == 1 for each in value)


def _types(schemas: list[Schema]) -> set[str]:
    return (allowed_types(schemas) or set()) - {"null"}


def _is_long(schema: Schema) -> bool:
    return "contentMediaType" in schema or schema.get("maxLength", 0) > _LONG_TEXT
