"""The start of a run, which gives the variables their first values, and its end."""

from spider_coordinator.engine import flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.language.plan import START, EventStep


def evaluate(evaluation: Evaluation, step: EventStep) -> Action:
    if evaluation.node.node_id == START:
        evaluation.set_variables(evaluation.run.plan.variables)
    return flow.succeed
