"""Evaluates an activity's inputs, or the parameters of a run that a node starts."""

from typing import Any

from spider_coordinator.expressions import ExpressionError
from spider_coordinator.processes.formulas import Formula
from spider_coordinator.runs import scopes
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.turn import Turn
from spider_coordinator.schemas import Schema
from spider_coordinator.store.rows import NodeRow
from spider_sdk.contracts.values import BadValue, NodeValues


def evaluate_fields(
    turn: Turn, run: LiveRun, node: NodeRow, formulas: dict[str, Formula], schema: Schema
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the values, and for each name that has none the line that says why."""
    values, problems, budget, room = {}, {}, turn.limits.budget(), NodeValues(turn.limits.values)
    for name, formula in formulas.items():
        try:
            value = scopes.evaluate(run, node, formula, budget, schema.get("properties", {}).get(name), schema)
            room.encode(name, value)
            values[name] = value
        except ExpressionError as error:
            problems[name] = f"{name}: {error}"
        except BadValue as error:
            problems[name] = str(error)
    return values, problems
