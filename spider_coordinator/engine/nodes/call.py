"""A node that starts a run and follows it. Each time that it begins, it acts on how that run stands then."""

from functools import partial

from pydantic_core import from_json

from spider_coordinator.engine import calls, flow
from spider_coordinator.engine.effects import RetryRun
from spider_coordinator.engine.evaluation import Evaluation
from spider_coordinator.engine.flow import Action
from spider_coordinator.engine.nodes import start_run
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import start_timeout
from spider_coordinator.engine.scopes import OUTPUTS_SCOPE
from spider_coordinator.language.plan import CallStep, UndoCallStep
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.runs import Link, NodeRow
from spider_coordinator.model.statuses import FINAL, Awaits, Status
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import Failure, Level


def evaluate(evaluation: Evaluation, step: CallStep) -> Action:
    link = evaluation.node.link
    child = calls.child_of(evaluation.run, evaluation.node)
    if child and child.status is Status.SUCCEEDED:
        return _take_outputs(evaluation, child)
    if child and child.status is not Status.ABORTED:
        return _follow
    if link and link.resumes:
        failure = calls.failure_of(child) if child else flow.final(f"Run {link.child_id} was purged.")
        return partial(_fail_for_good, failure=failure)
    new = start_run.child_of(evaluation, step)
    offered = evaluation.lookups.plan(new.process.version_id).outputs
    for output in evaluation.run.planned(evaluation.node).outputs:
        if output.source.text not in offered:
            raise Invalid(f"Version {new.process.version} of '{new.name}' has no output '{output.source.text}'.")
    return partial(_start, child=new)


def evaluate_undo(evaluation: Evaluation, step: UndoCallStep) -> Action:
    child = calls.child_of(evaluation.run, evaluation.node)
    return flow.succeed if child is None or child.status in FINAL else _follow


def _start(run: Run, node: NodeRow, child: start_run.Child) -> None:
    if child_id := start_run.start(run, node, child, node.key):
        run.change(node, link=Link(child_id, undone_before=node.link.undone_runs if node.link else []))
        _wait(run, node)


def _follow(run: Run, node: NodeRow) -> None:
    child = calls.child_of(run, node)
    assert child and node.link
    child.row.caller_key = node.key
    is_retry = node.attempt > 1 and not node.link.resumes
    if calls.has_failed(child) and not is_retry:
        node.link.has_its_failure = True
        run.log(node, Level.ERROR, f"Run {child.row.id} has failed. {child.row.message}")
        flow.fail(run, node, calls.failure_of(child))
        return
    if is_retry and child.status is Status.FAILED:
        run.emit(RetryRun(child.row.id))
    _wait(run, node)


def _wait(run: Run, node: NodeRow) -> None:
    run.change(node, status=Status.WAITING, awaits=Awaits.CHILD, streak=0)
    start_timeout(run, node)


def _fail_for_good(run: Run, node: NodeRow, failure: Failure) -> None:
    """A retry of the node starts another run."""
    assert node.link
    node.link.is_released = True
    flow.fail(run, node, failure)


def _take_outputs(evaluation: Evaluation, child: Run) -> Action:
    outputs, files = {}, set[str]()
    for name in {output.source.text for output in evaluation.run.planned(evaluation.node).outputs}:
        if (text := child.records.value(OUTPUTS_SCOPE, name)) is None:  # One of the two runs was moved.
            raise Invalid(
                f"Run {child.row.id} has succeeded without an output '{name}'. "
                "Move this run to a version that does not read it, or skip this node."
            )
        outputs[name] = text
        evaluation.charge(len(text))
        files.update(file_ids(from_json(text)))

    def succeed(run: Run, node: NodeRow) -> None:
        run.changes.file_ids.update(files)
        flow.succeed(run, node, outputs)

    return succeed
