"""Evaluates an activity's inputs, or the parameters of a run that a node starts."""

from typing import Any

from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.language.formulas import Formula
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.schemas import Schema
from spider_coordinator.services.runs import scopes
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_sdk.contracts.values import BadValue, NodeValues


def evaluate_fields(
    unit: UnitOfWork, run: LiveRun, node: NodeRow, formulas: dict[str, Formula], schema: Schema
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the values, and for each name that has none the line that says why."""
    values, problems, budget, room = {}, {}, Budget.within(unit.limits), NodeValues(unit.limits.values)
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
