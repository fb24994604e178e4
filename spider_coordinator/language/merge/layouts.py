"""A process file's text, cut up by node, so that a node's lines can be merged wherever it has been moved."""

import re
from bisect import bisect_right
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from spider_coordinator.language.document import Entries, Items, Scalar, Tree
from spider_coordinator.language.formulas import Path
from spider_coordinator.language.parser import NO_LIMITS, read_document
from spider_coordinator.language.source import Source
from spider_coordinator.language.source_text import Region, SourceText
from spider_coordinator.language.yaml_reader import LINE_BREAK

_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")


class Line(NamedTuple):
    text: str  # with its line break
    is_indented: bool  # Its node's indentation has been taken off. An empty line, or one further out, has none.


class NodesHere(NamedTuple):
    """Stands for the lines of an indented list of nodes."""

    path: Path  # within the node that has the list
    indent: int


Block = list[Line | NodesHere]


class Layout:
    def __init__(self, file: Source, ids: dict[Path, str]) -> None:
        """`ids` has the nodes that get a block. Those in brackets are part of their holder's."""
        text, self._ids = file.text.removeprefix("\ufeff"), ids
        self._document = read_document(text, file.format, NO_LIMITS)
        self._source = SourceText(text, file.format, self._document)
        self._is_yaml, self.line_break = file.format == "yaml", self._source.line_break
        self._starts = starts = [0, *(each.end() for each in re.finditer(LINE_BREAK, text))]
        self._lines = [text[start:end] for start, end in pairwise(starts)]
        self.ends_its_line = starts[-1] == len(text)
        if not self.ends_its_line:
            self._lines.append(text[starts[-1] :] + self.line_break)
        self.blocks: dict[str | None, Block] = {}  # by a node's id; under None is the rest of the file
        self._cut(None, self._document.root, (), range(len(self._lines)), 0)

    def comments(self) -> Counter[str]:
        text, found, done = self._source.text, list[str](), 0
        if not self._is_yaml:
            return Counter()
        written = (each for parts in self._document.written.values() for each in parts)
        spans = sorted(self._source.span(each) for each in written if isinstance(each.value, Scalar))
        for start, end in [*spans, (len(text), len(text))]:
            found += _COMMENT.findall(text, done, start)
            if text.startswith(("|", ">"), start):
                found += _COMMENT.findall(text, start, self._source.end_of_line(start))
            done = end
        return Counter(comment.rstrip() for comment in found)

    def _cut(self, node_id: str | None, tree: Tree, path: Path, lines: range, indent: int) -> None:
        block, done = Block(), lines.start
        for at, items, regions in self._lists_in(tree, path):
            first = self._line_after(regions[0].start)
            block += self._own_lines(range(done, first), indent)
            block.append(NodesHere(at[len(path) :], regions[0].indent - indent))
            done = first
            for index, region in enumerate(regions):
                # What stands between two nodes goes with the second.
                own = range(done, self._line_after(region.end))
                self._cut(self._ids[*at, index], items.items[index], (*at, index), own, region.indent)
                done = own.stop
        self.blocks[node_id] = block + self._own_lines(range(done, lines.stop), indent)

    def _line_after(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def _own_lines(self, lines: range, indent: int) -> Block:
        return [
            Line(text[indent:], True) if text.strip() and text.startswith(" " * indent) else Line(text, False)
            for text in self._lines[lines.start : lines.stop]
        ]

    def _lists_in(self, tree: Tree, path: Path) -> list[tuple[Path, Items, list[Region]]]:
        """Find the outermost indented lists of nodes, in the file's order."""
        if isinstance(tree, Scalar) or not self._is_yaml or self._source.is_flow(tree):
            return []
        written = self._document.written[id(tree)]
        if isinstance(tree, Items) and (*path, 0) in self._ids:
            regions = [region for each in written if (region := self._source.region(each))]
            return [(path, tree, regions)] if len(regions) == len(written) else []
        steps = (each.key.text if isinstance(tree, Entries) and each.key else at for at, each in enumerate(written))
        parts = ((step, each.value) for step, each in zip(steps, written, strict=True) if not each.is_alias)
        return [found for step, part in parts for found in self._lists_in(part, (*path, step))]
