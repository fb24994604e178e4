"""Names types and values in the gate's findings."""

import json
from collections.abc import Iterable, Sequence

from spider_coordinator.services.catalogue.gate.shapes import MARK, TYPES, Shape

_NAMES = {"string": "text", "integer": "whole number", "array": "list"}
_MOST_SHOWN = 8


def shown_types(shapes: Sequence[Shape]) -> str:
    if sum(shape.keys() == {"type"} for shape in shapes) >= len(TYPES) - 1:
        return "any value"
    return " or ".join(list(dict.fromkeys(map(_shown_type, shapes)))[:_MOST_SHOWN]) or "no value"


def shown_values(values: Iterable[object]) -> str:
    return listed([json.dumps(value, ensure_ascii=False)[:60] for value in values])


def listed(names: Sequence[str], most: int = _MOST_SHOWN) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _shown_type(shape: Shape) -> str:
    if "enum" in shape:
        return shown_values(shape["enum"]) if len(shape["enum"]) == 1 else f"one of {shown_values(shape['enum'])}"
    if "kinds" in shape:
        return f"connection ({listed([str(kind) for kind in shape['kinds']])})"
    name = str(shape.get(MARK) or _NAMES.get(shape["type"], shape["type"]))
    return f"{name} ({shape['format']})" if "format" in shape else name
