"""The fields in which a queue's entry is typed, if the queue has a schema."""

from typing import Any

from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.schemas import Fields, Schema
from spider_coordinator.services.resources.queue_options import entry_fields
from spider_coordinator.web.console.forms import Values
from spider_coordinator.web.console.schema_form import SchemaForm
from spider_coordinator.web.console.visit import Visit


def can_show(schema: Schema, value: Any) -> bool:
    """The schema may have changed since the entry was added, and its controls could then lose a part of it."""
    return entry_fields(schema).problem("value", value) is None


class EntryForm:
    """An object gets a field for each property, and anything else the one field Value."""

    def __init__(self, schema: Schema, value: Any = None) -> None:
        self._is_object = schema.get("type") == "object" and bool(schema.get("properties"))
        if self._is_object:
            self._schema, self._current = schema, value or {}
        else:
            self._schema = entry_fields({"title": "Value"} | schema).schema | {"required": ["value"]}
            self._current = {} if value is None else {"value": value}
        self._form = SchemaForm(self._schema, self._current)
        self.fields = self._form.fields

    async def value(self, visit: Visit, values: Values) -> Any:
        """Keys that the schema does not name have no field, and stay as they are."""
        answers, checked = await self._form.answers(visit, values), Fields(self._schema)
        if lines := checked.problems(answers, "field"):
            raise Invalid("\n".join(lines))
        kept = {name: each for name, each in self._current.items() if name in answers or name not in checked.names}
        return kept | answers if self._is_object else answers["value"]
