"""Where the parts of a process file stand in its text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from spider_coordinator.language.document import Document, Entries, Format, Items, Place, Scalar, Tree, Written
from spider_coordinator.language.yaml_reader import LINE_BREAK

_SKIPPED = r"(?:\s|#[^\r\n]*+)*+"
_ANCHOR_AND_TAG = re.compile(rf"(?:[&!][^\s,\[\]{{}}]*{_SKIPPED})*")
_UP_TO_SIGN = re.compile(_SKIPPED)
_BLANK = re.compile(r"\s*+")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_TRAILING_COMMENT = re.compile(r"(?:[ \t]*#[^\r\n]*)?")
_BLOCK_HEADER = re.compile(r"[|>][1-9+-]*")
_MARGIN = re.compile(r"(?:[ \t]|- )*")
_DASH = re.compile(r"( *)-(?:\s+#.*|\s*)")


class Region(NamedTuple):
    """The lines of an item of an indented list, with its comments: those right above it, and those further in."""

    start: int  # at the end of the line before them, and before any empty lines
    first: int  # at the start of the first
    end: int  # at the end of the last
    indent: int


class Extent(NamedTuple):
    """An entry or item inside brackets, with its comments: those right above it, and one at the end of its line."""

    first: int  # at the first comment above, or else at the part itself
    end: int  # of its value
    comma: int | None
    comment: int  # after the comma, where the space ahead of a comment begins
    last: int  # after that comment


class SourceText:
    def __init__(self, text: str, file_format: Format, document: Document) -> None:
        self.text, self._document = text, document
        # A text may end in lines that look empty, or like comments.
        self._last_lines = {each.end.line - 1 for parts in document.written.values() for each in parts}
        breaks = list(re.finditer("\n" if file_format == "json" else LINE_BREAK, text))
        self._starts = [0, *(match.end() for match in breaks)]
        self._ends = [*(match.start() for match in breaks), len(text)]
        self._returns = [*(match.start() for match in re.finditer("[\r\n]", text)), len(text)]
        self.line_break = first[0] if (first := re.search("\r\n|\r|\n", text)) else "\n"

    def parts(self, tree: Tree) -> list[Written]:
        return self._document.written[id(tree)]

    def offset(self, place: Place) -> int:
        return self._starts[place.line - 1] + place.column - 1

    def span(self, written: Written) -> tuple[int, int]:
        return self.offset(written.start), self.offset(written.end)

    def key_span(self, written: Written) -> tuple[int, int]:
        """An item has no key, and gets an empty span at its start."""
        start = self.offset(written.key.place if written.key else written.start)
        return start, self.offset(written.key_end) if written.key_end else start

    def value_span(self, written: Written) -> tuple[int, int]:
        """Return the span without the value's anchor and tag."""
        start, end = self.span(written)
        return min(self.past_anchor(start), end), end

    def past_anchor(self, start: int) -> int:
        return self._past(_ANCHOR_AND_TAG, start)

    def end_of_line(self, start: int) -> int:
        """A whole file may be one line, so this does not read up to there."""
        return self._returns[bisect_left(self._returns, min(start, len(self.text)))]

    def sign(self, sign: str, start: int) -> int | None:
        """Return the offset of a comma, colon or dash, if only white space and comments come before it."""
        at = self._past(_UP_TO_SIGN, start)
        return at if self.text.startswith(sign, at) else None

    def end_of_header(self, written: Written) -> int | None:
        """Return the offset after the | or > and its indicators, if the value is a block of text."""
        start, end = self.value_span(written)
        return match.end() if (match := _BLOCK_HEADER.match(self.text, start, end)) else None

    def before(self, at: int) -> str:
        """Return the text of the line up to the offset."""
        return self.text[self._starts[self._line_of(at)] : at]

    def margin(self, at: int) -> str:
        """Return the white space that reaches as far as the first key or value of the line."""
        start = self._starts[self._line_of(at)]
        return self.text[start : self._past(_MARGIN, start)].replace("-", " ")

    def starts_line(self, at: int) -> bool:
        return bool(_BLANK.fullmatch(self.text, self._starts[self._line_of(at)], at))

    def lines_between(self, start: int, end: int) -> int:
        return self._line_of(end) - self._line_of(start) - 1

    def is_flow(self, tree: Tree) -> bool:
        """Whether a mapping or list is in brackets, as against indented."""
        return self.text[self.past_anchor(self.offset(tree.place))] in "{["

    def indent(self, tree: Tree) -> int:
        """Return how far the keys or dashes of an indented mapping or list are from the left."""
        if key := self.parts(tree)[0].key:
            return key.place.column - 1
        return len(self.before(self.past_anchor(self.offset(tree.place))))

    def usual_step(self, kind: type[Entries | Items]) -> int:
        """Return how much further in than its key the file's first indented mapping or list stands."""
        for parts in self._document.written.values():
            for key, value, *_ in (each for each in parts if not each.is_alias):
                if key and isinstance(value, kind) and not self.is_flow(value):
                    return self.indent(value) - key.place.column + 1
        return 2

    def with_comments_above(self, at: int, indent: int | None = None) -> int:
        """Return where the comments on the lines right above begin. With `indent`, only those so far in count."""
        if not self.starts_line(at):
            return at
        line, comment = self._line_of(at), r"[ \t]*(?=#)" if indent is None else f" {{{indent}}}(?=#)"
        while line and line - 1 not in self._last_lines and (match := re.match(comment, self._line(line - 1))):
            line -= 1
            at = self._starts[line] + match.end()
        return at

    def with_comments_below(self, written: Written, indent: int) -> int:
        """Return the end of its last line, or of the comments under that which are further in than `indent`."""
        last = written.end.line - 1
        while last + 1 < len(self._starts) and re.match(f" {{{indent + 1},}}#", self._line(last + 1)):
            last += 1
        return self._ends[last]

    def region(self, item: Written) -> Region | None:
        """Return the item's lines, or None unless it has a dash with nothing before it on its line."""
        line, ahead = item.start.line - 1, self.before(self.offset(item.start))
        while line and ahead.strip()[:1] in ("", "#"):
            line -= 1
            ahead = self._line(line)
        if not (dash := _DASH.fullmatch(ahead)):
            return None
        indent = len(dash[1])
        first = self.with_comments_above(self._starts[line] + indent, indent) - indent
        above = self._line_of(first) - 1
        while above > 0 and not self._line(above).strip() and above not in self._last_lines:
            above -= 1
        return Region(self._ends[above], first, self.with_comments_below(item, indent), indent)

    def extent(self, written: Written) -> Extent:
        end = self.offset(written.end)
        comma = self.sign(",", end)
        comment = end if comma is None else comma + 1
        first = self.with_comments_above(self.key_span(written)[0])
        return Extent(first, end, comma, comment, self._past(_TRAILING_COMMENT, comment))

    def comments_in(self, written: Written, without_items: bool = False) -> list[str]:
        """Return the comments from its key to the end of its value, or only those that belong to none of its items."""
        if without_items and isinstance(written.value, Items):
            extents = map(self.extent, self.parts(written.value))
            skipped = [self.key_span(written), *((each.first, each.last) for each in extents)]
        else:
            skipped = list(self._texts(written))
        done, found = self.key_span(written)[0], []
        for start, end in [*skipped, (self.offset(written.end),) * 2]:
            found += _COMMENT.findall(self.text, done, start)
            done = end
        return found

    def _texts(self, written: Written) -> Iterator[tuple[int, int]]:
        """Yield the spans in which a # starts no comment."""
        yield self.key_span(written)
        if not (written.is_alias or isinstance(written.value, Scalar)):
            for each in self.parts(written.value):
                yield from self._texts(each)
        elif header := self.end_of_header(written):
            yield self.end_of_line(header), max(self.end_of_line(header), self.offset(written.end))
        else:
            yield self.value_span(written)

    def _past(self, pattern: re.Pattern[str], start: int) -> int:
        return match.end() if (match := pattern.match(self.text, start)) else start

    def _line_of(self, at: int) -> int:
        return bisect_right(self._starts, at) - 1

    def _line(self, index: int) -> str:
        return self.text[self._starts[index] : self._ends[index]]


def with_final_line_break(text: str, document: Document) -> str:
    """Return YAML that says the same, has its parts in the same places, and ends in a line break."""
    if text.endswith(("\n", "\r")):
        return text
    source = SourceText(text, "yaml", document)
    for last in (parts[-1] for parts in document.written.values() if parts):
        header, (start, end) = source.end_of_header(last), source.value_span(last)
        if header and end == len(text) > source.end_of_line(header):
            # The line break would become part of this block of text, unless a dash strips it.
            text = text[:start] + re.sub("[+-]", "", text[start:header]) + "-" + text[header:]
            break
    return text + source.line_break
