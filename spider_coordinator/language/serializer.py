"""A process file's content apart from its layout, and writing that as YAML or JSON."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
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


class Origin(NamedTuple):
    """Where a moved or copied item stands in the text."""

    written: Written
    in_flow: bool
    is_copy: bool


class Spliced(list[Content]):
    """A list that gained or lost items. Each one's origin is its earlier index, its text elsewhere, or nothing."""

    def __init__(self, items: Iterable[Content]) -> None:
        super().__init__(items)
        self.earlier_length = len(self)
        self.origins: list[int | Origin | None] = list(range(len(self)))


class Rearranged(dict[str, Content]):
    """A mapping whose keys changed. A key that is removed and set again comes back to its place.

    The keys are in their order only after `sort`, so that a change takes no longer in a large mapping.
    """

    def __init__(self, entries: dict[str, Content]) -> None:
        super().__init__(entries)
        self.earlier_keys: dict[str, str] = {}  # of those that were renamed, by the present key
        self._places = {key: place for place, key in enumerate(self, 1)}
        self._previous = [len(self), *range(len(self))]  # The places form a ring, which begins and ends at 0.

    def add(self, key: str, value: Content, before: str | None) -> None:
        if key not in self._places:
            following = self._places[before] if before is not None and before in self else 0
            self._previous.append(self._previous[following])
            self._previous[following] = self._places[key] = len(self._previous) - 1
        self[key] = value

    def rename(self, old: str, key: str) -> None:
        self.earlier_keys[key] = self.earlier_keys.pop(old, old)
        self._places[key], self[key] = self._places.pop(old), self.pop(old)

    def sort(self) -> None:
        ranks, place = dict[int, int](), 0
        while place := self._previous[place]:
            ranks[place] = -len(ranks)
        for key in sorted(self, key=lambda key: ranks[self._places[key]]):
            self[key] = self.pop(key)


class Excerpt(NamedTuple):
    """An entry or item that is fit to stand inside brackets, with its comments above and after its comma."""

    body: str
    above: Sequence[str] = ()
    after: str = ""

    @property
    def needs_lines(self) -> bool:
        return bool(self.above or self.after or "\n" in self.body)

    def text(self, comma: bool) -> str:
        return "\n".join([*self.above, self.body + ("," if comma else "") + self.after])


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


def double_quoted(text: str) -> str:
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


@dataclass(frozen=True)
class Serializer:
    is_json: bool
    mapping_step: int  # how much further in than its key an indented mapping stands
    list_step: int
    carried_lines: Callable[[Origin, Content], list[str]]  # an item from elsewhere in the file, from its dash
    carried_excerpt: Callable[[Origin, Content], Excerpt]

    def inline(self, content: Content, like: str = '"') -> str:
        """Write it with brackets, and on one line unless it has an item that was typed on several.

        `like` is the first character of the scalar that it replaces, whose quoting it keeps.
        """
        if isinstance(content, dict):
            return f"{{{', '.join(self.entry(key, value) for key, value in content.items())}}}"
        if isinstance(content, list):
            items = [self.excerpt(*each) for each in _with_origins(content)]
            if not any(item.needs_lines for item in items):
                return f"[{', '.join(item.body for item in items)}]"
            lines = "".join("\n" + item.text(comma=number < len(items)) for number, item in enumerate(items, 1))
            return f"[{hanging(lines, '  ')}\n]"
        text = content.text
        if not content.is_text:
            return text
        if not self.is_json and like == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        if not self.is_json and like != '"' and _NEEDS_NO_QUOTES.fullmatch(text) and is_only_text(text):
            return text
        return double_quoted(text)

    def entry(self, key: str, value: Content) -> str:
        return f"{self.key(key)}: {self.inline(value)}"

    def excerpt(self, item: Content, origin: object, like: str = '"') -> Excerpt:
        """Write an item of a list in brackets."""
        if isinstance(origin, Origin):
            return self.carried_excerpt(origin, item)
        return Excerpt(self.inline(item, like) or "null")

    def entry_lines(self, key: str, value: Content) -> list[str]:
        """Write an entry of a mapping as indented YAML."""
        if below := self.lines_below_key(value):
            return [f"{self.key(key)}:", *below]
        return [f"{self.key(key)}: {self.inline(value, like='')}".rstrip()]

    def lines_below_key(self, value: Content) -> list[str]:
        """Write a value as indented YAML. There are no lines for one that reads better beside its key."""
        if isinstance(value, dict):
            return indented((line for each in value.items() for line in self.entry_lines(*each)), self.mapping_step)
        items = [] if isinstance(value, Leaf) else _with_origins(value)
        if all(isinstance(item, Leaf) and not isinstance(origin, Origin) for item, origin in items):
            return []
        return indented((line for each in items for line in self.item_lines(*each)), self.list_step)

    def item_lines(self, item: Content, origin: object) -> list[str]:
        """Write an item of a list as indented YAML."""
        if isinstance(origin, Origin):
            return self.carried_lines(origin, item)
        if not isinstance(item, dict) or not item:
            return hanging(f"- {self.inline(item, like='')}".rstrip(), "  ").split("\n")
        first, *rest = (line for each in item.items() for line in self.entry_lines(*each))
        return [f"- {first}", *indented(rest, 2)]

    def key(self, key: str, like: str = "") -> str:
        return self.inline(Leaf(key, True), like)


def _with_origins(items: list[Content]) -> list[tuple[Content, object]]:
    return list(zip(items, items.origins if isinstance(items, Spliced) else [None] * len(items), strict=True))


def indented(lines: Iterable[str], spaces: int) -> list[str]:
    return [line and " " * spaces + line for line in lines]


def hanging(text: str, margin: str) -> str:
    """Indent every line but the first."""
    return re.sub("\n(?!\n|$)", "\n" + margin, text)
