"""The JSON Schema of a process file, for editors. The check knows more: it has the modules and the variables."""

from typing import Any, get_args

from spider_coordinator.language.parser import NODE_KEYS
from spider_coordinator.language.trigger_reader import TRIGGER_KEYS
from spider_coordinator.model.schemas import Schema
from spider_sdk.contracts.work import Screenshots

# An editor reads `id: 10` as a number, though Spider keeps it as text.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}


def _object(properties: dict[str, Any], *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _said(description: str, schema: Schema = _TEXT) -> Schema:
    return schema | {"description": description}


def _mapping(description: str, values: Any = True) -> Schema:
    return {"description": description, "type": ["object", "null"], "additionalProperties": values}


def _list(items: Schema) -> Schema:
    return {"type": "array", "minItems": 1, "items": items}


def _kinds(keys_by_kind: dict[str, tuple[str, ...]]) -> list[Schema]:
    return [
        {"required": [kind, *["branches"] * ("branches" in keys)], "propertyNames": {"enum": [kind, *keys]}}
        for kind, keys in keys_by_kind.items()
    ]


def process_file_schema() -> Schema:
    nodes = {"$ref": "#/$defs/nodes"}
    count = {"type": "integer", "minimum": 1}
    duration = {"type": "string", "examples": ["30s", "10m", "1h30m"]}
    test = _object({"version": _TEXT, "at_least": {"type": "number"}, "one_of": _list(_TEXT), "not": _TEXT})
    demands = _mapping("Capabilities that an agent must have", {"anyOf": [_TEXT, {"type": "null"}, test]})
    screenshots = _said("When screenshots appear in the log", {"enum": list(get_args(Screenshots))})
    variables = _mapping("Variables, each with its first value")
    fields = _mapping("A JSON Schema each, or {type: file}", {"type": ["object", "null"]})
    form = {"title": _TEXT, "description": _TEXT, "fields": fields}
    branch = _object({"name": _TEXT, "when": {"type": "string"}, "next": _TEXT, "nodes": nodes})
    node_keys = {
        "id": _said("Unique in the file"),
        "name": _said("The display name"),
        "description": _said("For readers"),
        "next": _said("The id of a node in the same list, or `end`"),
        "activity": _said("module/activity@major, or @release", {"type": "string", "pattern": r"^[^/@]+/[^/@]+@.+$"}),
        "inputs": _mapping("input: value"),
        "outputs": _mapping("variable: output", _TEXT),
        "demands": demands,
        "screenshots": screenshots,
        "timeout": _said("How long the activity may take", duration),
        "retry": _object(
            {
                "attempts": _said("In all, the first included", count),
                "delay": duration,
                "backoff": _said("Multiplies the delay after each attempt", {"type": "number", "minimum": 1}),
                "after_timeout": {"type": "boolean"},
            },
            "attempts",
        ),
        "on_error": _object({"next": _TEXT, "as": _said("The variable that gets the error")})
        | {"type": ["object", "null"]},
        "loop": _object(
            {
                "over": _said("A list, or an expression that gives one", {"type": ["string", "array"]}),
                "as": _said("The item's variable"),
                "parallel": _said("How many rounds run at a time", count),
            },
            "over",
        ),
        "gateway": {"enum": ["exclusive", "parallel"]},
        "branches": _list(branch | {"oneOf": [{"required": ["next"]}, {"required": ["nodes"]}]}),
        "subprocess": _object({"nodes": nodes, "variables": variables, "same_agent": {"type": "boolean"}}, "nodes"),
        "wait": {"anyOf": [duration, _object({"until": {"type": "string"}}, "until")]},
        "start_run": _object(
            {"process": _TEXT, "parameters": _mapping("parameter: value"), "start_at": {"type": "string"}}, "process"
        ),
        "form": _object(
            form
            | {
                "show": _said("label: value", {"type": ["object", "string"]}),
                "users": _said(
                    "Who may submit it; by default anyone who may fill in forms", {"type": ["array", "string"]}
                ),
            }
        ),
    }
    trigger_keys = {name: node_keys[name] for name in ("id", "name", "description", "inputs", "timeout", "demands")} | {
        "environment": _said("Where its runs are"),
        "parameters": _mapping("parameter: value"),
        "schedule": _said("Minute, hour, day of the month, month and day of the week", {"type": "string"}),
        "zone": _said("Such as Europe/Amsterdam; by default UTC"),
        "overlap": {"enum": ["allow", "skip"]},
        "webhook": {"enum": [None, True, {}]},
        "form": _object(form) | {"type": ["object", "null"]},
        "queue": _said("The queue's name"),
        "trigger": node_keys["activity"] | {"description": "module/trigger@major, or @release"},
        "every": _said("How often it is polled", duration),
    }
    trigger = _object(trigger_keys, "id", "environment") | {"oneOf": _kinds(TRIGGER_KEYS)}
    file_keys = {
        "$schema": {"type": "string"},
        "format": {"const": 1},
        "process": _said("The name by which it is started"),
        "title": _TEXT,
        "description": _TEXT,
        "parameters": fields,
        "variables": variables,
        "demands": demands,
        "screenshots": screenshots,
        "triggers": {"type": ["array", "null"], "items": trigger},
        "nodes": nodes,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Spider process file",
        **_object(file_keys, "process", "nodes"),
        "$defs": {"nodes": _list(_object(node_keys, "id") | {"oneOf": _kinds(NODE_KEYS)})},
    }
