"""Forms: their fields, reading what was typed, and putting a refusal beside the field that it is about."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, Literal

from aiohttp import web

from spider_coordinator.model.errors import Invalid, Refused
from spider_coordinator.model.times import parse_duration, past_gap
from spider_coordinator.web.api.form_bodies import FormValue
from spider_coordinator.web.console.routing import Redirect, View
from spider_sdk.contracts.values import storable

Control = Literal[
    "text", "password", "number", "date", "time", "moment", "duration", "area", "json", "lines", "code", "select",
    "radios", "checkbox", "checkboxes", "file", "files",
]  # fmt: skip
Values = dict[str, Any]
_PREAMBLE = re.compile(r"^The (request|query) is not valid: ")


@dataclass
class Field:
    name: str
    label: str
    control: Control = "text"
    value: str | list[str] = ""  # as it is typed. A ticked checkbox has "true"
    help: str = ""
    required: bool = False
    choices: Sequence[str] | dict[str, str] = ()  # or their labels by value
    autocomplete: str = "off"
    error: str = ""

    def read(self, given: list[FormValue], zone: tzinfo) -> Any:
        """Return None if it was left empty. Raise ValueError if it cannot be read."""
        if self.control in ("file", "files"):
            return [each for each in given if isinstance(each, web.FileField)] or None
        texts = [storable(each).replace("\r\n", "\n") for each in given if isinstance(each, str)]
        if self.control == "checkboxes":
            self.value = texts
            return texts or (None if self.required else [])
        self.value = text = texts[-1] if texts else ""
        if self.control == "checkbox":
            return bool(text)
        if self.control in ("password", "area", "code", "text"):
            return text or None
        return _read(self.control, text.strip(), zone) if text.strip() else None


def _read(control: Control, text: str, zone: tzinfo) -> Any:
    match control:
        case "lines":
            return [line.strip() for line in text.splitlines() if line.strip()]
        case "json":
            try:
                return json.loads(text)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"This is not valid JSON: {error}. Text goes in double quotes.") from None
        case "duration":
            return 0 if text == "0" else parse_duration(text)
        case "moment":
            try:
                moment = datetime.fromisoformat(text)
                return (moment if moment.tzinfo else past_gap(moment.replace(tzinfo=zone))).isoformat()
            except (ValueError, OverflowError):
                raise ValueError("This is not a date and time, such as 2030-01-31 09:00.") from None
    return text


def ticked(value: object) -> str:
    return "true" if value else ""


@dataclass
class Form:
    title: str
    button: str
    back: str  # where Cancel leads, and what follows unless `submit` says otherwise
    submit: Callable[[Values], Awaitable[Redirect | View]]
    fields: list[Field] = field(default_factory=list)
    text: str = ""
    dangerous: bool = False
    template: str = "form.html"
    values: Values = field(default_factory=dict)  # for the template
    most_bytes: int | None = None
    error: str = ""

    def read(self, pairs: list[tuple[str, FormValue]], zone: tzinfo) -> Values:
        values = {}
        for each in self.fields:
            try:
                values[each.name] = each.read([value for name, value in pairs if name == each.name], zone)
                if each.required and values[each.name] is None and not each.value:
                    each.error = "This is required."
            except ValueError as error:
                each.error = str(error)
        if any(each.error for each in self.fields):
            raise Invalid("")
        return values

    def refuse(self, error: Refused) -> None:
        """Put each line of a refusal beside the field that it starts with, or whose value it quotes."""
        message, rest = str(error), []
        lines = _PREAMBLE.sub("", message).split("; ") if _PREAMBLE.match(message) else message.splitlines()
        for line in lines:
            place, _, reason = line.strip().partition(": ")
            if reason and (named := self._field_at(place)):
                about, within = named
                shown = f"{within}: {reason}" if within else reason[0].upper() + reason[1:]
                about.error = f"{about.error}\n{_readable(shown)}".strip()
            elif len(lines) == 1 and (meant := self._likely_field(line, isinstance(error, Invalid))):
                meant.error = line
            else:
                rest.append(line)
        self.error = "\n".join(rest)

    def _field_at(self, place: str) -> tuple[Field, str] | None:
        """Return the field that a place is in, and the place if it lies within that field's JSON.

        `windows.0.zone` is about the field `zone`, and `lines[2].count` about `lines`.
        """
        steps = re.split(r"[.\[]", place)
        # A parameter that is called `environment` comes before the form's own field of that name.
        by_name = {
            each.name.rpartition(".")[2]: each for each in sorted(self.fields, key=lambda each: "." in each.name)
        }
        if about := by_name.get(steps[0]):
            return about, place if about.control == "json" and len(steps) > 1 else ""
        return (about, "") if " " not in place and (about := by_name.get(steps[-1])) else None

    def _likely_field(self, line: str, is_about_a_value: bool) -> Field | None:
        quoted = (each for each in self.fields if each.control == "text" and f"'{each.value}'".lower() in line.lower())
        free = [each for each in self.fields if each.control in ("json", "code", "file")] or self.fields
        return next(quoted, free[0] if is_about_a_value and len(free) == 1 else None)


def _readable(reason: str) -> str:
    pattern = reason.removeprefix("String should match pattern ")
    return reason if pattern == reason else f"It has a character or a form that is not allowed. It must match {pattern}"


def command(
    title: str, back: str, act: Callable[[], Awaitable[Any]], done: str, warning: str = "", gone: bool = False
) -> Form:
    """Make a form with only a button. `gone` says that it deletes what the previous page showed."""

    async def submit(_: Values) -> Redirect:
        await act()
        return Redirect(back if gone else None, done)

    return Form(title, title.split()[0] if warning else title, back, submit, text=warning, dangerous=bool(warning))
