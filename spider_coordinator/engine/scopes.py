"""Reading and writing variables from where a node stands."""

from collections.abc import Mapping

from spider_coordinator.engine.run import Run
from spider_coordinator.model.runs import NodeRow

RUN_SCOPE = 0
SECRETS_SCOPE = -1  # No node reads it. By variable, it has the connection whose secret an output has put there.


def _owner(run: Run, node: NodeRow | None, name: str) -> NodeRow | None:
    return next((each for each in run.outwards(node) if not each.is_loop and run.planned(each).owns(name)), None)


def read_json(run: Run, node: NodeRow, name: str) -> str:
    """Raises KeyError if the variable has no value yet."""
    owner = _owner(run, node, name)
    if owner is None:
        text = run.records.value(RUN_SCOPE, name)
    else:
        planned = run.planned(owner)
        # Only nodes within a round can have overwritten its item.
        text = run.records.value(owner.key, name) if planned.lists else None
        if text is None and planned.loop and planned.loop.item == name:
            assert owner.parent_key is not None and owner.round is not None
            text = run.records.loop_item(owner.parent_key, owner.round)
    if text is None:
        raise KeyError(name)
    return text


def scope_of(run: Run, node: NodeRow | None, name: str) -> int:
    owner = _owner(run, node, name)
    return owner.key if owner else RUN_SCOPE


def write(run: Run, node: NodeRow, name: str, value: str) -> None:
    """Write, as the node, to a variable of the list that the node is in."""
    run.journal(scope_of(run, run.parent(node), name), name, value, node)


def collected_as(output: str) -> str:
    """Where a round keeps an output until its loop ends. No variable can have this name."""
    return f".{output}"


def write_outputs(run: Run, node: NodeRow, outputs: Mapping[str, str]) -> None:
    mapped = run.planned(node).outputs
    if node.round is None:
        for output in mapped:
            write(run, node, output.variable.text, outputs.get(output.source.text, "null"))
    else:
        for source in dict.fromkeys(output.source.text for output in mapped):
            run.journal(node.key, collected_as(source), outputs.get(source, "null"), node)
