"""Words for what a release offers, on the command line and in the console."""

import json
from collections.abc import Iterator

from spider_coordinator.model.schemas import Schema, alternatives, is_file
from spider_sdk.contracts.demands import Demand, Demands, Source
from spider_sdk.contracts.values import is_secret

_DEEPEST = 3
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "minItems": "length at least {}",
    "maxItems": "length at most {}",
    "pattern": "matching {}",
}


def shown_demands(demands: Demands) -> str:
    return ", ".join(str(Demand(key, wanted, Source.MODULE)) for key, wanted in demands.items()) or "none"


def field_lines(schema: Schema, is_given: bool) -> Iterator[tuple[int, str, str]]:
    """Yield each field's depth, name with type, and description. A model's fields follow it, once."""
    return _field_lines(schema, schema, is_given, [schema["properties"]])


def _field_lines(
    model: Schema, root: Schema, is_given: bool, shown: list[Schema], depth: int = 0
) -> Iterator[tuple[int, str, str]]:
    for name, field in model["properties"].items():
        field = field if isinstance(field, dict) else {}
        models: list[Schema] = []
        line = f"{name}: {_type(field, root, models)}"
        if is_given and "default" in field:
            line += f" = {json.dumps(field['default'], ensure_ascii=False)}"
        elif is_given and name not in model.get("required", ()):
            line += ", optional"
        yield depth, line, " ".join(str(field.get("description") or "").split())
        for each in models:
            if depth < _DEEPEST and each["properties"] not in shown:
                shown.append(each["properties"])
                if len(models) > 1:
                    yield depth + 1, f"{each.get('title', 'object')}:", ""
                yield from _field_lines(each, root, is_given, shown, depth + 1 + (len(models) > 1))


def _type(field: object, root: Schema, models: list[Schema], depth: int = 0) -> str:
    """The models that it names are added to `models`."""
    names = []
    for schema in alternatives(field, root):
        bounds = ", ".join(words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema)
        names.append(_plain_type(schema, root, models, depth) + (f" ({bounds})" if bounds else ""))
    return " | ".join(dict.fromkeys(names))


def _plain_type(schema: Schema, root: Schema, models: list[Schema], depth: int) -> str:
    declared = schema.get("format") or schema.get("type") or "any"
    if is_file([schema]) or is_secret(schema):
        return "secret" if is_secret(schema) else "file"
    if "x-spider" in schema:
        return str(schema["x-spider"]) + (f" ({' or '.join(schema['kinds'])})" if "kinds" in schema else "")
    if "enum" in schema or "const" in schema:
        return " | ".join(
            json.dumps(choice, ensure_ascii=False) for choice in schema.get("enum", [schema.get("const")])
        )
    if declared == "array" and depth < _DEEPEST:
        parts = schema.get("prefixItems") or [schema.get("items")]
        return f"[{', '.join(_type(part, root, models, depth + 1) for part in parts)}]"
    if declared == "object" and schema.get("properties"):
        models.append(schema)
        return str(schema.get("title", "object"))
    if declared == "object" and isinstance(values := schema.get("additionalProperties"), dict) and depth < _DEEPEST:
        return f"{{key: {_type(values, root, models, depth + 1)}}}"
    return " | ".join(declared) if isinstance(declared, list) else str(declared)
