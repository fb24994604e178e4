"""Settles the queue entries that an attempt holds when it ends.

An attempt can add any number of entries, so they are released or dropped in slices. What is left after the first slice
is noted in a server value, and whoever looks at the organization's queues finishes it first.
"""

from functools import partial

from spider_coordinator.engine.run import LoadedAttempt
from spider_coordinator.services.resources.queue_entries import PENDING, TAKEN, wake
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, entries, locks, resources, server_values
from spider_coordinator.store.resources import Part
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import EntryStatus, ResourceKind
from spider_sdk.contracts.values import cut
from spider_sdk.contracts.work import Level

ENTRIES_PER_TRANSACTION = 2000
_PREFIX = "pending entries/"


class _Pending(Contract):
    """The entries that an attempt which has ended added to one queue."""

    organization_id: str
    attempt_id: str
    part: Part
    has_succeeded: bool

    @property
    def name(self) -> str:
        return f"{_PREFIX}{self.organization_id}/{self.attempt_id}/{self.part.resource_id}"


def attempt_ended(unit: UnitOfWork, loaded: LoadedAttempt, resource_ids: set[str]) -> None:
    connection, (run, node, attempt) = unit.connection, loaded
    given = filter(None, (resources.get(connection, each) for each in sorted(resource_ids)))
    if not (parts := [Part(each.id, run.row.environment) for each in given if each.kind is ResourceKind.QUEUE]):
        return
    owner, has_succeeded = run.row.organization_id, attempt.error is None
    for part in parts:
        _settle_some(
            unit, _Pending(organization_id=owner, attempt_id=attempt.id, part=part, has_succeeded=has_succeeded)
        )
    if entries.change_held(connection, attempt.id, [EntryStatus.SCHEDULED], holder=None):
        for part in parts:
            wake(unit, owner, part)
    entries.remove_held(connection, attempt.id, [TAKEN])
    reason = cut(f"The activity ended while it held the entry. {attempt.error or ''}".strip(), 4000, "of a reason")
    broken = {"status": EntryStatus.BROKEN, "holder": None, "finished_at": unit.now, "reason": reason}
    if count := entries.change_held(connection, attempt.id, [EntryStatus.PROCESSING], **broken):
        run.log(node, Level.WARNING, f"The activity still held {count} queue entry(ies), which are now broken")


def unsettled(connection: Connection, organization_id: str = "") -> list[_Pending]:
    """Without an organization, return everybody's."""
    return list(map(_Pending.model_validate_json, server_values.starting_with(connection, _PREFIX + organization_id)))


async def settle_all(units: UnitsOfWork, organization_id: str = "") -> None:
    for pending in await units.database.read(partial(unsettled, organization_id=organization_id)):
        settle = partial(_settle_some, pending=pending, defers_rest=False)
        while not await units.run(settle, [locks.queue(pending.part.resource_id)], pending.organization_id):
            pass


def _settle_some(unit: UnitOfWork, pending: _Pending, defers_rest: bool = True) -> bool:
    """Return whether these were the last."""
    connection = unit.connection
    unit.transaction.lock(locks.queue(pending.part.resource_id))
    ids = entries.held_in(connection, pending.part, pending.attempt_id, PENDING, ENTRIES_PER_TRANSACTION)
    if ids and pending.has_succeeded:
        entries.release(connection, ids)
        wake(unit, pending.organization_id, pending.part)
    elif ids:
        entries.remove(connection, ids)
    if len(ids) < ENTRIES_PER_TRANSACTION:
        server_values.remove(connection, pending.name)
        return True
    server_values.put(connection, pending.name, pending.model_dump_json())
    if defers_rest:
        unit.defer(partial(_settle_some, pending=pending))
    return False
