"""Reads a form, of a node or of a trigger."""

from collections.abc import Collection

from spider_coordinator.language.document import Tree
from spider_coordinator.language.parameters import read_parameters
from spider_coordinator.language.plan import SUBMITTED_BY, FormStep
from spider_coordinator.language.reader import Reader
from spider_coordinator.model.schemas import Fields

_TEXT = {"type": "string"}
# What a form has besides its fields.
PARTS = Fields(
    {
        "properties": {
            "title": _TEXT,
            "description": _TEXT,
            "show": {"type": "object"},
            "users": {"anyOf": [{"type": "array", "items": _TEXT, "maxItems": 1000}, _TEXT]},
        }
    }
)


def read_form(reader: Reader, tree: Tree | None, parts: Collection[str] = tuple(PARTS.names)) -> FormStep:
    entries = reader.entries(tree, "'form'", ("fields", *parts))
    fields = read_parameters(reader, entries.values.get("fields"), "field")
    if SUBMITTED_BY in fields.names:
        reader.error(entries.key_places["fields"], f"'{SUBMITTED_BY}' is an output of every form. Rename the field.")
    return FormStep(fields, {name: reader.formula(part) for name, part in entries.values.items() if name in parts})
