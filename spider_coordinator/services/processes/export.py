"""Writes a definition's present demands and names into one of its files, and leaves all else as it was typed."""

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.document import Unreadable
from spider_coordinator.language.source import Source
from spider_coordinator.language.value_edits import Editor
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.resources.resource_names import write_names
from spider_coordinator.store.bindings import Binding
from spider_sdk.contracts.demands import Demands


def up_to_date(source: Source, demands: Demands | None, names: dict[Binding, str]) -> str:
    """Return the file's text with the changes. `demands` is None if they have not changed."""
    if demands is None and not names:
        return source.text
    editor = Editor(source.text, source.format)
    write_names(editor, names)
    if demands is not None:
        editor.set(("demands",), DEMANDS.dump_python(demands, mode="json"), before="nodes")
    try:
        return editor.text()
    except Unreadable as error:
        raise Conflict(f"The present demands and names cannot be written into the file. {error}") from None
