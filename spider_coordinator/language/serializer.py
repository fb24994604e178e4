"""A process file's content apart from its layout, and writing that as YAML or JSON."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from spider_coordinator.language.document import Items, Scalar, Style, Tree, Written
from spider_coordinator.language.scalars import read_plain

# JSON takes these as they are, but YAML refuses them or reads them as line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NEEDS_NO_QUOTES = re.compile(r"\w[\w./@+-]*(?: [\w./@+-]+)*")


class Leaf(NamedTuple):
    text: str
    is_text: bool  # as against a number, a boolean or null, or something that its destination may read as one


Content = Leaf | list["Content"] | dict[str, "Content"]


class Spliced(list[Content]):
    """A list that gained or lost items. Each one's origin is its earlier index, its text elsewhere, or nothing."""

    def __init__(self, items: Iterable[Content]) -> None:
        super().__init__(items)
        self.origins: list[int | Written | None] = list(range(len(self)))


def content_of(tree: Tree) -> Content:
    if isinstance(tree, Scalar) and tree.tagged is not None:
        return Leaf(tree.tagged, False)
    if isinstance(tree, Scalar):
        return Leaf(tree.text, tree.style is Style.TEXT or is_only_text(tree.text))
    if isinstance(tree, Items):
        return [content_of(item) for item in tree.items]
    return {key: content_of(value) for key, value in tree.values.items()}


def content_of_value(value: Any) -> Content:
    if isinstance(value, Leaf):
        return value
    if isinstance(value, dict):
        return {key: content_of_value(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [content_of_value(part) for part in value]
    return Leaf(value, True) if isinstance(value, str) else Leaf(json.dumps(value, allow_nan=False), False)


def is_only_text(plain: str) -> bool:
    return isinstance(read_plain(plain, {"boolean", "null", "integer", "number"}), str)


@dataclass(frozen=True)
class Serializer:
    is_json: bool
    lines_of: Callable[[Written], list[str] | None]  # an item of an indented list as it was typed, from its dash

    def inline(self, content: Content, like: str = '"') -> str:
        """Write it on one line.

        `like` is the first character of the scalar that it replaces, whose quoting it keeps.
        """
        if isinstance(content, dict):
            return f"{{{', '.join(self.entry(key, value) for key, value in content.items())}}}"
        if isinstance(content, list):
            return f"[{', '.join(self.inline(item) or 'null' for item in content)}]"
        text = content.text
        if not content.is_text:
            return text
        if not self.is_json and like == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        if not self.is_json and like != '"' and _NEEDS_NO_QUOTES.fullmatch(text) and is_only_text(text):
            return text
        return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))

    def entry(self, key: str, value: Content) -> str:
        return f"{self._key(key)}: {self.inline(value)}"

    def entry_lines(self, key: str, value: Content) -> list[str]:
        """Write an entry of a mapping as indented YAML."""
        if isinstance(value, Leaf) or not value or all(isinstance(item, Leaf) for item in value):
            return [f"{self._key(key)}: {self.inline(value, like='')}".rstrip()]
        if isinstance(value, dict):
            below = [line for each in value.items() for line in self.entry_lines(*each)]
        else:
            origins = value.origins if isinstance(value, Spliced) else [None] * len(value)
            below = [line for each in zip(value, origins, strict=True) for line in self.item_lines(*each)]
        return [f"{self._key(key)}:", *indented(below, 2)]

    def item_lines(self, item: Content, origin: object) -> list[str]:
        """Write an item of a list as indented YAML."""
        if isinstance(origin, Written) and (typed := self.lines_of(origin)):
            return typed
        if not isinstance(item, dict) or not item:
            return [f"- {self.inline(item, like='')}".rstrip()]
        first, *rest = (line for each in item.items() for line in self.entry_lines(*each))
        return [f"- {first}", *indented(rest, 2)]

    def _key(self, key: str) -> str:
        return self.inline(Leaf(key, True), like="")


def indented(lines: Iterable[str], spaces: int) -> list[str]:
    return [line and " " * spaces + line for line in lines]
