"""Taking work back: ending attempts, letting go of held agents, and aborting or replacing nodes."""

from functools import partial

from spider_coordinator.engine import slices
from spider_coordinator.engine.effects import AgentReleased, FormClosed, ResourcesReleased, StopActivity
from spider_coordinator.engine.run import LoadedAttempt, Run
from spider_coordinator.model.runs import NodeRow, SlicedWork, Span, WorkKind
from spider_coordinator.model.statuses import AT_REST, AttemptEvent, AttemptState, Awaits, Status, Tally
from spider_sdk.contracts.work import Level


def end_attempt(run: Run, node: NodeRow, error: str | None, stop: bool = False) -> None:
    """Record how the node's attempt ended. If an agent still has it, its report will be late."""
    if node.attempt_id is None and (error or node.attempt > 1):
        run.new_attempt(node)  # A node that needs no agent has attempts on record only when one has failed.
    attempt = run.attempt_of(node)
    if attempt is None or attempt.finished_at is not None:
        return
    attempt.error, attempt.finished_at = error, run.now
    if node.awaits is Awaits.FORM:
        run.emit(FormClosed(attempt.id))
    if node.awaits is Awaits.EVALUATION or run.row.is_trigger_run:
        run.changes.unstaged.append((node.key, None))
    if attempt.resources:
        run.emit(ResourcesReleased(LoadedAttempt(run, node, attempt)))
    if attempt.state is AttemptState.WAITING:
        attempt.advance(AttemptEvent.ENDED)
    elif attempt.state is not AttemptState.ENDED:
        attempt.counts, attempt.stop_asked = False, stop
        if stop and attempt.agent_id:
            run.emit(StopActivity(attempt.agent_id, attempt.id))


def release_agent(run: Run, node: NodeRow) -> None:
    """Let go of the agent, if the node is a same_agent block that holds one."""
    if node.progress and node.progress.agent_id:
        run.emit(AgentReleased(node.progress.agent_id))
        node.progress.agent_id = None
        run.change(node)


def abort_all(run: Run, reason: str, stop: bool) -> None:
    slices.begin(run, SlicedWork(WorkKind.ABORT, Span(None), reason, stop), withdraw)


def replace(run: Run, span: Span, reason: str) -> None:
    """Abort what is unfinished in the span. All of its nodes stop counting at once, however many are left for later."""
    work = SlicedWork(WorkKind.REPLACE, span._replace(to_key=run.row.node_count), reason)
    if not slices.begin(run, work, withdraw):
        for node in run.adopt_all(run.records.open_children(span.parent_key, span.from_key - 1, run.row.node_count)):
            if work.span.has_on_top(node):
                withdraw_one(run, work, node)


def discard_children(run: Run, node: NodeRow) -> None:
    """Make a sub-process ready to start over."""
    replace(run, Span(node.key), "Its sub-process was started over")
    release_agent(run, node)
    run.change(node, progress=None, tally=Tally())


def withdraw(run: Run, work: SlicedWork) -> SlicedWork | None:
    return slices.walk(run, work, partial(withdraw_one, run, work))


def withdraw_one(run: Run, work: SlicedWork, node: NodeRow) -> bool:
    if node.status not in AT_REST:
        _abort(run, node, work.reason, work.stop)
    if work.kind is WorkKind.REPLACE and not node.replaced:
        run.change(node, replaced=True, delegating=False)
    return work.kind is WorkKind.REPLACE or node.status is not Status.SUCCEEDED


def withdraw_forms(run: Run, failed: NodeRow) -> None:
    """Abort the forms within a node whose `on_error` is about to be taken, and what waits behind them."""
    reason = f"The form was withdrawn, because {run.title(failed)} failed"
    for node in [failed, *run.unfinished_below(failed)]:
        if node.finished_at is not None:
            continue
        if node.is_loop and node.progress and (left := node.progress.rounds - node.progress.made):
            run.log(node, Level.WARNING, f"{left:,} round(s) of {run.title(node)} are left out: they had not begun")
        if node.awaits is Awaits.FORM:
            run.log(node, Level.INFORMATION, reason)
        if not (node.delegating and node.tally.failed):
            _abort(run, node, reason)
        elif node is not failed:
            run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.FAILED}")
            run.change(node, finished_at=run.now)


def _abort(run: Run, node: NodeRow, reason: str, stop: bool = False) -> None:
    if node.attempt_id:
        end_attempt(run, node, reason, stop)
    release_agent(run, node)
    run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.ABORTED}")
    run.change(node, status=Status.ABORTED, delegating=False, awaits=None, wake_at=None, finished_at=run.now)
