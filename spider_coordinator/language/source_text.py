"""Where the parts of a process file stand in its text."""

import re
from typing import NamedTuple

from spider_coordinator.language.document import Document, Format, Place, Scalar, Tree, Written
from spider_coordinator.language.yaml_reader import LINE_BREAK

_ANCHOR_AND_TAG = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:\s|#.*)*)*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_DASH = re.compile(r"( *)-(?:\s+#.*|\s*)")


class Region(NamedTuple):
    """The lines of an item of an indented list, with its comments: those right above it, and those further in."""

    start: int  # at the end of the line before them, and before any empty lines
    end: int  # at the end of the last
    indent: int
    lines: range


class SourceText:
    def __init__(self, text: str, file_format: Format, document: Document) -> None:
        self.text = text
        # A block of text may end in lines that look empty.
        self._last_lines = {each.end.line for parts in document.written.values() for each in parts}
        breaks = list(re.finditer("\n" if file_format == "json" else LINE_BREAK, text))
        self._starts = [0, *(match.end() for match in breaks)]
        self._ends = [*(match.start() for match in breaks), len(text)]
        self.line_break = first[0] if (first := re.search("\r\n|\r|\n", text)) else "\n"

    def offset(self, place: Place) -> int:
        return self._starts[place.line - 1] + place.column - 1

    def span(self, written: Written) -> tuple[int, int]:
        return self.offset(written.start), self.offset(written.end)

    def is_block(self, scalar: Scalar) -> bool:
        """Whether it is a block of text, after | or >."""
        return self.text.startswith(("|", ">"), self.past_anchor(self.offset(scalar.place)))

    def past_anchor(self, start: int) -> int:
        return match.end() if (match := _ANCHOR_AND_TAG.match(self.text, start)) else start

    def end_of_line(self, start: int) -> int:
        return match.end() if (match := _REST_OF_LINE.match(self.text, start)) else start

    def before(self, place: Place) -> str:
        """Return the text of the line up to the place."""
        return self.text[self._starts[place.line - 1] : self.offset(place)]

    def is_flow(self, tree: Tree) -> bool:
        """Whether a mapping or list is in brackets, as against indented."""
        return self.text[self.past_anchor(self.offset(tree.place))] in "{["

    def region(self, item: Written) -> Region | None:
        """Return the item's lines, or None unless it has a dash with nothing before it on its line."""
        first, ahead = item.start.line - 1, self.before(item.start)
        while first and ahead.strip()[:1] in ("", "#"):
            first -= 1
            ahead = self._line(first)
        if not (dash := _DASH.fullmatch(ahead)):
            return None
        indent, last = len(dash[1]), item.end.line - 1
        while last + 1 < len(self._starts) and re.match(f" {{{indent + 1},}}#", self._line(last + 1)):
            last += 1
        while first and self._line(first - 1).startswith(" " * indent + "#"):
            first -= 1
        above = first - 1
        while above > 0 and not self._line(above).strip() and above + 1 not in self._last_lines:
            above -= 1
        return Region(self._ends[above], self._ends[last], indent, range(first, last + 1))

    def lines_of(self, item: Written) -> list[str] | None:
        if region := self.region(item):
            return [re.sub(f"^ {{,{region.indent}}}", "", self._line(index)) for index in region.lines]
        return None

    def _line(self, index: int) -> str:
        return self.text[self._starts[index] : self._ends[index]]
