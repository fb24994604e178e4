"""Taking work back: ending attempts, letting go of held agents, and replacing nodes."""

from spider_coordinator.fleet.roster import Seat
from spider_coordinator.resources import queueing
from spider_coordinator.resources.supplies import given_to
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.turn import Turn
from spider_coordinator.statuses import AttemptEvent, AttemptState, Awaits, Status, Tally
from spider_coordinator.store import agents, calls, issues, runs, tasks
from spider_coordinator.store.rows import NodeRow
from spider_sdk.contracts import wire
from spider_sdk.contracts.work import Level


def end_attempt(turn: Turn, run: LiveRun, node: NodeRow, error: str | None, stop: bool = False) -> None:
    """Record how the node's attempt ended. If an agent still has it, its report will be late."""
    if node.attempt_id is None and (error or node.attempt > 1):
        turn.new_attempt(run, node)  # a node that needs no agent has attempts on record only when one failed
    task = turn.task(node.attempt_id) if node.attempt_id else None
    if task is None or task.attempt.finished_at is not None:
        return
    attempt = task.attempt
    attempt.error, attempt.finished_at = error, turn.now
    if node.awaits is Awaits.FORM:
        tasks.close(turn.connection, attempt.id, turn.now)
        issues.resolve(turn.connection, attempt.id, turn.now)
    if attempt.resources:
        calls.forget(turn.connection, attempt)
        queueing.attempt_ended(turn, task, set(given_to(attempt).values()))
    if attempt.state is AttemptState.WAITING:
        attempt.advance(AttemptEvent.ENDED)
    elif attempt.state is not AttemptState.ENDED:
        attempt.counts, attempt.stop_asked = False, stop
        if stop and (seat := turn.seat_of(attempt.agent_id or "")):
            turn.send(seat, wire.Stop(attempt=attempt.id))


def release_agent(turn: Turn, run: LiveRun, node: NodeRow) -> None:
    """If the node is a same_agent block that holds one."""
    if node.progress is None or (agent_id := node.progress.agent_id) is None:
        return
    node.progress.agent_id = None
    run.change(node)
    agents.change(turn.connection, agent_id, block=None)
    if seat := turn.seat_of(agent_id):
        end_block(turn, seat)


def end_block(turn: Turn, seat: Seat) -> None:
    turn.transaction.assign(seat, "block", None)
    turn.send(seat, wire.EndBlock())
    if seat.leaving:
        turn.send(seat, wire.Leaving())
    turn.freed.append(seat)


def withdraw(turn: Turn, run: LiveRun, span: runs.Span, reason: str, *, replace: bool, stop: bool = False) -> None:
    """Abort what is unfinished in the span. With `replace`, all of its nodes stop counting."""
    for node in run.open_nodes(span):
        if node.status is not Status.FAILED:
            _abort(turn, run, node, reason, stop)
        if replace:
            run.change(node, replaced=True, delegating=False)
    if replace:
        run.save()
        runs.mark_replaced(run.connection, span)


def withdraw_forms(turn: Turn, run: LiveRun, failed: NodeRow) -> None:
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
            _abort(turn, run, node, reason)
        elif node is not failed:
            run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.FAILED}")
            run.change(node, finished_at=turn.now)


def _abort(turn: Turn, run: LiveRun, node: NodeRow, reason: str, stop: bool = False) -> None:
    if node.attempt_id:
        end_attempt(turn, run, node, reason, stop)
    release_agent(turn, run, node)
    run.log(node, Level.FINISHED, f"Finished {run.title(node)}: {Status.ABORTED}")
    run.change(node, status=Status.ABORTED, delegating=False, awaits=None, wake_at=None, finished_at=turn.now)


def discard_children(turn: Turn, run: LiveRun, node: NodeRow) -> None:
    """Make a sub-process ready to start over."""
    withdraw(turn, run, run.below(node), "Its sub-process was started over", replace=True)
    release_agent(turn, run, node)
    run.change(node, progress=None, tally=Tally())
