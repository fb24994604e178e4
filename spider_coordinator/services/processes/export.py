"""Writes a definition's present demands and names into one of its files, and leaves all else as it was typed."""

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.document import Unreadable
from spider_coordinator.language.source import Source
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.resources.resource_names import write_names
from spider_coordinator.store.bindings import Binding
from spider_sdk.contracts.demands import Demands, normal_key


def up_to_date(source: Source, demands: tuple[Demands, Demands] | None, names: dict[Binding, str]) -> str:
    """Return the file's text with the changes. `demands` are those that it has, and the present ones."""
    changed = demands if demands and demands[0] != demands[1] else None
    if not changed and not names:
        return source.text
    editor = Editor(source.text, source.format)
    write_names(editor, names)
    if changed:
        _write_demands(editor, *changed)
    try:
        return editor.text()
    except Unreadable as error:
        raise Conflict(f"The present demands and names cannot be written into the file. {error}") from None


def _write_demands(editor: Editor, old: Demands, new: Demands) -> None:
    """Write only those that differ, since the others may be spelt in their own way, such as `Excel: 16.0`."""
    values = DEMANDS.dump_python(new, mode="json")
    typed = editor.content.get("demands") if isinstance(editor.content, dict) else None
    if not isinstance(typed, dict):
        editor.set(("demands",), values, before="nodes")
        return
    spellings = {normal_key(key): key for key in typed}
    for key in old.keys() - new.keys():
        editor.remove(("demands", spellings[key]))
    for key in new:
        if key not in old or old[key] != new[key]:
            editor.set(("demands", spellings.get(key, key)), values[key])
