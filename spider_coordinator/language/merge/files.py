"""Merges two files that were both made from a third. Nothing is stored."""

from pydantic import Field

from spider_coordinator.language.document import Format, Unreadable
from spider_coordinator.language.merge.contents import (
    MergeConflict,
    Outline,
    Side,
    content_at,
    id_of,
    merge_contents,
)
from spider_coordinator.language.merge.texts import Copy, merge_texts
from spider_coordinator.language.serializer import Leaf
from spider_coordinator.language.source import Source
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.limits import Limits
from spider_sdk.contracts.model import Contract

_MOST_CONFLICTS = 50


class Merged(Contract):
    source: str = Field(description="It has both sides' changes, and in each conflict the preferred side's")
    format: Format
    conflicts: list[MergeConflict] = Field(description=f"The first {_MOST_CONFLICTS}")
    new_ids: dict[str, str] = Field(description="Of my new nodes whose ids they have given to others, by the old id")


def merge(base: Source, mine: Source, theirs: Source, prefer: Side, limits: Limits) -> Merged:
    def taking(file: Source, *conflicts: MergeConflict, new_ids: dict[str, str] | None = None) -> Merged:
        listed = list(conflicts[:_MOST_CONFLICTS])
        return Merged(source=file.text, format=file.format, conflicts=listed, new_ids=new_ids or {})

    preferred = mine if prefer == "mine" else theirs

    def as_a_whole(reason: str) -> Merged:
        conflict = MergeConflict(message=f"{reason}, so only one of the two drafts can be kept, as a whole.")
        return taking(preferred, conflict)

    if mine in (base, theirs):
        return taking(theirs)
    if theirs == base:
        return taking(mine)
    old, my, their = (_read(*each, limits) for each in (("base", base), ("mine", mine), ("theirs", theirs)))
    if not base.format == mine.format == theirs.format:
        return as_a_whole("One of you has changed the file's format")
    if new_ids := _free_ids(old, my, their):
        try:
            mine = Source(mine.format, _with_ids(my, new_ids))
        except Unreadable:
            return as_a_whole("You have both added a node with the same id")
        my = Editor(mine.text, mine.format)
    outlines = Outline(old), Outline(my), Outline(their)
    merged = merge_contents(*outlines, prefer)
    if merged.content is None:
        return as_a_whole("You have both rearranged the same nodes")
    copies = Copy(base, outlines[0].ids), Copy(mine, outlines[1].ids), Copy(theirs, outlines[2].ids)
    written = merge_texts(*copies, merged.content, prefer)
    if written is None or len(written.text.encode()) > limits.process_bytes:
        return as_a_whole("The changes of both do not fit into one file")
    comments = [
        MergeConflict(message=f"Your changes meet at the comment '{each[:100]}'.") for each in written.lost_comments
    ]
    return taking(Source(base.format, written.text), *(merged.conflicts or comments), new_ids=new_ids)


def _read(name: str, file: Source, limits: Limits) -> Editor:
    try:
        editor = Editor(file.text, file.format, limits)
    except Unreadable as error:
        raise Invalid(f"The file '{name}' cannot be read. Line {error.problem.line}: {error}") from None
    if not isinstance(editor.content, dict):
        raise Invalid(f"The file '{name}' is not a process file, which starts with 'process: NAME'.")
    return editor


def _free_ids(base: Editor, mine: Editor, theirs: Editor) -> dict[str, str]:
    """Ids are made from activities' names, so two people often give the same one to different new nodes."""
    old, my, their = (_placed_nodes(each) for each in (base, mine, theirs))
    taken, new_ids, number = {*old, *my, *their}, {}, 2
    for node_id in my:
        if node_id in their and node_id not in old and my[node_id] != their[node_id]:
            while (new_id := f"{node_id[:90].rstrip('0123456789').rstrip('_')}_{number}") in taken:
                number += 1
            taken.add(new_id)
            new_ids[node_id] = new_id
    return new_ids


def _placed_nodes(editor: Editor) -> dict[str, object]:
    """Return each node with the id of the one before it, by id."""
    found: dict[str, object] = {}
    previous = None
    for path, _ in editor.nodes():
        if node_id := id_of(node := content_at(editor.content, path)):
            found[node_id], previous = (previous, node), node_id
    return found


def _with_ids(editor: Editor, new_ids: dict[str, str]) -> str:
    """Change the ids, and the arrows that lead to them."""
    for path, _ in editor.nodes():
        node = content_at(editor.content, path)
        listed = {key: node[key] for key in ("branches", "on_error") if isinstance(node.get(key), list)}
        ways = [(key, index, "next") for key, items in listed.items() for index in range(len(items))]
        for way in (("id",), ("next",), ("on_error", "next"), *ways):
            holder = content_at(node, way[:-1]) if way[0] in node else None
            target = holder.get(way[-1]) if isinstance(holder, dict) else None
            if isinstance(target, Leaf) and target.text in new_ids:
                editor.set((*path, *way), new_ids[target.text])
    return editor.text()
