"""A sub-process runs a list of nodes, with variables of its own."""

from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.scheduling import enter
from spider_coordinator.language.plan import SubprocessStep


def evaluate(evaluation: Evaluation, step: SubprocessStep) -> Action:
    evaluation.set_variables(step.variables)
    return enter
