"""Forms: reading what was typed, and putting a refusal beside the field that it is about."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from spider_coordinator.model.advice import for_page
from spider_coordinator.model.errors import Invalid, Refused
from spider_coordinator.web.console.fields import Field, Posted
from spider_coordinator.web.console.routing import Redirect, View

Values = dict[str, Any]
_PREAMBLE = re.compile(r"^The (request|query) is not valid: ")
# These are pydantic's words for what a form can get wrong.
_PLAINER = (
    (r"^String should match pattern ", "It has a character or a form that is not allowed. It must match "),
    (r"^Input should be a valid integer.*", "It must be a whole number."),
    (r"^Input should be a (valid|finite) number.*", "It must be a number."),
    (r"^Input should be greater than or equal to ", "It must be at least "),
    (r"^Input should be less than or equal to ", "It must be at most "),
    (r"^Input should be ", "It must be "),
    (r"^(String|List|Value) should have (.*?)( after validation.*)?$", r"It must have \2"),
    (r"^Field required", "This is required."),
)


@dataclass
class Form:
    """If its title, text, button, fields or `about` differ when it is sent, it is shown again instead."""

    title: str
    button: str
    back: str  # where Cancel leads, and what follows unless `submit` says otherwise
    submit: Callable[[Values], Awaitable[Redirect | View]]
    fields: list[Field] = field(default_factory=list)
    text: str = ""
    dangerous: bool = False
    template: str = "form.html"
    values: Values = field(default_factory=dict)  # for the template
    most_bytes: int | None = None  # of the whole form
    most_file_bytes: int | None = None  # of its files, if the limit is not file_bytes
    about: Any = None  # Any more of the state that `submit` counts on, as JSON.
    has_steady_words: bool = True  # This is false where the title or text may differ although nothing has changed.
    insisting: str = ""  # For what may never stand still: the button that acts after one notice of a change.
    is_keyed: bool = False  # `submit` only calls a route that honours an Idempotency-Key.
    other_ways: dict[str, str] = field(default_factory=dict)  # These are links to other forms, by their labels.
    error: str = ""
    warning: str = ""

    @property
    def takes_files(self) -> bool:
        return any(each.control in ("file", "files") for top in self.fields for each in (top, *top.columns))

    def read(self, posted: Posted, zone: tzinfo) -> Values:
        return {each.name: each.read(posted, zone) for each in self.fields}

    def refuse(self, error: Refused) -> None:
        """Put each line of a refusal beside the field that it starts with, or whose value it quotes."""
        message, rest = for_page(str(error)), []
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

        `windows.0.zone` is about the field `zone`, and `lines[2].count` about `lines`, or a cell if that is a table.
        """
        steps = re.split(r"\]?\.|\]?\[", place.removesuffix("]"))
        # A parameter that is called `environment` comes before the form's own field of that name.
        by_name = {
            each.name.rpartition(".")[2]: each for each in sorted(self.fields, key=lambda each: "." in each.name)
        }
        if about := by_name.get(steps[0]):
            return _cell_at(about, steps[1:]) or about, place if about.control == "json" and len(steps) > 1 else ""
        return (about, "") if " " not in place and (about := by_name.get(steps[-1])) else None

    def _likely_field(self, line: str, is_about_a_value: bool) -> Field | None:
        quoted = (each for each in self.fields if each.control == "text" and f"'{each.value}'".lower() in line.lower())
        free = [each for each in self.fields if each.control in ("json", "code", "file")] or self.fields
        return next(quoted, free[0] if is_about_a_value and len(free) == 1 else None)


def _cell_at(table: Field, steps: list[str]) -> Field | None:
    index, *column = ["0", *steps] if table.control == "group" else steps or [""]
    rows = {str(each): cells for each, cells in enumerate(table.rows.values())}
    cells = dict(zip((each.name for each in table.columns), rows.get(index, ()), strict=False))
    return cells.get(column[0] if column else "")


def _readable(reason: str) -> str:
    for pattern, words in _PLAINER:
        reason = re.sub(pattern, words, reason)
    return reason


def command(
    title: str, back: str, act: Callable[[], Awaitable[Any]], done: str, warning: str = "", gone: bool = False
) -> Form:
    """Make a form with only a button. `gone` says that it deletes what the previous page showed."""

    async def submit(_: Values) -> Redirect:
        await act()
        return Redirect(back if gone else None, done)

    return Form(title, title.split()[0] if warning else title, back, submit, text=warning, dangerous=bool(warning))
