"""An exclusive gateway goes on to the first branch whose condition is true."""

from functools import partial

from spider_coordinator.engine import flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.language.expressions import ExpressionError
from spider_coordinator.language.plan import ExclusiveStep
from spider_coordinator.model.errors import Invalid


def evaluate(evaluation: Evaluation, step: ExclusiveStep) -> Action:
    chosen, budget = None, evaluation.budget()
    for choice in step.choices:
        if choice.when is None:
            continue
        try:
            result = evaluation.is_true(choice.when, budget)
        except (ExpressionError, Invalid) as error:
            if chosen is None:
                raise
            # An earlier condition may be what guards this one.
            evaluation.lines.append(f"Condition {choice.when.text} has no result, and is not needed: {error}")
            continue
        chosen = chosen or (choice if result else None)
    chosen = chosen or next((choice for choice in step.choices if choice.when is None), None)
    if chosen is None:
        raise Invalid("No condition of the gateway is true, and it has no fallback.")
    return partial(flow.succeed, next_id=chosen.next.text)
