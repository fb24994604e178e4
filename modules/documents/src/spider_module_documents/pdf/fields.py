"""The values of form fields. A field has a widget for each place where it is shown."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from pypdf.generic import ByteStringObject, NameObject, NullObject, StreamObject, create_string_object

FieldValue = str | bool | list[str] | None
_PASSWORD, _RADIO, _PUSH_BUTTON, _MULTIPLE = (1 << bit for bit in (13, 15, 16, 21))
_DEEPEST = 50


class FormField:
    """A field, from its own dictionary or that of one of its widgets."""

    def __init__(self, node: Any) -> None:
        self._chain = [node]
        while isinstance(parent := entry(self._chain[-1], "/Parent"), dict) and len(self._chain) < _DEEPEST:
            self._chain.append(parent)
        self.name = ".".join(part for each in reversed(self._chain) if (part := text_of(entry(each, "/T"))))
        self._type, self._flags = self._inherited("/FT"), int(self._inherited("/Ff") or 0)
        self.is_mark = self._type == "/Btn" and not self._flags & _PUSH_BUTTON
        self.is_password = self._type == "/Tx" and bool(self._flags & _PASSWORD)
        self.has_value = self.is_mark or (self._type in ("/Tx", "/Ch") and not self.is_password)
        self.is_formatted = any(entry(entry(each, "/AA"), "/F") for each in self._chain)
        value = self._inherited("/V")
        self._values = [text for each in (value if isinstance(value, list) else [value]) if (text := text_of(each))]

    @property
    def value(self) -> FieldValue:
        if not self.is_mark:
            is_list = self._type == "/Ch" and self._flags & _MULTIPLE
            return self._values if is_list else next(iter(self._values), None)
        states = {state for widget in self._widgets for state in _states(widget)}
        if not self._flags & _RADIO and len(states) < 2:
            return self._state is not None
        # A state can be the position of the button's name in a list.
        names = {str(index): value for index, (value, _) in enumerate(self._options())}
        return self._state and names.get(self._state, self._state)

    @property
    def shown(self) -> str:
        """What the widget shows."""
        if not self.is_mark:
            labels = dict(self._options())
            return ", ".join(labels.get(value, value) for value in self._values)
        states = _states(self._chain[0])
        is_on = self._state in states or (self._state and not states and len(self._widgets) == 1)
        return "[x]" if is_on else "[ ]"

    @property
    def _widgets(self) -> list[Any]:
        named = next((each for each in self._chain if "/T" in each), self._chain[0])
        return items(named, "/Kids") or [named]

    @property
    def _state(self) -> str | None:
        """Of a check box or a group of radio buttons; None if it is off."""
        states = self._values or (text_of(entry(widget, "/AS")) for widget in self._widgets)
        # Some programs store a name's slash in a text.
        return next((state for each in states if (state := each.removeprefix("/")).lower() not in ("", "off")), None)

    def _options(self) -> Iterator[tuple[str, str]]:
        """The value and the label of each."""
        for each in self._inherited("/Opt") or ():
            pair = option if isinstance(option := each.get_object(), list) and option else [option]
            yield text_of(pair[0]), text_of(pair[-1])

    def _inherited(self, key: str) -> Any:
        return next((found for each in self._chain if (found := entry(each, key)) is not None), None)


def fields_below(nodes: list[Any]) -> Iterator[FormField]:
    """Those at the ends of the form's tree, in order."""
    waiting, seen = nodes[::-1], set()
    while waiting:
        if isinstance(node := waiting.pop(), dict) and id(node) not in seen:
            seen.add(id(node))
            if named := [kid for kid in items(node, "/Kids") if entry(kid, "/T") is not None]:
                waiting += reversed(named)
            else:
                yield FormField(node)


def entry(node: Any, key: str) -> Any:
    """None if it is absent or null, or if `node` is no dictionary."""
    found = node[key] if isinstance(node, dict) and key in node else None
    return None if isinstance(found, NullObject) else found


def items(node: Any, key: str) -> list[Any]:
    return [each.get_object() for each in found] if isinstance(found := entry(node, key), list) else []


def text_of(value: Any) -> str:
    value = None if value is None else value.get_object()
    if isinstance(value, StreamObject):
        value = create_string_object(value.get_data())
    if isinstance(value, ByteStringObject):
        value = value.decode("utf-8", "replace")
    text = "" if value is None or isinstance(value, NullObject) else str(value)
    text = text.removeprefix("/") if isinstance(value, NameObject) else text
    return unicodedata.normalize("NFC", re.sub("[\0\ud800-\udfff]", "", re.sub(r"\r\n?", "\n", text))).strip()


def _states(widget: Any) -> set[str]:
    """The names under which it is on."""
    looks = entry(entry(widget, "/AP"), "/N")
    names = list(looks) if isinstance(looks, dict) and not isinstance(looks, StreamObject) else [entry(widget, "/AS")]
    return set(map(text_of, names)) - {"", "Off"}
