"""What a form showed when it was opened, to notice that it would show something else when it is sent."""

import hashlib
from copy import deepcopy
from typing import Any

from pydantic_core import to_json

from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import clipped
from spider_coordinator.web.console.forms import Form

CHANGED = "This has changed since you opened it, so nothing was done. Here is how it is now; what you typed is kept."


def digest(*parts: Any) -> str:
    return hashlib.sha256(to_json(parts, fallback=repr)).hexdigest()[:16]


class FormState:
    """Make it before the form has read what was typed."""

    def __init__(self, form: Form) -> None:
        self._form, self._fresh = form, deepcopy(form.fields)
        words = (form.title, form.text, form.button) if form.has_steady_words else ()
        self._whole = digest(words, form.about, [_shape(each) for each in form.fields])
        self._parts = {digest(each.name): digest(each.state) for each in form.fields}

    def __str__(self) -> str:
        return " ".join([self._whole, *(f"{name}:{state}" for name, state in self._parts.items())])

    def show_changes(self, seen: str) -> bool:
        """If the form differs from the one that was seen, keep only what was typed into that one, and say so."""
        if seen == str(self):
            return False
        earlier = dict(each.partition(":")[::2] for each in seen.split()[1:])
        for index, (typed, fresh) in enumerate(zip(self._form.fields, self._fresh, strict=True)):
            first = earlier.get(digest(fresh.name))
            if first in (None, digest(typed.state)):
                self._form.fields[index] = fresh
            elif first != digest(fresh.state):
                typed.error = f"It was changed meanwhile, and is now: {clipped(_shown(fresh), 2000)}"
        self._form.warning = CHANGED
        return True


def _shape(field: Field) -> Any:
    return field.name, field.control, field.required, field.choices, [_shape(each) for each in field.columns]


def _shown(field: Field) -> str:
    if field.control == "checkbox":
        return "ticked" if field.value else "not ticked"
    if not field.state:
        return "empty"
    if field.columns:
        return "".join("\n" + " · ".join(map(_shown, cells)) for cells in field.rows.values())
    return field.value if isinstance(field.value, str) else ", ".join(field.value)
