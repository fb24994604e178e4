"""Carries a bulk action on, a few runs in each transaction, which also records what came of them."""

import logging
import time
from dataclasses import dataclass
from functools import partial

from pydantic_core import from_json

from spider_coordinator.engine.values import Values
from spider_coordinator.model.bulk import BulkRow, BulkStatus, Outcome
from spider_coordinator.model.errors import Refused
from spider_coordinator.services.bulk.commands import RunCommand
from spider_coordinator.services.bulk.orders import Order
from spider_coordinator.services.bulk.turns import NotYet, Result, Turns
from spider_coordinator.services.runs.views import with_spellings
from spider_coordinator.services.unit_of_work import UnitsOfWork
from spider_coordinator.store import accounts, bulk_actions, locks
from spider_coordinator.store.engines import is_clash, is_storage_error
from spider_coordinator.store.run_matches import Matcher
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.values import storable

log = logging.getLogger("spider.coordinator")
MOST_RUNS = 50
MOST_SECONDS = 0.02
_BACKLOG_SECONDS = 0.1  # This is how soon it looks again at a run that has a backlog.
_REASON_CHARACTERS = 1000


class _TurnFailed(Exception):
    """A turn has failed halfway, so its transaction has to be rolled back."""

    def __init__(self, position: int, reason: str) -> None:
        self.position, self.reason = position, reason


def end(row: BulkRow, status: BulkStatus, now: float, keep_days: int) -> None:
    row.status, row.finished_at, row.due_at = status, now, now + keep_days * 86400


@dataclass(frozen=True)
class Slices:
    units: UnitsOfWork

    async def go_on(self, organization_id: str, action_id: str) -> None:
        """Do the next slice of an action that is due, or delete a slice of an old one."""
        failed: dict[int, str] = {}
        work = partial(self._slice, organization_id=organization_id, action_id=action_id, failed=failed)
        while True:
            try:
                return await self.units.database.write(work, [locks.bulk_action(action_id)], organization_id)
            except _TurnFailed as error:  # The next try refuses that run, so that it holds up no other.
                failed[error.position] = error.reason

    def _slice(self, transaction: Transaction, organization_id: str, action_id: str, failed: dict[int, str]) -> None:
        connection = transaction.connection
        row = bulk_actions.find(connection, organization_id, id=action_id)
        if row is None or row.due_at > transaction.now:
            return
        row.due_at, row.coordinator_id = transaction.now, self.units.peers.me
        if row.status is BulkStatus.RUNNING:
            self._take_turns(transaction, row, failed)
        else:
            row.status = BulkStatus.DELETING
        bulk_actions.save(connection, row)
        if row.status is BulkStatus.DELETING:
            bulk_actions.remove_some(connection, row.id)
        transaction.is_awaited = True  # The next slice follows only after this one's commit.

    def _take_turns(self, transaction: Transaction, row: BulkRow, failed: dict[int, str]) -> None:
        connection, turns = transaction.connection, self._turns(transaction, row)
        deadline = time.thread_time() + MOST_SECONDS
        for taken, target in enumerate(bulk_actions.next_targets(connection, row)):
            if taken == MOST_RUNS or (taken and time.thread_time() > deadline):
                return
            try:
                if row.position in failed:
                    result: Result | None = Result(Outcome.REFUSED, failed[row.position])
                else:
                    with self.units.within(transaction) as unit:
                        result = turns.take(unit, target)
            except NotYet:
                row.due_at += _BACKLOG_SECONDS
                return
            except Exception as error:
                if is_storage_error(error) or is_clash(error):
                    raise
                raise _TurnFailed(row.position, _reason(error, target.run_id)) from None
            if result:
                reason = result.reason and storable(result.reason[:_REASON_CHARACTERS])
                bulk_actions.add_outcome(connection, row.id, target.run_id, result.outcome, reason)
                row.count(result.outcome)
            row.position += 1
        end(row, BulkStatus.FINISHED, transaction.now, self.units.limits.bulk_keep_days)

    def _turns(self, transaction: Transaction, row: BulkRow) -> Turns:
        connection, order = transaction.connection, Order.model_validate_json(row.request)
        outputs = Values.of(from_json(row.outputs or "{}"), self.units.limits)
        organization = accounts.organization_by_id(connection, row.organization_id)
        # A run never changes its environment, and that may have been removed since.
        filters = with_spellings(connection, organization, order.filter._replace(environment=None))
        command = RunCommand(connection, order, outputs, row.requested_by)
        return Turns(row.id, command, Matcher(connection, organization.id, filters))


def _reason(error: Exception, run_id: str) -> str:
    if isinstance(error, Refused):
        return str(error)
    log.error("A bulk action has failed at run %s", run_id, exc_info=error)
    return f"The coordinator failed at this run, and left it as it was: {error!r}"
