"""A node that writes variables."""

from spider_coordinator.engine import flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.language.plan import SetStep


def evaluate(evaluation: Evaluation, step: SetStep) -> Action:
    evaluation.set_variables(step.values, all_or_none=True)
    return flow.succeed
