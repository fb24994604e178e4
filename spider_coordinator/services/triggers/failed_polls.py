"""A poll that succeeds settles the failed ones before it, so that they can be purged.

A failed poll has saved nothing, so the later one has found all that a retry would. That holds for no other trigger.
"""

import math
from functools import partial
from typing import NamedTuple

from spider_coordinator.engine.run import Run
from spider_coordinator.language.plan import POLL
from spider_coordinator.model.statuses import Status
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import runs, triggers
from spider_sdk.contracts.work import Level

_AT_A_TIME = 50


class _Success(NamedTuple):
    """It settles the failed polls that began before an id, and failed by a time."""

    trigger_id: str
    run_id: str
    before_id: str
    failed_by: float = math.inf


def follow(unit: UnitOfWork, run: Run) -> None:
    row, trigger = run.row, run.plan.trigger
    if trigger and trigger.kind == POLL and row.status is Status.SUCCEEDED:
        # There is one poll at a time, so all the others have ended before it, even if it is the retry of an old one.
        _settle(unit, _Success(row.trigger_id or "", row.id, before_id=unit.ids.new()))


def settle_left(unit: UnitOfWork) -> None:
    """Settle the failed polls that an earlier coordinator did not get to. This is called at the start."""
    for trigger_id, run_id in triggers.with_failed_polls(unit.connection):
        row = runs.get_run(unit.connection, run_id)
        if row is None or row.finished_at is None:  # Another coordinator has just purged or retried it.
            continue
        unit.defer(partial(_settle, success=_Success(trigger_id, run_id, before_id=run_id, failed_by=row.finished_at)))


def _settle(unit: UnitOfWork, success: _Success) -> None:
    found = triggers.failed_runs(unit.connection, success.trigger_id, success.before_id, success.failed_by, _AT_A_TIME)
    for run in map(unit.run, found):
        if run and run.row.status is Status.FAILED and not run.row.backlog:
            run.log(None, Level.INFORMATION, f"The run was aborted, since a later poll succeeded: {success.run_id}")
            # The success has resolved their issue. One that is open by now belongs to a newer failure.
            run.row.status, run.row.has_issue = Status.ABORTED, False
    if len(found) == _AT_A_TIME:
        unit.defer(partial(_settle, success=success))
