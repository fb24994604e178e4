"""Makes a YAML or JSON text say something else, with as few changes to it as will do."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from spider_coordinator.language.alignment import counterparts
from spider_coordinator.language.block_style import comment_lines, splice_entries, splice_items
from spider_coordinator.language.document import Document, Entries, Format, Items, Scalar, Tree, Written
from spider_coordinator.language.flow_style import bracketed, join_parts
from spider_coordinator.language.patches import GAP, Patches
from spider_coordinator.language.scalar_styles import Surroundings, restyled
from spider_coordinator.language.serializer import (
    Content,
    Excerpt,
    Leaf,
    Origin,
    Rearranged,
    Serializer,
    Spliced,
    content_of,
    hanging,
    indented,
)
from spider_coordinator.language.source_text import Region, SourceText

_ANCHORS_AND_TAGS = re.compile(r"(?:\s*[&!][^\s,\[\]{}]*)*")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def rewrite(
    text: str, file_format: Format, document: Document, wanted: Content, *, roomy: bool, quoted: Collection[str]
) -> str:
    """`document` was read from `text`, and its root is of the same kind as `wanted`.

    What is new is written on one line or, if `roomy`, as indented YAML. A block of text that says one of `quoted` is
    written in quotes instead.
    """
    rewriter = _Rewriter(SourceText(text, file_format, document), file_format == "json", roomy, quoted, {})
    rewriter.within(document.root, wanted)
    return rewriter.patches.result()


class _Rewriter:
    """Goes through the values in the order of the new text, so that it knows which anchors stand above an alias."""

    def __init__(
        self,
        source: SourceText,
        is_json: bool,
        roomy: bool,
        quoted: Collection[str],
        anchors: dict[str, Content],
        is_copy: bool = False,
    ) -> None:
        self._source, self._text, self._is_json = source, source.text, is_json
        self._roomy, self._quoted, self._is_copy = roomy, quoted, is_copy
        self._anchors = anchors  # what an alias would now give, by name
        steps = source.usual_step(Entries), source.usual_step(Items)
        self._serializer = Serializer(is_json, *steps, self._carried_lines, self._carried_excerpt)
        self.patches = Patches(source.text, source.line_break)

    def within(self, tree: Tree, wanted: Content, in_flow: bool = False) -> None:
        in_flow = in_flow or self._source.is_flow(tree)
        around = Surroundings(in_flow, 0 if in_flow else self._source.indent(tree))
        if isinstance(tree, Entries) and isinstance(wanted, dict):
            self._entries(tree, wanted, around)
        elif isinstance(tree, Items) and isinstance(wanted, list):
            self._items(tree, wanted, around)

    def value(self, written: Written, wanted: Content, around: Surroundings) -> None:
        tree, anchor = written.value, written.anchor
        if written.is_alias:
            if self._anchors.get(anchor or "") != wanted:
                self.patches.replace(*self._source.span(written), self._inline(wanted, written))
            return
        if isinstance(tree, Scalar) and content_of(tree) == wanted:
            if tree.text in self._quoted and self._source.end_of_header(written):
                self._replace(written, wanted, around)
        elif self._keeps_its_shape(tree, wanted, around):
            self.within(tree, wanted, around.in_flow)
        else:
            self._replace(written, wanted, around)
        if anchor and self._is_copy:
            # A name stands for one value, so the original keeps it.
            self._drop(written, f"&{re.escape(anchor)}")
        elif anchor:
            self._anchors[anchor] = wanted

    def _keeps_its_shape(self, tree: Tree, wanted: Content, around: Surroundings) -> bool:
        """Whether a mapping or list can be changed part by part. An empty one has no style that it could keep."""
        if isinstance(tree, Scalar) or not isinstance(wanted, dict if isinstance(tree, Entries) else list):
            return False
        parts, is_flow = self._source.parts(tree), self._source.is_flow(tree)
        if not parts or not wanted:
            return not parts and not wanted
        if isinstance(tree, Entries):  # a pair such as [a: 1] has no brackets to hold a second
            return is_flow or not around.in_flow or (isinstance(wanted, dict) and tree.values.keys() == wanted.keys())
        return is_flow or (len(parts) == len(wanted) and not isinstance(wanted, Spliced)) or bool(self._regions(tree))

    def _regions(self, tree: Items) -> list[Region]:
        """Return the lines of each item, or nothing if one has no lines of its own."""
        found = [region for each in self._source.parts(tree) if (region := self._source.region(each))]
        return found if len(found) == len(tree.items) else []

    def _items(self, tree: Items, wanted: list[Content], around: Surroundings) -> None:
        parts, origins = self._source.parts(tree), _origins(tree, wanted)
        excerpts, lines = defaultdict[int, list[Excerpt]](list), defaultdict[int, list[list[str]]](list)
        kept = [origin for origin in origins if isinstance(origin, int)]
        following = iter([*kept, len(parts)])
        ahead_of = next(following)
        for item, origin in zip(wanted, origins, strict=True):
            if isinstance(origin, int):
                self.value(parts[origin], item, around)
                ahead_of = next(following)
            elif around.in_flow:
                excerpts[ahead_of].append(self._serializer.excerpt(item, origin, like=self._quoting(parts)))
            else:
                lines[ahead_of].append(self._serializer.item_lines(item, origin))
        gone = set(range(len(parts))).difference(kept)
        if around.in_flow and (gone or excerpts):
            for extent in (self._source.extent(parts[index]) for index in gone):
                self.patches.replace(extent.first, extent.end, GAP)
                self.patches.replace(extent.comment, extent.last, GAP)
            join_parts(self._source, self.patches, parts, gone, excerpts)
        elif gone or lines:
            splice_items(self._source, self.patches, self._regions(tree), gone, lines)

    def _entries(self, tree: Entries, wanted: dict[str, Content], around: Surroundings) -> None:
        parts, keys = self._source.parts(tree), _present_keys(wanted)
        kept: dict[str, int] = {}
        merged: dict[str, Content] = {}
        for index, written in enumerate(parts):
            old = written.key.text if written.key else ""
            if (key := keys.get(old)) is not None:
                if key != old:
                    start, end = self._source.key_span(written)
                    self.patches.replace(start, end, self._serializer.key(key, like=self._text[start]))
                self.value(written, wanted[key], around)
                kept[key] = index
            elif old == "<<" and (given := self._merged(written)) is not None and given.keys() <= wanted.keys():
                self.value(written, self._now(written), around)
                kept[old], merged = index, given
        added: dict[int, list[str]] = {}
        waiting: list[str] = []
        for key, value in wanted.items():
            if key in kept and waiting:
                added[kept[key]], waiting = waiting, []
            elif key not in kept and merged.get(key) != value:
                waiting.append(self._entry(key, value, around))
        if waiting:
            added[len(parts)] = waiting
        gone = set(range(len(parts))).difference(kept.values())
        if added and not parts:  # only the root, which has no key to be written anew from
            self.patches.insert(self._source.past_anchor(self._source.offset(tree.place)) + 1, ", ".join(waiting))
        elif around.in_flow and (gone or added):
            for written in (parts[index] for index in gone):
                start, end = self._source.key_span(written)[0], self._source.offset(written.end)
                self.patches.replace(start, end, comment_lines(self._source, written) + GAP)
            excerpts = {index: [Excerpt(entry) for entry in entries] for index, entries in added.items()}
            join_parts(self._source, self.patches, parts, gone, excerpts)
        elif gone or added:
            splice_entries(self._source, self.patches, parts, gone, added)

    def _entry(self, key: str, value: Content, around: Surroundings) -> str:
        if around.in_flow or not self._roomy:
            return self._serializer.entry(key, value)
        return "\n".join(self._serializer.entry_lines(key, value))

    def _quoting(self, items: list[Written]) -> str:
        """Return the first character of the first item, whose quoting new texts in the list follow."""
        return self._text[self._source.value_span(items[0])[0]] if isinstance(items[0].value, Scalar) else '"'

    def _now(self, written: Written) -> Any:
        """Return what a merge's value gives if its text is left alone, or None if its anchor is gone."""
        if written.is_alias:
            return self._anchors.get(written.anchor or "")
        if isinstance(written.value, Items):
            return [self._now(each) for each in self._source.parts(written.value)]
        return content_of(written.value)

    def _merged(self, merge: Written) -> dict[str, Content] | None:
        sources = now if isinstance(now := self._now(merge), list) else [now]
        if not all(isinstance(source, dict) for source in sources):
            return None
        return {key: value for source in reversed(sources) for key, value in source.items()}

    def _replace(self, written: Written, wanted: Content, around: Surroundings) -> None:
        """Write another value, and keep the key, anchor and comments. A tag goes, since it may no longer fit."""
        source, tree = self._source, written.value
        start, end = source.value_span(written)
        self._drop(written, r"![^\s,\[\]{}]*")
        if isinstance(tree, Scalar) and isinstance(wanted, Leaf) and (new := self._restyled(written, wanted, around)):
            self.patches.replace(start, end, new)
            return
        below = self._serializer.lines_below_key(wanted) if self._roomy and written.key and not around.in_flow else []
        like = self._text[start:end][:1] if isinstance(tree, Scalar) and start < end else "" if self._roomy else '"'
        if isinstance(wanted, Leaf) and wanted.text in self._quoted and source.end_of_header(written):
            like = '"'
        new = "" if below else self._inline(wanted, written, like)
        lines = "".join(f"\n{line}" for line in indented(below, around.indent))
        colon = source.sign(":", source.key_span(written)[1]) if written.key else None
        if colon and not (isinstance(tree, Scalar) or around.in_flow or source.is_flow(tree)):
            # The new value stands beside the key, and the old one's lines go as if each part had been removed.
            opening = _ANCHORS_AND_TAGS.match(self._text, colon + 1)
            at = opening.end() if opening else start
            self.patches.insert(at, new and f" {new}")
            self.patches.insert(source.end_of_line(at), lines)
            self.within(tree, {} if isinstance(tree, Entries) else [])
            return
        if header := source.end_of_header(written):
            self.patches.replace(min(source.end_of_line(header), end), end, lines)
            end, lines = header, ""
        elif not isinstance(tree, Scalar):
            # The items of an emptied list have taken their comments along.
            self.patches.insert(source.key_span(written)[0], comment_lines(source, written, without_items=wanted == []))
        if start == end:
            new = (":" if written.key and not colon else "") + (new and f" {new}")
        while not new and self._text[start - 1] in " \t":
            start -= 1
        self.patches.replace(start, end, new or GAP * source.starts_line(start))
        self.patches.insert(source.end_of_line(end), lines)

    def _restyled(self, written: Written, wanted: Leaf, around: Surroundings) -> str | None:
        start, end = self._source.value_span(written)
        if self._is_json or not wanted.is_text or start == end or wanted.text in self._quoted:
            return None
        return restyled(_LINE_BREAK.sub("\n", self._text[start:end]), wanted.text, around, end == len(self._text))

    def _inline(self, wanted: Content, replaced: Written, like: str = '"') -> str:
        margin = self._source.margin(self._source.offset(replaced.start))
        return hanging(self._serializer.inline(wanted, like), margin)

    def _drop(self, written: Written, pattern: str) -> None:
        """Take out the value's anchor or tag, with the space on one side of it."""
        start, end = self._source.offset(written.start), self._source.value_span(written)[0]
        if match := re.compile(rf"({pattern})([ \t]*+(?![#\r\n]))?").search(self._text, start, end):
            first = match.start()
            while match[2] is None and self._text[first - 1] in " \t":
                first -= 1
            self.patches.replace(first, match.end(), "")

    def _carried(self, origin: Origin, item: Content, start: int, end: int, indent: int) -> list[str]:
        """Return an item's lines as they were typed, but with the aliases written out that do not hold here."""
        inner = _Rewriter(self._source, self._is_json, self._roomy, self._quoted, self._anchors, origin.is_copy)
        inner.value(origin.written, item, Surroundings(origin.in_flow, indent))
        return _LINE_BREAK.split(inner.patches.result(start, end))

    def _carried_lines(self, origin: Origin, item: Content) -> list[str]:
        if origin.in_flow:
            body, above, after = self._carried_excerpt(origin, item)
            return [*above, *hanging(f"- {body}{after}", "  ").split("\n")]
        if not (region := self._source.region(origin.written)):
            return self._serializer.item_lines(item, None)
        return _dedented(self._carried(origin, item, region.first, region.end, region.indent), region.indent)

    def _carried_excerpt(self, origin: Origin, item: Content) -> Excerpt:
        if not origin.in_flow:
            return bracketed(self._carried_lines(origin, item), self._anchors)
        start, extent = self._source.offset(origin.written.start), self._source.extent(origin.written)
        first, *rest = self._carried(origin, item, start, extent.end, 0)
        margins = [len(line) - len(line.lstrip()) for line in rest if line.strip()]
        body = "\n".join([first, *_dedented(rest, min([origin.written.start.column - 1, *margins]))])
        above = [line.strip() for line in _LINE_BREAK.split(self._text[extent.first : start])[:-1]]
        return Excerpt(body, above, self._text[extent.comment : extent.last])


def _dedented(lines: list[str], spaces: int) -> list[str]:
    return [re.sub(f"^[ \t]{{,{spaces}}}", "", line) for line in lines]


def _origins(tree: Items, wanted: list[Content]) -> list[int | Origin | None]:
    if isinstance(wanted, Spliced) and wanted.earlier_length == len(tree.items):
        return wanted.origins
    if len(wanted) == len(tree.items):
        return list(range(len(wanted)))
    # The list was set as a whole, so the items that stay are known only by what they say.
    found = counterparts([repr(content_of(item)) for item in tree.items], [repr(item) for item in wanted])
    return [found.get(index) for index in range(len(wanted))]


def _present_keys(wanted: dict[str, Content]) -> dict[str, str]:
    """Return each wanted key by the key that its entry had."""
    earlier = wanted.earlier_keys if isinstance(wanted, Rearranged) else {}
    unchanged = {key: key for key in wanted if key not in earlier}
    return unchanged | {old: key for key, old in earlier.items() if key in wanted}
