"""Makes a YAML or JSON text say something else, with as few changes to it as will do."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

from spider_coordinator.language.document import Document, Entries, Format, Items, Place, Scalar, Style, Tree, Written
from spider_coordinator.language.serializer import Content, Leaf, Serializer, Spliced, content_of, indented
from spider_coordinator.language.source_text import Region, SourceText

K = TypeVar("K")
_UP_TO_COMMA = re.compile(r"\s*(?:#[^\r\n]*[\r\n]\s*)*,")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_TAG = re.compile(r"(#.*)|!\S*[ \t]*")
_GAP = "\0"  # stands where text was taken out, until the white space around it is tidied; no file can hold one


def rewrite(
    text: str,
    file_format: Format,
    document: Document,
    wanted: Content,
    *,
    roomy: bool,
    verbatim: bool,
    quoted: Collection[str],
) -> str:
    """`document` was read from `text`, and its root is of the same kind as `wanted`.

    What is new is written on one line or, if `roomy`, as indented YAML. An item that comes from elsewhere in the
    file keeps its text if `verbatim`. A block of text that says one of `quoted` is written in quotes instead.
    """
    rewriter = _Rewriter(text, file_format, document, roomy, verbatim, quoted)
    rewriter.within(document.root, wanted)
    return rewriter.result()


class _Rewriter:
    def __init__(
        self, text: str, file_format: Format, document: Document, roomy: bool, verbatim: bool, quoted: Collection[str]
    ) -> None:
        self._text, self._is_json, self._written = text, file_format == "json", document.written
        self._source = source = SourceText(text, file_format, document)
        self._line_break, self._offset, self._span = source.line_break, source.offset, source.span
        self._serializer = Serializer(self._is_json, source.lines_of if verbatim else lambda _: None)
        self._roomy, self._verbatim, self._quoted = roomy, verbatim, quoted
        self._edits: list[tuple[int, int, str]] = []
        self._says: dict[int, Content] = {}  # what an alias would now give, by the id() of the tree that it named

    def result(self) -> str:
        pieces, done = [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._text[done:start], new]
            done = end
        lines = re.split("(?<=\n)|(?<=\r)(?!\n)", "".join([*pieces, self._text[done:]]))
        return "".join(_tidied(line) if _GAP in line else line for line in lines)

    def within(self, tree: Tree, wanted: Content) -> None:
        if isinstance(tree, Entries) and isinstance(wanted, dict):
            self._entries(tree, wanted)
        elif isinstance(tree, Items) and isinstance(wanted, Spliced):
            self._splice(tree, wanted)
        elif isinstance(tree, Items) and isinstance(wanted, list):
            for written, item in zip(self._written[id(tree)], wanted, strict=True):
                self._value(written, item)

    def _value(self, written: Written, wanted: Content, in_flow: bool = True) -> None:
        tree = written.value
        start, end = self._span(written)
        if written.is_alias:
            if self._says.get(id(tree)) != wanted:
                self._edits.append((start, end, self._serializer.inline(wanted)))
            return
        if isinstance(tree, Scalar) and content_of(tree) == wanted:
            if tree.text in self._quoted and self._source.is_block(tree):
                self._replace_scalar(tree, start, end, wanted, like='"')
        elif isinstance(tree, Scalar) and isinstance(wanted, Leaf) and (tree.text or tree.style is Style.TEXT):
            self._replace_scalar(tree, start, end, wanted)
        elif self._keeps_its_shape(tree, wanted):
            self.within(tree, wanted)
        else:
            # Replace the key too, since a list may be indented no deeper than its key, and an empty value has no place.
            start = self._offset(written.key.place) if written.key else start
            if written.key:
                new = self._entry(written.key.text, wanted, written.key.place, in_flow)
            else:
                new = (" " if start == end else "") + self._serializer.inline(wanted)
            emptied = isinstance(wanted, Spliced) and not wanted  # its items have taken their comments along
            self._edits.append((start, end, ("" if emptied else self._comments(written)) + new))
            return
        self._says[id(tree)] = wanted

    def _replace_scalar(self, old: Scalar, start: int, end: int, wanted: Content, like: str = "") -> None:
        """Replace a scalar, and keep its anchor and a comment after | or >.

        Its tag goes, since that may no longer fit.
        """
        value_start = min(self._source.past_anchor(start), end)
        anchor = _TAG.sub(r"\1", self._text[start:value_start])
        new = self._serializer.inline(wanted, like=like or self._text[value_start : value_start + 1])
        if self._source.is_block(old):
            header = self._text[value_start : self._source.end_of_line(value_start)]
            new += "".join(f"  {comment}" for comment in _COMMENT.findall(header))
        self._edits.append((start, end, f"{anchor} {new}" if anchor[-1:].strip() else anchor + new))

    def _keeps_its_shape(self, tree: Tree, wanted: Content) -> bool:
        if isinstance(tree, Entries) and isinstance(wanted, dict):
            return tree.values.keys() == wanted.keys() or not tree.values.keys().isdisjoint(wanted)
        if isinstance(tree, Items) and isinstance(wanted, Spliced):
            return bool(tree.items and wanted) and (self._source.is_flow(tree) or self._regions(tree) is not None)
        return isinstance(tree, Items) and isinstance(wanted, list) and len(tree.items) == len(wanted)

    def _regions(self, tree: Items) -> list[Region] | None:
        found = [region for each in self._written[id(tree)] if (region := self._source.region(each))]
        return found if len(found) == len(tree.items) else None

    def _splice(self, tree: Items, wanted: Spliced) -> None:
        items, kept = self._written[id(tree)], {each for each in wanted.origins if isinstance(each, int)}
        regions = None if self._source.is_flow(tree) else self._regions(tree)
        if regions is None:
            self._splice_flow(items, wanted, set(range(len(items))) - kept)
            return
        at = regions[0].start
        for item, origin in zip(wanted, wanted.origins, strict=True):
            if isinstance(origin, int):
                self._value(items[origin], item)
                at = regions[origin].end
            else:
                lines = indented(self._serializer.item_lines(item, origin), regions[0].indent)
                self._edits.append((at, at, self._line_break.join(["", *lines])))
        self._edits += [(each.start, each.end, "") for index, each in enumerate(regions) if index not in kept]

    def _splice_flow(self, items: list[Written], wanted: Spliced, gone: set[int]) -> None:
        between, added = self._between(items[0].start, in_flow=True), list[str]()
        for item, origin in zip(wanted, wanted.origins, strict=True):
            if isinstance(origin, int):
                start = self._offset(items[origin].start)
                self._edits.append((start, start, between.join([*added, ""])))
                self._value(items[origin], item)
                added = []
            elif origin and self._is_json and self._verbatim:
                added.append(self._text[slice(*self._span(origin))])
            else:
                added.append(self._serializer.inline(item) or "null")
        start, end = self._span(items[-1])
        if added and len(items) - 1 in gone:
            gone.remove(len(items) - 1)
            self._edits.append((start, end, between.join(added)))
        elif added:
            self._edits.append((end, end, between.join(["", *added])))
        self._edits += [(*self._span(items[index]), _GAP) for index in gone]
        self._remove_commas(dict(enumerate(items)), gone)

    def _between(self, first: Place, in_flow: bool) -> str:
        """Return the separator for the entries or items that begin at `first`."""
        if in_flow and self._source.before(first).strip():
            return ", "
        ahead = self._source.before(first)
        return ("," if in_flow else "") + self._line_break + (" " * len(ahead) if ahead.strip() else ahead)

    def _entries(self, tree: Entries, wanted: dict[str, Content]) -> None:
        entries = {each.key.text: each for each in self._written[id(tree)] if each.key}
        kept: dict[str, Written] = {}
        merged: dict[str, Content] = {}
        in_flow = self._source.is_flow(tree)
        for key, written in entries.items():
            if key in wanted:
                self._value(written, wanted[key], in_flow)
                kept[key] = written
            elif key == "<<" and (given := self._merged(written)) is not None and given.keys() <= wanted.keys():
                self._value(written, self._now(written))
                kept[key], merged = written, given
        starts = {key: self._offset(each.key.place) for key, each in entries.items() if each.key}
        first = next(each.key.place for each in entries.values() if each.key) if entries else tree.place
        between = self._between(first, in_flow)
        added: list[str] = []
        for key, value in wanted.items():
            if key in kept and added:
                self._edits.append((starts[key], starts[key], between.join([*added, ""])))
                added = []
            elif key not in kept and merged.get(key) != value:
                added.append(self._entry(key, value, first, in_flow))
        gone = [key for key in entries if key not in kept]
        if added and not entries:  # only the root, which has no key to be written anew from
            inside = self._source.past_anchor(self._offset(tree.place)) + 1
            self._edits.append((inside, inside, ", ".join(added)))
        elif added and next(reversed(entries)) in gone:
            last = entries[key := gone.pop()]
            self._edits.append((starts[key], self._span(last)[1], self._comments(last) + between.join(added)))
        elif added:
            end = self._span(next(reversed(entries.values())))[1]
            end = end if in_flow else self._source.end_of_line(end)
            self._edits.append((end, end, between.join(["", *added])))
        for key in gone:
            self._edits.append((starts[key], self._span(entries[key])[1], self._comments(entries[key]) + _GAP))
        if in_flow and gone:
            self._remove_commas(entries, set(gone))

    def _remove_commas(self, entries: Mapping[K, Written], gone: set[K]) -> None:
        last_kept = [key for key in entries if key not in gone][-1:]
        for key in gone.union(last_kept if list(entries)[-1] in gone else ()):
            if comma := _UP_TO_COMMA.match(self._text, self._span(entries[key])[1]):
                self._edits.append((comma.end() - 1, comma.end(), _GAP if key in gone else ""))

    def _now(self, written: Written) -> Any:
        """Return what a merge's value gives if its text is left alone, or None if its anchor is gone."""
        if written.is_alias:
            return self._says.get(id(written.value))
        if isinstance(written.value, Items):
            return [self._now(each) for each in self._written[id(written.value)]]
        return content_of(written.value)

    def _merged(self, merge: Written) -> dict[str, Content] | None:
        sources = now if isinstance(now := self._now(merge), list) else [now]
        if not all(isinstance(source, dict) for source in sources):
            return None
        return {key: value for source in reversed(sources) for key, value in source.items()}

    def _comments(self, written: Written) -> str:
        """Return the comments inside an entry or item that is removed, as lines to stand in its place."""
        if self._is_json:
            return ""
        place = written.key.place if written.key else written.start
        done, found = self._offset(place), []
        end = self._span(written)[1]
        for start, after in [*self._scalar_spans(written), (end, end)]:
            found += _COMMENT.findall(self._text, done, start)
            done = after
        return "".join(comment + self._line_break + " " * (place.column - 1) for comment in found)

    def _scalar_spans(self, written: Written) -> Iterator[tuple[int, int]]:
        if written.is_alias or isinstance(written.value, Scalar):
            yield self._span(written)
        else:
            for each in self._written[id(written.value)]:
                yield from self._scalar_spans(each)

    def _entry(self, key: str, value: Content, place: Place, in_flow: bool) -> str:
        if in_flow or not self._roomy:
            return self._serializer.entry(key, value)
        first, *rest = self._serializer.entry_lines(key, value)
        return self._line_break.join([first, *indented(rest, place.column - 1)])


def _tidied(line: str) -> str:
    if not line.replace(_GAP, "").strip():
        return ""
    first, *others = line.split(_GAP)
    pieces = [first, *filter(None, (piece.lstrip(" \t") for piece in others))]
    if len(pieces) == 1 or pieces[-1][0] in "}\r\n":
        last_before_end = max(len(pieces) - 2, 0)
        pieces[last_before_end] = pieces[last_before_end].rstrip(" \t") or pieces[last_before_end]
    return "".join(pieces)
