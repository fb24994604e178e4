"""The nodes that a run needs for undoing, and that its file does not list. Each id has a slash, unlike a file's."""

from collections.abc import Iterable

from spider_coordinator.language.document import Place
from spider_coordinator.language.plan import UNDOING, AwaitUndoingStep, CallStep, Node, UndoCallStep, UndoingStep


def undoing_id(node_id: str) -> str:
    return f"{node_id}{UNDOING}"


def awaiting_id(node_id: str, handler: int) -> str:
    return f"{node_id}/on_error/{handler}"


def undo_call_id(node_id: str) -> str:
    return f"{node_id}/undo_call"


def nodes_for_undoing(nodes: Iterable[Node], start: Place) -> list[Node]:
    made = [Node(UNDOING, "Undoing the run", start, step=UndoingStep())]
    for node in nodes:
        if isinstance(node.step, CallStep):
            name = f"Undo the run that {node.name} called"
            made.append(Node(undo_call_id(node.id), name, node.place, step=UndoCallStep()))
        if any(handler.undoes for handler in node.on_error):
            made.append(Node(undoing_id(node.id), f"Undoing {node.name}", node.place, step=UndoingStep()))
        for index, handler in enumerate(node.on_error):
            if handler.undoes:
                name, step = f"Wait until {node.name} is undone", AwaitUndoingStep()
                made.append(
                    Node(awaiting_id(node.id, index), name, node.place, node.parent, step, node.successor, handler.next)
                )
    return made
