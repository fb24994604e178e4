"""Writes a merged content down with the comments and the style of both copies."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spider_coordinator.language.document import Format, Unreadable
from spider_coordinator.language.formulas import Path
from spider_coordinator.language.merge.contents import Side, content_at, id_of
from spider_coordinator.language.merge.layouts import Block, Layout, Line
from spider_coordinator.language.merge.sequences import changes, stretches
from spider_coordinator.language.serializer import Content, Spliced
from spider_coordinator.language.source import Source
from spider_coordinator.language.value_edits import Editor


class Copy(NamedTuple):
    file: Source
    ids: dict[Path, str]


class MergedText(NamedTuple):
    text: str
    lost_comments: list[str]


def merge_texts(base: Copy, mine: Copy, theirs: Copy, wanted: Content, prefer: Side) -> MergedText | None:
    """Return a text that says `wanted`, or None if none can be made.

    Merging each node's lines mostly gives that text at once. Where it says something else, the editor puts that right.
    """
    layouts, file_format = [Layout(*each) for each in (base, mine, theirs)], base.file.format
    old, my, their = (each.comments() for each in layouts)
    due = (my & their) | (my - old) | (their - old)
    mark = "\ufeff" if theirs.file.text.startswith("\ufeff") else ""

    def starts() -> Iterator[str]:
        sides = (prefer == "mine", prefer != "mine")
        for by_line in (True, False):
            for takes_mine in sides:
                text = mark + "".join(_Assembler(layouts, by_line, takes_mine).lines(None, wanted, 0))
                yield text if layouts[-1].ends_its_line else text.removesuffix(layouts[-1].line_break)
        yield from ((mine if takes_mine else theirs).file.text for takes_mine in sides)

    found: list[MergedText] = []
    for start in starts():
        with suppress(Unreadable):
            text = _made_to_say(wanted, start, file_format)
            lost = due and due - Layout(Source(file_format, text), {}).comments()
            found.append(MergedText(text, list(lost)))
            if not lost:
                break
    return min(found, key=lambda each: len(each.lost_comments), default=None)


class _Assembler(NamedTuple):
    layouts: list[Layout]
    by_line: bool  # Otherwise a node that both have changed gets all its lines from one side.
    takes_mine: bool  # where both have changed the same

    def lines(self, node_id: str | None, wanted: Content, indent: int) -> Iterator[str]:
        written = set[Path]()
        for part in self._block(node_id):
            if isinstance(part, Line):
                yield " " * indent + part.text if part.is_indented else part.text
            elif part.path not in written:
                written.add(part.path)
                for inner_id, inner in _nodes_at(wanted, part.path):
                    yield from self.lines(inner_id, inner, indent + part.indent)

    def _block(self, node_id: str | None) -> Block:
        base, mine, theirs = blocks = [each.blocks.get(node_id, []) for each in self.layouts]
        if not (base and mine and theirs and self.by_line):
            return self._one_of(base, mine, theirs) if mine and theirs else mine or theirs
        merged = Block()
        for stretch in stretches(base, mine, theirs):
            old, my, their = (lines[part.start : part.stop] for lines, part in zip(blocks, stretch, strict=True))
            if old or my == their:
                merged += self._one_of(old, my, their)
            else:  # Both have added lines here, and may have begun with the same, such as `inputs:`.
                merged += their + (my[1:] if my[:1] == their[:1] else my)
        return merged

    def _one_of(self, base: Block, mine: Block, theirs: Block) -> Block:
        return mine if theirs == base or (mine != base and self.takes_mine) else theirs


def _nodes_at(holder: Content, path: Path) -> list[tuple[str, Content]]:
    with suppress(LookupError, TypeError):
        return [(node_id, node) for node in content_at(holder, path) if (node_id := id_of(node))]
    return []


def _made_to_say(wanted: Content, text: str, file_format: Format) -> str:
    editor = Editor(text, file_format, roomy=True)
    if not isinstance(editor.content, dict):
        raise Unreadable(editor.root.place, "This is not a process file.")
    if editor.content == wanted:
        return text
    editor.content = _edited(editor.content, wanted)
    return editor.text()


def _edited(present: Content, wanted: Content) -> Content:
    """Return what is wanted, with lists that know which of their items are there already."""
    if present == wanted:
        return present
    if isinstance(present, dict) and isinstance(wanted, dict):
        return {key: _edited(present[key], part) if key in present else part for key, part in wanted.items()}
    if isinstance(present, list) and isinstance(wanted, list):
        return _edited_list(present, wanted)
    return wanted


def _edited_list(present: list[Content], wanted: list[Content]) -> list[Content]:
    old, new = ([id_of(item) or repr(item) for item in items] for items in (present, wanted))
    splices = [
        change for change in changes(old, new) if len(change.old) != len(change.new) or id_of(present[change.old.start])
    ]
    gone, added = {at for each in splices for at in each.old}, {at for each in splices for at in each.new}
    staying = (at for at in range(len(present)) if at not in gone)
    origins = [None if to in added else next(staying) for to in range(len(wanted))]
    items = [item if at is None else _edited(present[at], item) for at, item in zip(origins, wanted, strict=True)]
    if not splices:
        return items
    spliced = Spliced(present)
    spliced[:], spliced.origins[:] = items, origins
    return spliced
