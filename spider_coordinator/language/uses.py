"""Where a process file names an activity or a module's trigger. The file need not pass the check."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from spider_coordinator.language.document import Entries, Scalar, Tree
from spider_coordinator.language.formulas import Path
from spider_coordinator.language.plan import POLL
from spider_coordinator.language.value_edits import Editor
from spider_sdk.contracts.versions import ActivityReference


@dataclass(frozen=True)
class Use:
    id: str
    name: str
    path: Path  # of the reference, which stands beside `inputs` and `outputs`
    line: int
    reference: ActivityReference
    inputs: list[str]
    outputs: dict[str, str]  # by variable


def uses(editor: Editor) -> Iterator[Use]:
    for key, holders in (("activity", editor.nodes()), (POLL, editor.triggers())):
        for path, holder in holders:
            with suppress(ValueError):
                reference = ActivityReference.parse(_text(holder.values.get(key)))
                node_id = _text(holder.values.get("id"))
                yield Use(
                    id=node_id,
                    name=_text(holder.values.get("name")) or node_id,
                    path=(*path, key),
                    line=holder.key_places[key].line,
                    reference=reference,
                    inputs=list(_entries(holder, "inputs")),
                    outputs={variable: _text(output) for variable, output in _entries(holder, "outputs").items()},
                )


def _text(tree: Tree | None) -> str:
    return tree.text.strip() if isinstance(tree, Scalar) else ""


def _entries(holder: Entries, key: str) -> dict[str, Tree]:
    tree = holder.values.get(key)
    return tree.values if isinstance(tree, Entries) else {}
