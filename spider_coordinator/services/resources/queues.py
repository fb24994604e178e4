"""Queues and their entries, as people see and mend them."""

from datetime import datetime
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.model.paging import Page, sized_page
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.resources import operations, queue_entries
from spider_coordinator.services.resources.operations import ResourceView
from spider_coordinator.services.resources.queue_entries import QueueOptions
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, entries, items
from spider_coordinator.store.entries import EntryRow
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import EntryStatus
from spider_sdk.contracts.values import file_ids


class QueueView(QueueOptions, ResourceView):
    counts: dict[str, dict[EntryStatus, int]] = Field(description="By environment, then by status")


class EntryView(Contract):
    id: str
    environment: str
    status: EntryStatus
    value: Any
    created_at: datetime
    due_at: datetime
    finished_at: datetime | None
    run: str | None = Field(description="The run that has taken it")
    reason: str | None = Field(description="Why it is broken")


def view(connection: Connection, queue: Resource) -> QueueView:
    counts = {
        part.environment: entries.counts(connection, part, list(EntryStatus))
        for part in operations.parts(connection, queue)
    }
    return QueueView.model_validate(operations.view(connection, queue) | queue.options | {"counts": counts})


def _load(connection: Connection, entry: EntryRow) -> tuple[EntryView, int]:
    text = entries.value_of(connection, entry.id)
    shown = EntryView(
        id=entry.id,
        environment=entry.environment,
        status=EntryStatus(entry.status),
        value=from_json(text),
        created_at=as_datetime(entry.created_at),
        due_at=as_datetime(entry.due_at),
        finished_at=moment(entry.finished_at),
        run=entry.taken_by,
        reason=entry.reason,
    )
    return shown, len(text)


def find_entry(connection: Connection, queue: Resource, entry_id: str) -> EntryRow:
    entry = entries.get(connection, entry_id)
    if entry is None or entry.resource_id != queue.id or entry.status not in tuple(EntryStatus):
        raise NotFound(f"Queue '{queue.name}' has no entry '{entry_id[:100]}'.")
    return entry


def show_entry(connection: Connection, queue: Resource, entry_id: str) -> EntryView:
    return _load(connection, find_entry(connection, queue, entry_id))[0]


def list_entries(
    connection: Connection, part: Part, statuses: list[EntryStatus], after: str, limit: int
) -> Page[EntryView]:
    rows = list(entries.oldest(connection, part, statuses or list(EntryStatus), after, limit + 1))
    return sized_page(rows, limit, lambda entry: _load(connection, entry), lambda entry: entry.id)


def _entry_that_is(
    connection: Connection, queue: Resource, entry_id: str, verb: str, *statuses: EntryStatus
) -> EntryRow:
    entry = find_entry(connection, queue, entry_id)
    if entry.status not in statuses:
        raise Conflict(f"Only an entry that is {' or '.join(statuses)} can be {verb}; this one is {entry.status}.")
    return entry


def edit_entry(unit: UnitOfWork, queue: Resource, entry_id: str, value: Any) -> EntryView:
    entry = _entry_that_is(unit.connection, queue, entry_id, "edited", EntryStatus.SCHEDULED, EntryStatus.BROKEN)
    entries.change(unit.connection, entry.id, value=queue_entries.encode(unit, queue, [value])[0])
    items.release_files(unit.connection, entry.part, entry.id)
    items.hold_files(unit.connection, entry.part, entry.id, file_ids([value]))
    return show_entry(unit.connection, queue, entry_id)


def queue_again(unit: UnitOfWork, queue: Resource, entry_id: str, delay: float) -> EntryView:
    entry = _entry_that_is(unit.connection, queue, entry_id, "queued again", EntryStatus.BROKEN)
    queue_entries.schedule(unit, queue, entry, delay)
    return show_entry(unit.connection, queue, entry_id)


def remove_entry(connection: Connection, queue: Resource, entry_id: str) -> None:
    at_rest = (EntryStatus.SCHEDULED, EntryStatus.SUCCESS, EntryStatus.BROKEN)
    entries.remove(connection, [_entry_that_is(connection, queue, entry_id, "deleted", *at_rest).id])


def purge_some(connection: Connection, part: Part, status: str) -> int:
    """A few to a transaction, so that other work goes on."""
    ids = [entry.id for entry in entries.oldest(connection, part, [status], "", 500)]
    entries.remove(connection, ids)
    return len(ids)
