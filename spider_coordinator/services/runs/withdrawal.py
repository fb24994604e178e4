"""Taking work back: ending attempts, letting go of held agents, and replacing nodes."""

from spider_coordinator.dispatch.roster import AgentConnection
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import AttemptEvent, AttemptState, Awaits, Status, Tally
from spider_coordinator.services.resources import queue_entries
from spider_coordinator.services.resources.attempt_resources import given_to
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import agents, calls, issues, runs, tasks
from spider_sdk.contracts import wire
from spider_sdk.contracts.work import Level


def end_attempt(unit: UnitOfWork, run: LiveRun, node: NodeRow, error: str | None, stop: bool = False) -> None:
    """Record how the node's attempt ended. If an agent still has it, its report will be late."""
    if node.attempt_id is None and (error or node.attempt > 1):
        unit.new_attempt(run, node)  # a node that needs no agent has attempts on record only when one failed
    task = unit.task(node.attempt_id) if node.attempt_id else None
    if task is None or task.attempt.finished_at is not None:
        return
    attempt = task.attempt
    attempt.error, attempt.finished_at = error, unit.now
    if node.awaits is Awaits.FORM:
        tasks.close(unit.connection, attempt.id, unit.now)
        issues.resolve(unit.connection, attempt.id, unit.now)
    if attempt.resources:
        calls.forget(unit.connection, attempt)
        queue_entries.attempt_ended(unit, task, set(given_to(attempt).values()))
    if attempt.state is AttemptState.WAITING:
        attempt.advance(AttemptEvent.ENDED)
    elif attempt.state is not AttemptState.ENDED:
        attempt.counts, attempt.stop_asked = False, stop
        if stop and (seat := unit.seat_of(attempt.agent_id or "")):
            unit.send(seat, wire.Stop(attempt=attempt.id))


def release_agent(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    """If the node is a same_agent block that holds one."""
    if node.progress is None or (agent_id := node.progress.agent_id) is None:
        return
    node.progress.agent_id = None
    run.change(node)
    agents.set_block(unit.connection, agent_id, None)
    if seat := unit.seat_of(agent_id):
        end_block(unit, seat)


def end_block(unit: UnitOfWork, seat: AgentConnection) -> None:
    unit.transaction.assign(seat, "block", None)
    unit.send(seat, wire.EndBlock())
    if seat.leaving:
        unit.send(seat, wire.Leaving())
    unit.freed.append(seat)


def withdraw(
    unit: UnitOfWork, run: LiveRun, span: runs.Span, reason: str, *, replace: bool, stop: bool = False
) -> None:
    """Abort what is unfinished in the span. With `replace`, all of its nodes stop counting."""
    for node in run.open_nodes(span):
        if node.status is not Status.FAILED:
            _abort(unit, run, node, reason, stop)
        if replace:
            run.change(node, replaced=True, delegating=False)
    if replace:
        run.save()
        runs.mark_replaced(run.connection, span)


def withdraw_forms(unit: UnitOfWork, run: LiveRun, failed: NodeRow) -> None:
    """Abort the forms within a node whose `on_error` is about to be taken, and what waits behind them."""
    reason = f"The form was withdrawn, because {run.title(failed)} failed"
    for node in [failed, *run.open_nodes(run.below(failed))]:
        if node.finished_at is not None:
            continue
        if node.is_loop and node.progress and (left := node.progress.rounds - node.progress.made):
            run.log(node, Level.WARNING, f"{left:,} round(s) of {run.title(node)} are left out: they had not begun")
        if node.awaits is Awaits.FORM:
            run.log(node, Level.INFORMATION, reason)
        if not (node.delegating and node.tally.failed):
            _abort(unit, run, node, reason)
        elif node is not failed:
            run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.FAILED}")
            run.change(node, finished_at=unit.now)


def _abort(unit: UnitOfWork, run: LiveRun, node: NodeRow, reason: str, stop: bool = False) -> None:
    if node.attempt_id:
        end_attempt(unit, run, node, reason, stop)
    release_agent(unit, run, node)
    run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.ABORTED}")
    run.change(node, status=Status.ABORTED, delegating=False, awaits=None, wake_at=None, finished_at=unit.now)


def discard_children(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    """Make a sub-process ready to start over."""
    withdraw(unit, run, run.below(node), "Its sub-process was started over", replace=True)
    release_agent(unit, run, node)
    run.change(node, progress=None, tally=Tally())
