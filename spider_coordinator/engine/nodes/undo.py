"""The nodes by which a run is undone. `engine/undoing.py` says how they work together."""

from spider_coordinator.engine import flow, undoing, waits
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import enter
from spider_coordinator.language.plan import AwaitUndoingStep, UndoingStep, UndoStep
from spider_coordinator.model.runs import NodeRow, Progress
from spider_coordinator.model.statuses import Awaits, Status
from spider_sdk.contracts.work import Level


def evaluate_list(evaluation: Evaluation, step: UndoStep) -> Action:
    return enter


def evaluate_undoing(evaluation: Evaluation, step: UndoingStep) -> Action:
    return _begin


def evaluate_wait(evaluation: Evaluation, step: AwaitUndoingStep) -> Action:
    return _await


def _begin(run: Run, node: NodeRow) -> None:
    if awaits := undoing.obstacle(run, node):
        what = "the activities that still run" if awaits is Awaits.ACTIVITIES else "an undoing that began earlier"
        run.log(node, Level.INFORMATION, f"Waiting for {what}")
        run.change(node, status=Status.WAITING, awaits=awaits)
    else:
        run.change(node, delegating=True, progress=Progress())
        flow.complete(run, node)


def _await(run: Run, node: NodeRow) -> None:
    awaited = run.find(node.link.about_key or 0) if node.link else None
    assert awaited
    if awaited.status is Status.SUCCEEDED:
        flow.succeed(run, node)
    else:
        run.change(node, status=Status.WAITING, awaits=Awaits.UNDOING)
        waits.settle_beside_failure(run, node, node.streak)
