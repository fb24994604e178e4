"""A form's fields from a JSON Schema: a process's parameters, a task's questions, or a connection's settings."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from spider_coordinator.language.scalars import read_typed
from spider_coordinator.model.schemas import Fields, Schema, allowed_types, alternatives, inner, is_file
from spider_coordinator.web.api.form_bodies import FormValue
from spider_coordinator.web.api.request_bodies import TypedFields
from spider_coordinator.web.console.formatters import as_json
from spider_coordinator.web.console.forms import Control, Field, Values, ticked
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.values import is_secret

# Keeps a field of the schema apart from one of the form's own with the same name.
_PREFIX = "asked."
_LONG_TEXT = 200


class SchemaForm:
    def __init__(self, schema: Schema, current: Values | None = None, saved_secrets: Collection[str] = ()) -> None:
        self._schema = schema
        self._cleared: set[str] = set()  # the texts for which an empty field means "", and not their default
        self.fields = [self._field(name, current or {}, name in saved_secrets) for name in schema["properties"]]

    def _field(self, name: str, current: Values, is_saved: bool) -> Field:
        part = self._schema["properties"][name]
        schemas, notes = alternatives(part, self._schema), part if isinstance(part, dict) else {}
        types, value = allowed_types(schemas), current.get(name, notes.get("default"))
        required = name in self._schema.get("required", ())
        control, choices = _control(schemas, self._schema, value), dict[str, str]()
        if control == "select":
            choices = {"": ""} if value is None else {}
            for each in _choices(schemas):
                choices[_typed(each, types)] = "Yes" if each is True else "No" if each is False else _typed(each, types)
        if control in ("text", "area") and types and "string" in types and notes.get("default"):
            self._cleared.add(name)
        advice = ""
        if is_saved:
            advice = "It is set. Leave this empty to keep it."
        elif control == "json":
            advice = _json_advice(types)
        elif control == "text" and types is None:
            advice = "Text, a number, or JSON."
        text = "" if value is None or control in ("password", "file", "files") else _typed(value, types)
        return Field(
            _PREFIX + name,
            str(notes.get("title") or name[:1].upper() + name[1:].replace("_", " ")),
            "text" if control == "moment" and text else control,  # a browser's own control would drop its zone
            ticked(value) if control == "checkbox" else text,
            f"{notes.get('description') or ''} {advice}".strip(),
            required and not is_saved,
            choices,
        )

    def pairs(self, values: Values) -> list[tuple[str, FormValue]]:
        """Return the values as a plain HTML form would post them to the API."""
        pairs: list[tuple[str, FormValue]] = []
        for field in self.fields:
            name, value = field.name.removeprefix(_PREFIX), values[field.name]
            if value is None:
                if name in self._cleared:
                    pairs.append((name, ""))
            elif field.control in ("file", "files"):
                pairs += [(name, each) for each in value]
            else:
                pairs.append((name, json.dumps(value) if field.control in ("json", "checkbox") else value))
        return pairs

    async def answers(self, visit: Visit, values: Values) -> Values:
        """Convert each value to its type, and store the files."""
        typed = TypedFields(self.pairs(values), Fields(self._schema))
        return await typed.stored(visit.admission, visit.admission.organization.id)


def _json_advice(types: set[str] | None) -> str:
    """The advice has an example, since those who start runs and fill in forms need not know JSON."""
    examples = {"array": '[12.5, 80] or ["pen", "ink"]', "object": '{"name": "pen", "count": 2}'}
    fitting = [example for kind, example in examples.items() if kind in (types or ())]
    return f"As JSON, such as {fitting[0]}." if fitting else "As JSON."


def _choices(schemas: list[Schema]) -> list[Any]:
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


def _control(schemas: list[Schema], root: Schema, value: Any) -> Control:
    types = (allowed_types(schemas) or set()) - {"null"}
    if is_file(schemas):
        return "file"
    if types == {"array"} and is_file(inner(schemas, 0, root)):
        return "files"
    if any(map(is_secret, schemas)):
        return "password"
    if types == {"boolean"} and value is not None:
        return "checkbox"
    if _choices(schemas):
        return "select"
    if types and types <= {"integer", "number"}:
        return "number"
    if (types and types <= {"array", "object"}) or (not types and isinstance(value, list | dict)):
        return "json"
    if "\n" in str(value) or any(each.get("maxLength", 0) > _LONG_TEXT for each in schemas):
        return "area"
    formats: dict[object, Control] = {"date": "date", "date-time": "moment"}
    return formats.get(schemas[0].get("format"), "text") if types == {"string"} else "text"


def _typed(value: Any, types: set[str] | None) -> str:
    """Return the text that a person would type for the value."""
    with suppress(ValueError):
        if isinstance(value, str) and read_typed(value, types) == value:
            return value
    return as_json(value)
