"""A node that fails on purpose, or aborts its run."""

from functools import partial

from pydantic_core import to_json

from spider_coordinator.engine import aborting, flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.failures import mark_failed
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.language.plan import FailStep
from spider_coordinator.model.runs import NodeRow
from spider_sdk.contracts.values import storable
from spider_sdk.contracts.work import Cause, Failure


def evaluate(evaluation: Evaluation, step: FailStep) -> Action:
    budget, texts = evaluation.budget(), {}
    for name, formula in step.parts.items():
        if (value := evaluation.value(formula, budget, {"type": "string"})) is not None:
            texts[name] = storable(value if isinstance(value, str) else to_json(value).decode())
    message = texts.get("message") or f"{evaluation.run.title(evaluation.node)} was reached"
    failure = Failure(message=message, code=texts.get("code") or None, cause=Cause.FINAL)
    return partial(_abort if step.aborts else flow.fail, failure=failure)


def _abort(run: Run, node: NodeRow, failure: Failure) -> None:
    mark_failed(run, node, failure)
    assert node.failure
    aborting.abort(run, stop=False)
    run.row.message, run.row.code = node.failure.message, node.failure.code or ""
