"""A schema, the value that is there already, and the control that they get."""

from spider_sdk.contracts.work import FILE_SCHEMA

TEXT, NULL = {"type": "string"}, {"type": "null"}
LINE = {"type": "object", "properties": {"sku": TEXT, "count": {"type": "integer"}}, "required": ["sku"]}
COLOURS = {"type": "array", "items": {"enum": ["red", "green"]}}
CASES = [
    (TEXT, None, "text"),
    (TEXT, "one\ntwo", "area"),
    (TEXT | {"maxLength": 2000}, None, "area"),
    (TEXT | {"contentMediaType": "text/plain"}, None, "area"),
    ({"anyOf": [TEXT, NULL]}, None, "text"),
    (TEXT | {"format": "date"}, "2030-01-31", "date"),
    (TEXT | {"format": "time"}, None, "time"),
    (TEXT | {"format": "date-time"}, None, "moment"),
    (TEXT | {"format": "date-time"}, "2030-01-31T09:00:00+02:00", "text"),
    (TEXT | {"format": "decimal"}, None, "number"),
    ({"type": "integer"}, None, "number"),
    ({"anyOf": [{"type": "number"}, NULL]}, 1.5, "number"),
    ({"type": "boolean"}, False, "checkbox"),
    ({"type": "boolean"}, None, "select"),
    ({"enum": ["a", "b"]}, None, "select"),
    (dict(FILE_SCHEMA), None, "file"),
    ({"type": "array", "items": dict(FILE_SCHEMA)}, None, "files"),
    (COLOURS, ["red"], "checkboxes"),
    (COLOURS, ["red", "red"], "table"),
    ({"type": "array", "items": TEXT}, None, "table"),
    ({"type": "array", "items": LINE}, [{"sku": "A-1"}], "table"),
    ({"type": "array", "items": LINE}, [{"sku": "A-1", "colour": "red"}], "json"),
    ({"type": "array", "items": LINE}, [{"sku": "A-1"}] * 201, "json"),
    ({"type": "array", "items": {"type": "array"}}, None, "json"),
    (LINE, None, "group"),
    ({"type": "object"}, None, "json"),
    ({"type": "array"}, None, "json"),
    ({}, None, "text"),
    ({}, [1], "json"),
]
