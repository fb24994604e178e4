"""The life of a queue's entries."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from spider_coordinator.errors import Conflict, Invalid
from spider_coordinator.requests import Request
from spider_coordinator.runs.live_run import LiveRun
from spider_coordinator.runs.turn import Task, Turn
from spider_coordinator.schemas import Fields, Schema
from spider_coordinator.statuses import Status
from spider_coordinator.store import entries, items, resources, triggers
from spider_coordinator.store.entries import EntryRow
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.resources import EntryStatus
from spider_sdk.contracts.values import BadValue, NodeValues, cut, file_ids
from spider_sdk.contracts.work import Level

# Nobody sees an entry with these: its attempt has not succeeded yet, or it has had its one chance.
PENDING, TAKEN = "pending", "taken"
UNDER_WAY = (EntryStatus.PROCESSING, TAKEN)


class QueueOptions(Request):
    mode: Literal["managed", "explicit"] = Field(
        default="managed", description="Whether a trigger or an activity takes entries"
    )
    keep_broken: bool = Field(default=True, description="Without it an entry is removed when it is taken")
    parallel: int = Field(default=10, ge=1, le=10_000, description="In managed mode: how many entries run at once")
    entry_schema: dict[str, Any] | None = Field(default=None, description="The JSON Schema of its entries")

    @field_validator("entry_schema")
    @classmethod
    def _is_usable(cls, schema: Schema | None) -> Schema | None:
        _entry_fields(schema or {})
        return schema


def options_of(queue: Resource) -> QueueOptions:
    return QueueOptions.model_construct(**queue.options)


def _entry_fields(schema: Schema) -> Fields:
    return Fields({"properties": {"value": schema}, "$defs": schema.get("$defs", {})})


def encode(turn: Turn, queue: Resource, values: Sequence[Any]) -> list[str]:
    fields, room, encoded = _entry_fields(options_of(queue).entry_schema or {}), NodeValues(turn.limits.values), []
    for number, value in enumerate(values):
        try:
            encoded.append(room.encode("value", value))
            problem = fields.problem("value", value)
        except BadValue as error:
            problem = str(error)
        if problem:
            which = f"Entry {number + 1} of {len(values)}" if len(values) > 1 else "The entry"
            raise Invalid(f"{which} does not fit queue '{queue.name}'. {problem}")
    return encoded


def add(
    turn: Turn, queue: Resource, part: Part, values: Sequence[Any], delay: float, holder: str | None = None
) -> list[EntryRow]:
    """Those that an attempt adds are held back until it succeeds."""
    status = PENDING if holder else EntryStatus.SCHEDULED
    rows = [EntryRow(turn.ids.new(), *part, status, turn.now, turn.now + delay, holder=holder) for _ in values]
    entries.add(turn.connection, list(zip(rows, encode(turn, queue, values), strict=True)))
    for row, value in zip(rows, values, strict=True):
        items.hold_files(turn.connection, part, row.id, file_ids([value]))
    if not holder:
        wake(turn, queue.organization_id, part)
    return rows


def wake(turn: Turn, organization_id: str, part: Part) -> None:
    """There may be an entry to take, or room for one."""
    if triggers.wake_for_queue(turn.connection, organization_id, part, turn.now):
        turn.wake_clock(turn.now)


def take(turn: Turn, queue: Resource, entry: EntryRow, run_id: str, holder: str | None = None) -> None:
    status = EntryStatus.PROCESSING if options_of(queue).keep_broken else TAKEN
    entries.change(
        turn.connection, entry.id, status=status, holder=holder, taken_by=run_id, finished_at=None, reason=None
    )


def finish(turn: Turn, entry: EntryRow, broken_because: str | None = None) -> None:
    if entry.status == TAKEN:
        entries.remove(turn.connection, [entry.id])
        return
    status = EntryStatus.SUCCESS if broken_because is None else EntryStatus.BROKEN
    reason = broken_because and cut(broken_because, 4000, "of a reason")
    entries.change(turn.connection, entry.id, status=status, holder=None, finished_at=turn.now, reason=reason)


def schedule(turn: Turn, queue: Resource, entry: EntryRow, delay: float, holder: str | None = None) -> None:
    """An attempt that holds it does not get it again."""
    if entry.status == TAKEN:
        raise Conflict(
            f"Queue '{queue.name}' does not keep broken entries: each has one chance, and cannot be put back."
        )
    fresh = {"taken_by": None, "finished_at": None, "reason": None}
    entries.change(
        turn.connection, entry.id, status=EntryStatus.SCHEDULED, due_at=turn.now + delay, holder=holder, **fresh
    )
    wake(turn, queue.organization_id, entry.part)


def attempt_ended(turn: Turn, task: Task, resource_ids: set[str]) -> None:
    connection, (run, node, attempt) = turn.connection, task
    shown = [EntryStatus.SCHEDULED, *[PENDING] * (attempt.error is None)]
    if entries.change_held(connection, attempt.id, shown, status=EntryStatus.SCHEDULED, holder=None):
        for resource_id in resource_ids:
            wake(turn, run.row.organization_id, Part(resource_id, run.row.environment))
    entries.remove_held(connection, attempt.id, (PENDING, TAKEN))
    reason = cut(f"The activity ended while it held the entry. {attempt.error or ''}".strip(), 4000, "of a reason")
    broken = {"status": EntryStatus.BROKEN, "holder": None, "finished_at": turn.now, "reason": reason}
    if count := entries.change_held(connection, attempt.id, [EntryStatus.PROCESSING], **broken):
        run.log(node, Level.WARNING, f"The activity still held {count} queue entry(ies), which are now broken")


def held_by(turn: Turn, run: LiveRun) -> EntryRow | None:
    entry = entries.get(turn.connection, run.row.entry_id or "")
    return entry if entry and entry.taken_by == run.row.id else None


def follow(turn: Turn, run: LiveRun) -> None:
    """A managed entry goes as its run does."""
    status, was_failed = run.row.status, run.status_before is Status.FAILED
    if status is run.status_before or not (was_failed or status in (Status.SUCCEEDED, Status.FAILED, Status.ABORTED)):
        return
    if (entry := held_by(turn, run)) is None:
        if was_failed and status is not Status.ABORTED and not run.row.is_trigger_run:
            run.log(None, Level.WARNING, "The run's queue entry was queued again or removed, and is not taken back")
        return
    if status is Status.SUCCEEDED:
        finish(turn, entry)
    elif status is Status.FAILED:
        causes = [node.failure.message for node in run.failures if node.failure]
        finish(turn, entry, ": ".join([run.row.message or "The run failed", *causes[:1]]))
    elif status is Status.ABORTED:
        finish(turn, entry, entry.reason or "The run was aborted")
    elif queue := resources.get(turn.connection, entry.resource_id):
        take(turn, queue, entry, run.row.id)
    wake(turn, run.row.organization_id, entry.part)
