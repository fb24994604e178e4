"""A parallel gateway, or a race, begins each branch whose condition is not false."""

from functools import partial

from spider_coordinator.engine import flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.scheduling import enter
from spider_coordinator.language.plan import ParallelStep


def evaluate(evaluation: Evaluation, step: ParallelStep) -> Action:
    chosen, budget = [], evaluation.budget()
    for index, branch in enumerate(step.branches):
        if branch.when is None or evaluation.is_true(branch.when, budget):
            chosen.append(index)
        else:
            evaluation.lines.append(f"The branch that begins with {branch.nodes[0].name} is skipped")
    return partial(enter, branches=chosen) if chosen else flow.succeed
