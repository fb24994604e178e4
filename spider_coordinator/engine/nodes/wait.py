"""A wait, for a duration or until a time."""

from functools import partial

from spider_coordinator.engine import flow
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import sleep
from spider_coordinator.language.plan import WaitStep
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits
from spider_coordinator.model.times import parse_duration, parse_moment, shown_moment
from spider_sdk.contracts.work import Level


def evaluate(evaluation: Evaluation, step: WaitStep) -> Action:
    if step.until:
        return partial(_wait_until, until=evaluation.time(step.time, parse_moment))
    seconds = evaluation.time(step.time, parse_duration)
    return lambda run, node: _wait_until(run, node, run.now + seconds)


def _wait_until(run: Run, node: NodeRow, until: float) -> None:
    if until <= run.now:
        flow.succeed(run, node)
    else:
        run.log(node, Level.INFORMATION, f"Waiting until {shown_moment(until)}")
        sleep(run, node, Awaits.TIME, until)
