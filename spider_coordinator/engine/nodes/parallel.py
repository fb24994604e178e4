"""A parallel gateway begins all its branches, and ends when they have."""

from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.scheduling import enter
from spider_coordinator.language.plan import ParallelStep


def evaluate(evaluation: Evaluation, step: ParallelStep) -> Action:
    return enter
