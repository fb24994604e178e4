"""Merges what two copies of a process file say. A node is known by its id, wherever it has been moved."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from spider_coordinator.language.formulas import Path
from spider_coordinator.language.merge.sequences import changes, stretches
from spider_coordinator.language.serializer import Content, Leaf
from spider_coordinator.language.value_edits import Editor
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import shown_path

Side = Literal["mine", "theirs"]


class MergeConflict(Contract):
    node_id: str | None = None
    node: str | None = None
    message: str


class Outline:
    """A file's content in which each list of nodes has only their ids, as `str`. The nodes stand apart, by id."""

    def __init__(self, editor: Editor) -> None:
        ids = {path: id_of(content_at(editor.content, path)) for path, _ in editor.nodes()}
        counts = Counter(ids.values())
        self._unique = {path: node_id for path, node_id in ids.items() if node_id and counts[node_id] == 1}
        self.ids: dict[Path, str] = {}
        self.nodes: dict[str, Any] = {}
        self.parents: dict[str, str | None] = {}
        self.root = self._flattened(editor.content, (), None)

    def _flattened(self, content: Content, path: Path, parent: str | None) -> Any:
        if isinstance(content, Leaf):
            return content
        if isinstance(content, dict):
            return {key: self._flattened(part, (*path, key), parent) for key, part in content.items()}
        paths = [(*path, index) for index in range(len(content))]
        if not all(each in self._unique for each in paths):
            return [self._flattened(item, each, parent) for item, each in zip(content, paths, strict=True)]
        for item, each in zip(content, paths, strict=True):
            node_id = self.ids[each] = self._unique[each]
            self.nodes[node_id], self.parents[node_id] = self._flattened(item, each, node_id), parent
        return [self.ids[each] for each in paths]

    def around(self, node_id: str) -> list[str]:
        """Return the node's id, and those of the nodes that it is in."""
        parent = self.parents[node_id]
        return [node_id, *(self.around(parent) if parent else ())]


def id_of(content: Content) -> str | None:
    identity = content.get("id") if isinstance(content, dict) else None
    return identity.text if isinstance(identity, Leaf) else None


def content_at(content: Any, path: Path) -> Any:
    for step in path:
        content = content[step]
    return content


@dataclass(frozen=True)
class MergedContent:
    content: Content | None  # None if the two sides have arranged the nodes in ways that exclude each other
    conflicts: list[MergeConflict]


def merge_contents(base: Outline, mine: Outline, theirs: Outline, prefer: Side) -> MergedContent:
    return _Merger(base, mine, theirs, prefer).result()


class _Merger:
    """A value that a side does not have is None."""

    def __init__(self, base: Outline, mine: Outline, theirs: Outline, prefer: Side) -> None:
        self._base, self._mine, self._theirs = base, mine, theirs
        self._winner = mine if prefer == "mine" else theirs
        self._conflicts: list[MergeConflict] = []
        self._revived: set[str] = set()

    def result(self) -> MergedContent:
        deleted = self._settle_deletions()
        nodes = {
            node_id: self._node(node_id) for node_id in self._theirs.nodes | self._mine.nodes if node_id not in deleted
        }
        root = self._value(self._base.root, self._mine.root, self._theirs.root, (None,))
        placed = Counter[str]()
        content = _inflated(root, nodes, placed)
        # What the losing side put into something that has lost a conflict goes with that.
        is_stranded = (each not in placed and (each in self._winner.nodes or not self._conflicts) for each in nodes)
        is_sound = not any(is_stranded) and max(placed.values(), default=1) == 1
        return MergedContent(content if is_sound else None, self._conflicts)

    def _settle_deletions(self) -> set[str]:
        """Return the nodes that go. One that the winner has changed stays, with all that was deleted along with it."""
        deleted = {each for each in self._base.nodes if each not in self._mine.nodes or each not in self._theirs.nodes}
        outermost = set()
        for keeper, words in (
            (self._mine, "You have changed it, and they have deleted it."),
            (self._theirs, "You have deleted it, and they have changed it."),
        ):
            for node_id, node in keeper.nodes.items():
                if node_id in deleted and node != self._base.nodes[node_id]:
                    self._conflict(node_id, words)
                    if keeper is self._winner:
                        outermost.add([each for each in keeper.around(node_id) if each in deleted][-1])
        kept = deleted & self._winner.nodes.keys()
        self._revived = {each for each in kept if outermost.intersection(self._winner.around(each))}
        return deleted - self._revived

    def _node(self, node_id: str) -> Any:
        if node_id in self._revived:
            return self._winner.nodes[node_id]
        base, mine, theirs = (side.nodes.get(node_id) for side in (self._base, self._mine, self._theirs))
        return self._value(base, mine, theirs, (node_id,))

    def _value(self, base: Any, mine: Any, theirs: Any, place: tuple[Any, ...]) -> Any:
        """`place` is a node's id or None, and then a path."""
        # Mappings and lists are entered even if one side has left them alone, since a revived node may belong there.
        if isinstance(mine, dict) and isinstance(theirs, dict) and isinstance(base, dict | None):
            old = base or {}
            keys = _in_order(list(old), list(mine), list(theirs), set(mine) | set(theirs))
            merged = {key: self._value(old.get(key), mine.get(key), theirs.get(key), (*place, key)) for key in keys}
            return {key: part for key, part in merged.items() if part is not None}
        if isinstance(mine, list) and isinstance(theirs, list) and isinstance(base, list | None):
            kinds = {isinstance(item, str) for items in (base or [], mine, theirs) for item in items}
            if len(kinds) == 1:
                return (self._node_list if True in kinds else self._list)(base or [], mine, theirs, place)
        return self._one_of(base, mine, theirs, place)

    def _one_of(self, base: Any, mine: Any, theirs: Any, place: tuple[Any, ...]) -> Any:
        if mine in (base, theirs):
            return theirs
        if theirs == base:
            return mine
        node_id, *path = place
        self._conflict(node_id, f"You have both changed {shown_path(path).removeprefix('.')[:200]}.")
        return mine if self._winner is self._mine else theirs

    def _list(self, base: list[Any], mine: list[Any], theirs: list[Any], place: tuple[Any, ...]) -> list[Any]:
        merged, lists = [], (base, mine, theirs)
        for stretch in stretches(*([repr(item) for item in items] for items in lists)):
            old, my, their = (items[part.start : part.stop] for items, part in zip(lists, stretch, strict=True))
            if len(old) == len(my) == len(their):
                for index, *items in zip(stretch.mine, old, my, their, strict=True):
                    merged.append(self._value(items[0], items[1], items[2], (*place, index)))
            elif not old and not {id_of(item) for item in my} & {id_of(item) for item in their} - {None}:
                taken = set(map(_frozen, their))
                merged += their + [item for item in my if _frozen(item) not in taken]
            else:
                merged += self._one_of(old, my, their, place)
        return merged

    def _node_list(self, base: list[str], mine: list[str], theirs: list[str], place: tuple[Any, ...]) -> list[str]:
        old, my, their = set(base), set(mine), set(theirs)
        members = (my & their) | ((my | their) - old) | (old & self._revived & (my | their))
        my_ahead, their_ahead = (_predecessors([each for each in ids if each in my & their]) for ids in (mine, theirs))
        for node_id in sorted(_moved(base, mine) & _moved(base, theirs)):
            if my_ahead[node_id] != their_ahead[node_id]:
                self._conflict(node_id, "You have both moved it.")
        if self._winner is self._mine:
            return _in_order(base, mine, theirs, members)
        return _in_order(base, mine, theirs, members, settled=_moved(base, theirs))

    def _conflict(self, node_id: str | None, message: str) -> None:
        node = self._mine.nodes.get(node_id or "") or self._theirs.nodes.get(node_id or "") or {}
        name = node["name"].text if isinstance(node.get("name"), Leaf) else node_id
        self._conflicts.append(MergeConflict(node_id=node_id, node=name, message=message))


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(part)) for key, part in value.items())
    return (list, *map(_frozen, value)) if isinstance(value, list) else value


def _predecessors(names: list[str]) -> dict[str, str | None]:
    return dict(zip(names, [None, *names], strict=False))


def _moved(before: list[str], after: list[str]) -> set[str]:
    both = set(before) & set(after)
    old, new = ([each for each in names if each in both] for names in (before, after))
    return {new[index] for change in changes(old, new) for index in change.new}


def _in_order(
    base: list[str], mine: list[str], theirs: list[str], members: set[str], settled: set[str] | None = None
) -> list[str]:
    """Take their order. What I have added or moved, unless it is `settled`, follows what it follows in mine.

    Where both have added something at one place, theirs comes first.
    """
    placed_by_me = (_moved(base, mine) - (settled or set())) | (set(mine) - set(theirs))
    steady = (set(base) & set(mine) & set(theirs)) - placed_by_me - _moved(base, theirs)
    following: dict[str | None, list[str]] = {}
    for names, is_mine in ((theirs, False), (mine, True)):
        anchor = None
        for name in names:
            if name in steady:
                anchor = name
            elif (name in placed_by_me) == is_mine:
                following.setdefault(anchor, []).append(name)
    rest = (each for name in theirs if name in steady for each in (name, *following.get(name, ())))
    return [name for name in (*following.get(None, ()), *rest) if name in members]


def _inflated(value: Any, nodes: dict[str, Any], placed: Counter[str]) -> Any:
    if isinstance(value, str):
        placed[value] += 1
        return _inflated(nodes[value], nodes, placed) if placed[value] == 1 else None
    if isinstance(value, dict):
        return {key: _inflated(part, nodes, placed) for key, part in value.items()}
    if isinstance(value, list):
        return [_inflated(item, nodes, placed) for item in value if not isinstance(item, str) or item in nodes]
    return value
