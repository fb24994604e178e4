"""Runs a turn to its end."""

import logging
import time

from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.services.resources import queue_entries
from spider_coordinator.services.runs import flow, forms, handover, starting, steps
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.triggers import failed_polls
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store.engines import is_clash, is_storage_error
from spider_sdk.contracts.work import Cause, Failure

log = logging.getLogger("spider.coordinator")

# What is left of the agenda after this is stored as due, and goes on in a later transaction.
_MOST_NODES = 100
_MOST_SECONDS = 0.02


def finish(unit: UnitOfWork) -> None:
    deadline, begun = time.thread_time() + _MOST_SECONDS, 0
    while True:
        # Freed agents come first: they owe themselves to older work than any that begins now.
        while unit.freed:
            handover.serve(unit, unit.freed.popleft())
        if not (unit.agenda or forms.offer_again(unit)):
            break
        run, node = unit.agenda.popleft()
        if node.awaits is not Awaits.BEGIN:
            continue
        if begun < _MOST_NODES and (begun == 0 or time.thread_time() < deadline):
            begun += 1
            _begin(unit, run, node)
        else:
            run.change(node, wake_at=unit.now)
            unit.wake_clock(unit.now)
    for run in unit.runs:
        run.conclude()
        forms.withdraw_if_failed(unit, run)
        if run.row.entry_id:
            queue_entries.follow(unit, run)
        if run.row.is_trigger_run:
            failed_polls.follow(unit, run)
    unit.close()


def wake_nodes(unit: UnitOfWork, run_id: str, keys: list[int]) -> None:
    run = unit.run(run_id)
    for node in filter(None, map(run.find, keys)) if run else ():
        assert run
        if node.wake_at is None or node.wake_at > unit.now:
            continue
        run.change(node, wake_at=None)
        if node.awaits is Awaits.BEGIN:
            unit.agenda.append((run, node))
        elif node.awaits is Awaits.TIME:
            flow.succeed(unit, run, node)
        elif node.awaits is Awaits.AGENT:
            handover.reconsider(unit, run, node)


def wake_run(unit: UnitOfWork, run_id: str) -> None:
    run = unit.run(run_id)
    if run and run.row.status is Status.SCHEDULED and (run.row.due_at or 0) <= unit.now:
        starting.start_now(unit, run)


def _begin(unit: UnitOfWork, run: LiveRun, node: NodeRow) -> None:
    try:
        steps.begin(unit, run, node)
    except Exception as error:
        if is_storage_error(error) or is_clash(error) or node.status is not Status.RUNNING or node.delegating:
            raise
        # Rolling back instead would also lose the result of the node before it, again and again.
        log.exception("Node %s of run %s could not begin", node.key, run.row.id)
        flow.fail(
            unit, run, node, Failure(message=f"The coordinator failed at this node: {error!r}", cause=Cause.LIMIT)
        )
