"""Changes values in a process file, and leaves all else as it was typed."""

from collections.abc import Iterator, Mapping
from typing import Any

from spider_coordinator.language.document import Entries, Format, Items, Tree, Unreadable
from spider_coordinator.language.file_schema import FILE, NODE
from spider_coordinator.language.formulas import Path
from spider_coordinator.language.keys import NODES, Key
from spider_coordinator.language.parser import NO_LIMITS, read_document
from spider_coordinator.language.serializer import (
    Content,
    Leaf,
    Origin,
    Rearranged,
    Spliced,
    content_of,
    content_of_value,
)
from spider_coordinator.language.source_text import SourceText, with_final_line_break
from spider_coordinator.language.text_rewriter import rewrite
from spider_coordinator.model.limits import Limits


class Editor:
    """A path is the keys and indexes that lead from the root to a value. An edit changes that place alone.

    Where YAML shares a value through an anchor, it stays shared if every use gets the same edit. Otherwise the
    aliases that now differ are written out.
    """

    def __init__(self, source: str, file_format: Format, limits: Limits = NO_LIMITS, roomy: bool = False) -> None:
        """Raises Unreadable. New mappings and lists are written on one line or, if `roomy`, indented."""
        self._format, self._roomy = file_format, roomy
        self._body = source.removeprefix("\ufeff")
        self._mark = source[: len(source) - len(self._body)]  # of the byte order
        self._document = read_document(source, file_format, limits)
        self.root = self._document.root  # as it was read: edits do not show in it
        self.content = content_of(self.root)  # with the edits
        self._mappings: list[Rearranged] = []

    def nodes(self) -> Iterator[tuple[Path, Entries]]:
        """Yield every node, at any depth, in the file's order."""
        return _nodes_in((), self.root, FILE.keys) if isinstance(self.root, Entries) else iter(())

    def triggers(self) -> Iterator[tuple[Path, Entries]]:
        return _listed((), self.root, "triggers")

    def set(self, path: Path, value: Any, before: str | None = None) -> None:
        """Replace a value by a JSON value, or add an entry: ahead of the key `before` if there is one, else last.

        Text is quoted where it has to be. A `${` in it is written as it is, and so starts an expression.
        """
        parent, step = self._parent(path), path[-1]
        if isinstance(parent, dict) and step not in parent:
            self._rearranged(path).add(str(step), content_of_value(value), before)
        else:
            parent[step] = content_of_value(value)

    def remove(self, path: Path) -> None:
        """Remove an entry of a mapping, whose comments stay; or an item of a list, with its comments."""
        if isinstance(self._parent(path), dict):
            del self._rearranged(path)[str(path[-1])]
        else:
            items = self._spliced(path)
            del items[int(path[-1])], items.origins[int(path[-1])]

    def rename(self, path: Path, key: str) -> None:
        """Give an entry another key, which must be free. Its place, its value's text and its comments stay."""
        if key != path[-1]:
            self._rearranged(path).rename(str(path[-1]), key)

    def insert(self, path: Path, value: Any) -> None:
        """Insert a value into a list, ahead of the item that has this path now."""
        self._insert(path, value, None)

    def copy(self, origin: Path, path: Path) -> None:
        """Insert an item of any list of the file, as it was typed and with its comments. No edit may come before."""
        self._insert(path, self._parent(origin)[origin[-1]], self._origin(origin, is_copy=True))

    def move(self, origin: Path, path: Path) -> None:
        """Move an item of a list. Both paths are as they are before the move. No edit may come before."""
        items, index = self._spliced(origin), int(origin[-1])
        self._insert(path, items[index], self._origin(origin, is_copy=False))
        if origin[:-1] == path[:-1] and int(path[-1]) <= index:
            index += 1
        del items[index], items.origins[index]

    def text(self) -> str:
        """Return the file with the edits made. Raises Unreadable rather than return one that says anything else."""
        return self.rewritten()[0]

    def rewritten(self) -> tuple[str, Content]:
        """Return the edited file, and its content as read back from it."""
        for mapping in self._mappings:
            mapping.sort()
        # A block of text can be changed by what now follows it. A line break at the end of the file is the mildest
        # cure for that. Against an empty line or a comment, the block gets quotes.
        bodies = [self._body]
        if self._format == "yaml":
            bodies.append(with_final_line_break(self._body, self._document))
        attempts = [(body, set[str]()) for body in dict.fromkeys(bodies)]
        while attempts:
            body, quoted = attempts.pop(0)
            try:
                edited = rewrite(body, self._format, self._document, self.content, roomy=self._roomy, quoted=quoted)
                says = content_of(read_document(edited, self._format, NO_LIMITS).root)
            except Unreadable:
                says = []
            if says == self.content:
                return self._mark + edited, says
            if not quoted and (changed := set(_changed_texts(self.content, says))):
                attempts.append((body, changed))
        raise Unreadable(self.root.place, "The file is laid out in a way that cannot be edited. Edit it by hand.")

    def _insert(self, path: Path, value: Any, origin: Origin | None) -> None:
        items = self._spliced(path)
        items.insert(int(path[-1]), content_of_value(value))
        items.origins.insert(int(path[-1]), origin)

    def _spliced(self, path: Path) -> Spliced:
        """Return the list that has the item, as one that tracks where its items come from."""
        holder = self._parent(path[:-1])
        items = holder[path[-2]]
        if not isinstance(items, Spliced):
            items = holder[path[-2]] = Spliced(items)
        return items

    def _rearranged(self, path: Path) -> Rearranged:
        """Return the mapping that has the entry, as one that tracks its keys."""
        entries = self._parent(path)
        if not isinstance(entries, Rearranged):
            self._mappings.append(entries := Rearranged(entries))
            if len(path) == 1:
                self.content = entries
            else:
                self._parent(path[:-1])[path[-2]] = entries
        return entries

    def _origin(self, path: Path, is_copy: bool) -> Origin | None:
        """Return where the item is typed, or None if an alias or a merge brings it there."""
        source, tree, in_flow = SourceText(self._body, self._format, self._document), self.root, False
        for number, step in enumerate(path, 1):
            in_flow = in_flow or source.is_flow(tree)
            parts = {each.key.text if each.key else index: each for index, each in enumerate(source.parts(tree))}
            written = parts.get(step)
            if written and number == len(path):
                return Origin(written, in_flow, is_copy)
            if not written or written.is_alias:
                break
            tree = written.value
        return None

    def _parent(self, path: Path) -> Any:
        content: Any = self.content
        for step in path[:-1]:
            content = content[step]
        return content


def _changed_texts(wanted: Content, says: Content | None) -> Iterator[str]:
    if isinstance(wanted, Leaf):
        if wanted != says:
            yield wanted.text
    elif isinstance(wanted, dict):
        for key, part in wanted.items():
            yield from _changed_texts(part, says.get(key) if isinstance(says, dict) else None)
    else:
        for index, part in enumerate(wanted):
            yield from _changed_texts(part, says[index] if isinstance(says, list) and index < len(says) else None)


def _nodes_in(path: Path, holder: Entries, keys: Mapping[str, Key]) -> Iterator[tuple[Path, Entries]]:
    for name, tree in holder.values.items():
        if name not in keys:
            continue
        value_type = keys[name].type
        if value_type is NODES:
            for at, node in _listed(path, holder, name):
                yield at, node
                yield from _nodes_in(at, node, NODE.keys)
        elif value_type.schema.get("type") == "array":
            for at, item in _listed(path, holder, name):
                yield from _nodes_in(at, item, value_type.keys)
        elif isinstance(tree, Entries):
            yield from _nodes_in((*path, name), tree, value_type.keys)


def _listed(path: Path, holder: Tree | None, key: str) -> Iterator[tuple[Path, Entries]]:
    listed = holder.values.get(key) if isinstance(holder, Entries) else None
    for index, item in enumerate(listed.items if isinstance(listed, Items) else ()):
        if isinstance(item, Entries):
            yield (*path, key, index), item
