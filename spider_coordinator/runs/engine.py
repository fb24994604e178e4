"""Runs a turn to its end."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spider_coordinator.resources import queueing
from spider_coordinator.runs import flow, forms, handover, starting, steps
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.turn import Surroundings, Turn
from spider_coordinator.statuses import Awaits, Status
from spider_coordinator.store.engines import is_clash, is_storage_error
from spider_coordinator.store.rows import NodeRow
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.triggers import failed_polls
from spider_sdk.contracts.work import Cause, Failure

log = logging.getLogger("spider.coordinator")

# What is left of the agenda after this is stored as due, and goes on in a later transaction.
_MOST_NODES = 100
_MOST_SECONDS = 0.02


@contextmanager
def take_turn(surroundings: Surroundings, transaction: Transaction) -> Iterator[Turn]:
    """After the block, whatever follows from what it did is carried out and saved."""
    turn = Turn(surroundings, transaction)
    yield turn
    deadline, begun = time.thread_time() + _MOST_SECONDS, 0
    while True:
        # Freed agents come first: they owe themselves to older work than any that begins now.
        while turn.freed:
            handover.serve(turn, turn.freed.popleft())
        if not (turn.agenda or forms.offer_again(turn)):
            break
        run, node = turn.agenda.popleft()
        if node.awaits is not Awaits.BEGIN:
            continue
        if begun < _MOST_NODES and (begun == 0 or time.thread_time() < deadline):
            begun += 1
            _begin(turn, run, node)
        else:
            run.change(node, wake_at=turn.now)
            turn.wake_clock(turn.now)
    for run in turn.runs:
        run.conclude()
        forms.withdraw_if_failed(turn, run)
        if run.row.entry_id:
            queueing.follow(turn, run)
        if run.row.is_trigger_run:
            failed_polls.follow(turn, run)
    turn.close()


def wake_nodes(turn: Turn, run_id: str, keys: list[int]) -> None:
    run = turn.run(run_id)
    for node in filter(None, map(run.find, keys)) if run else ():
        assert run
        if node.wake_at is None or node.wake_at > turn.now:
            continue
        run.change(node, wake_at=None)
        if node.awaits is Awaits.BEGIN:
            turn.agenda.append((run, node))
        elif node.awaits is Awaits.TIME:
            flow.succeed(turn, run, node)
        elif node.awaits is Awaits.AGENT:
            handover.reconsider(turn, run, node)


def wake_run(turn: Turn, run_id: str) -> None:
    run = turn.run(run_id)
    if run and run.row.status is Status.SCHEDULED and (run.row.due_at or 0) <= turn.now:
        starting.start_now(turn, run)


def _begin(turn: Turn, run: LiveRun, node: NodeRow) -> None:
    try:
        steps.begin(turn, run, node)
    except Exception as error:
        if is_storage_error(error) or is_clash(error) or node.status is not Status.RUNNING or node.delegating:
            raise
        # Rolling back instead would also lose the result of the node before it, again and again.
        log.exception("Node %s of run %s could not begin", node.key, run.row.id)
        flow.fail(
            turn, run, node, Failure(message=f"The coordinator failed at this node: {error!r}", cause=Cause.LIMIT)
        )
