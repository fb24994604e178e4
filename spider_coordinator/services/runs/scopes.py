"""Reading and writing variables from where a node stands."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from spider_coordinator.language.expressions import Budget
from spider_coordinator.language.formulas import Formula
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.schemas import Schema
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.store import variables

RUN_SCOPE = 0


def _owner(run: LiveRun, node: NodeRow | None, name: str) -> NodeRow | None:
    return next((each for each in run.outwards(node) if not each.is_loop and run.planned(each).owns(name)), None)


def read_json(run: LiveRun, node: NodeRow, name: str) -> str:
    """Raises KeyError if the variable has no value yet."""
    owner = _owner(run, node, name)
    if owner is None:
        text = run.stored_value(RUN_SCOPE, name)
    else:
        planned = run.planned(owner)
        # Only nodes within a round can have overwritten its item.
        text = run.stored_value(owner.key, name) if planned.lists else None
        if text is None and planned.loop and planned.loop.item == name:
            assert owner.parent_key is not None and owner.round is not None
            text = variables.item(run.connection, run.row.id, owner.parent_key, owner.round)
    if text is None:
        raise KeyError(name)
    return text


def read(run: LiveRun, node: NodeRow, names: Iterable[str]) -> dict[str, Any]:
    """Load these variables and no others. Those without a value are left out."""
    found = {}
    for name in names:
        owner = _owner(run, node, name)
        key = (owner.key if owner else RUN_SCOPE, name)
        with suppress(KeyError):
            if key not in run.values:
                run.values[key] = from_json(read_json(run, node, name))
            found[name] = run.values[key]
    return found


def evaluate(
    run: LiveRun, node: NodeRow, formula: Formula, budget: Budget, schema: object = None, root: Schema | None = None
) -> Any:
    return formula.evaluate(read(run, node, formula.names), budget, as_datetime(run.now), schema, root)


def write(run: LiveRun, node: NodeRow, name: str, value: str) -> None:
    """Write, as the node, to a variable of the list that the node is in."""
    owner = _owner(run, run.parent(node), name)
    run.journal(owner.key if owner else RUN_SCOPE, name, value, node)


def collected_as(output: str) -> str:
    """Where a round keeps an output until its loop ends. No variable can have this name."""
    return f".{output}"


def write_outputs(run: LiveRun, node: NodeRow, outputs: Mapping[str, str]) -> None:
    mapped = run.planned(node).outputs
    if node.round is None:
        for output in mapped:
            write(run, node, output.variable.text, outputs.get(output.source.text, "null"))
    else:
        for source in dict.fromkeys(output.source.text for output in mapped):
            run.journal(node.key, collected_as(source), outputs.get(source, "null"), node)
