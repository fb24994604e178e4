"""Edits as clients send them, and a file's tree as they get it: with every scalar as it was typed."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, StrictStr

from spider_coordinator.language.document import Format, Unreadable, too_deep
from spider_coordinator.language.formulas import Path
from spider_coordinator.language.parser import deepest_nesting
from spider_coordinator.language.serializer import Content, Leaf, is_only_text
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.requests import Request
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import shown_path, shown_size

_MOST_CARRIED = 4  # each move and copy reads the file again
_MOST_INDENTATION = 8  # levels for each byte that a file may have
_TREE = (
    'Text is a string and a list an array. A mapping is {"entries": [[KEY, VALUE], ...]}. '
    'An unquoted scalar that can be read as a number, a boolean or null is {"plain": "3.10"}'
)
Steps = Annotated[list[StrictStr | StrictInt], Field(min_length=1, max_length=200)]


class Edit(Request):
    op: Literal["set", "remove", "rename", "insert", "move", "copy"]
    path: Steps = Field(description="The keys and indexes that lead to the place")
    value: Any = Field(default=None, description=f"To set or insert, or the new key. {_TREE}")
    before: str | None = Field(default=None, description="The key ahead of which a new entry is set; by default last")
    origin: Steps | None = Field(default=None, description="The path of the item to move or copy")


class Edited(Contract):
    source: str
    tree: Any = Field(description=_TREE)


def edit(source: str, file_format: Format, edits: list[Edit], limits: Limits) -> Edited:
    """Make all of the edits in order, or none. Nothing is stored."""
    if sum(each.op in ("move", "copy") for each in edits) > _MOST_CARRIED:
        raise Invalid(f"One request moves or copies at most {_MOST_CARRIED} items.")
    try:
        editor = Editor(source, file_format, limits, roomy=True)
        if not isinstance(editor.content, dict):
            raise Unreadable(editor.root.place, "This is not a process file, which starts with 'process: NAME'.")
        for number, each in enumerate(edits, 1):
            # An item keeps its text only if it is taken from the file as it is, and later edits find it in its place.
            if number > 1 and {each.op, edits[number - 2].op} & {"move", "copy"}:
                editor = Editor(_rewritten(editor, limits)[0], file_format, limits, roomy=True)
            try:
                _apply(editor, each, file_format)
            except ValueError as error:
                raise Invalid(f"Edit {number} cannot be made: {error}.") from None
        source, content = _rewritten(editor, limits) if edits else (source, editor.content)
    except Unreadable as error:
        raise Invalid(f"Line {error.problem.line}: {error}", [error.problem]) from None
    return Edited(source=source, tree=_typed(content))


def _rewritten(editor: Editor, limits: Limits) -> tuple[str, Content]:
    """Write the edited file out, unless it would be too large or too deep to be read again."""
    deepest, most = deepest_nesting(limits), limits.process_bytes

    def indentation(content: Content, depth: int) -> int:
        if isinstance(content, Leaf):
            return depth
        if depth >= deepest:
            raise too_deep(editor.root.place)
        parts = content.values() if isinstance(content, dict) else content
        return depth + sum(indentation(part, depth + 1) for part in parts)

    if indentation(editor.content, 0) <= _MOST_INDENTATION * most:
        text, content = editor.rewritten()
        if len(text.encode()) <= most:
            return text, content
    raise Invalid(f"The file would be larger than the limit process_bytes, {shown_size(most)}.")


def _apply(editor: Editor, edit: Edit, file_format: Format) -> None:
    path = tuple(edit.path)
    if edit.op == "remove":
        if _find(editor.content, path) is not None:
            editor.remove(path)
    elif edit.op == "rename":
        _rename(editor, path, edit.value)
    elif edit.op == "set":
        if isinstance(path[-1], int):
            _require_item(editor, path)
        else:
            _make(editor, path[:-1], {}, edit.before)
        editor.set(path, _content(edit.value, file_format), edit.before)
    else:
        _make(editor, path[:-1], [], edit.before)
        items, index = _find(editor.content, path[:-1]), path[-1]
        if not (isinstance(items, list) and isinstance(index, int) and 0 <= index <= len(items)):
            raise ValueError(f"{_shown(path)} is not a place in a list")
        if edit.op == "insert":
            editor.insert(path, _content(edit.value, file_format))
            return
        _require_item(editor, origin := tuple(edit.origin or ()))
        if edit.op == "move" and path[:-1][: len(origin)] == origin:
            raise ValueError("an item cannot move into itself")
        (editor.move if edit.op == "move" else editor.copy)(origin, path)


def _rename(editor: Editor, path: Path, key: object) -> None:
    if not isinstance(path[-1], str) or _find(editor.content, path) is None:
        raise ValueError(f"{_shown(path)} is not an entry of a mapping")
    if not isinstance(key, str):
        raise ValueError("the value must be the new key, as a string")
    if key != path[-1] and _find(editor.content, (*path[:-1], key)) is not None:
        raise ValueError(f"there already is a {_shown((*path[:-1], key))}")
    editor.rename(path, key)


def _find(content: Content | None, path: Path) -> Content | None:
    for step in path:
        if isinstance(content, dict) and isinstance(step, str):
            content = content.get(step)
        elif isinstance(content, list) and isinstance(step, int) and 0 <= step < len(content):
            content = content[step]
        else:
            return None
    return content


def _require_item(editor: Editor, path: Path) -> None:
    if not path or not isinstance(path[-1], int) or _find(editor.content, path) is None:
        raise ValueError(f"{_shown(path)} is not an item of a list")


def _make(editor: Editor, path: Path, empty: Content, before: str | None) -> None:
    """Put an empty mapping or list at the path, unless there is one already."""
    if isinstance(_find(editor.content, path), type(empty)):
        return
    if not path or isinstance(path[-1], int):
        _require_item(editor, path)
    else:
        _make(editor, path[:-1], {}, before)
    editor.set(path, empty, before)


def _shown(path: Path) -> str:
    return f"'{shown_path(list(path)).removeprefix('.')[:200]}'"


def _content(value: Any, file_format: Format) -> Content:
    match value:
        case str():
            return Leaf(value, True)
        case list():
            return [_content(item, file_format) for item in value]
        case {"plain": str(text)} if len(value) == 1:
            return _plain(text, file_format)
        case {"entries": list(pairs)} if len(value) == 1 and all(map(_is_entry, pairs)):
            return {key: _content(part, file_format) for key, part in pairs}
    raise ValueError('a value is a string, an array, {"plain": TEXT} or {"entries": [[KEY, VALUE], ...]}')


def _is_entry(pair: object) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str)


def _plain(text: str, file_format: Format) -> Leaf:
    """Return an unquoted scalar, or text if it cannot stand without quotes."""
    if is_only_text(text):
        return Leaf(text, True)
    if file_format == "yaml":
        return Leaf(text, False)
    with suppress(ValueError):
        json.loads(text or "null")
        return Leaf(text or "null", False)
    return Leaf(text, True)


def _typed(content: Content) -> Any:
    if isinstance(content, dict):
        return {"entries": [(key, _typed(value)) for key, value in content.items()]}
    if isinstance(content, list):
        return [_typed(item) for item in content]
    return content.text if content.is_text else {"plain": content.text}
