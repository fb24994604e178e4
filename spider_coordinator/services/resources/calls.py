"""Carries out what activities ask of their counters, collections and queues."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json

from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.runs import AttemptRow, RunRow
from spider_coordinator.services.accounts.callers import attempt_of
from spider_coordinator.services.resources import contents, queue_entries
from spider_coordinator.services.resources.attempt_resources import given_to
from spider_coordinator.services.resources.files import stored_in
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import calls, entries, files, items, resources
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.resources import MOST_PER_CALL, Call, EntryStatus, Operation, Reply, ResourceKind


@dataclass(frozen=True)
class ResourceCalls:
    units: UnitsOfWork

    async def answer(self, agent_id: str | None, attempt_id: str, number: int, call: Call) -> Reply:
        return await self.units.run(lambda unit: _answer(unit, agent_id, attempt_id, number, call))


def _answer(unit: UnitOfWork, agent_id: str | None, attempt_id: str, number: int, call: Call) -> Reply:
    """A call that is repeated gets the same reply, and changes nothing."""
    attempt, run = attempt_of(unit.connection, agent_id, attempt_id)
    if not attempt.counts:
        raise Conflict("The attempt no longer counts: its node was cancelled or replaced, or its run was aborted.")
    last_number, last_reply = calls.last(unit.connection, attempt)
    if number == last_number:
        return _reply(unit, run, from_json(last_reply))
    if number < last_number:
        raise Conflict("The attempt has made a later call since.")
    kind, resource_id = call.operation.kind, given_to(attempt).get(call.input)
    resource = resources.get(unit.connection, resource_id or "")
    if resource is None or resource.kind is not kind:
        raise NotFound(f"The {kind} of input '{call.input[:100]}' was {'deleted' if resource_id else 'not given'}.")
    part = Part(resource.id, run.environment)
    if kind is ResourceKind.COUNTER:
        value: Any = _counter(unit, part, call)
    elif kind is ResourceKind.COLLECTION:
        value = _collection(unit, part, call)
    else:
        value = _queue(unit, attempt, resource, part, call)
    reply = _reply(unit, run, value)
    if reply.files:  # the run may need them after the item or entry is gone
        files.link(unit.connection, run.organization_id, run.id, reply.files)
    calls.record(unit.connection, attempt, number, to_json(value).decode())
    return reply


def _reply(unit: UnitOfWork, run: RunRow, value: Any) -> Reply:
    return Reply(value=value, files=stored_in(unit.connection, run.organization_id, value))


def _counter(unit: UnitOfWork, part: Part, call: Call) -> int:
    if call.operation is Operation.INCREASE:
        return contents.increase(unit.connection, part, call.amount)
    if call.operation is Operation.RESET:
        items.set_counter(unit.connection, part, call.amount)
    return items.read_counter(unit.connection, part)


def _collection(unit: UnitOfWork, part: Part, call: Call) -> Any:
    connection = unit.connection
    match call.operation:
        case Operation.GET:
            return [from_json(text) for text in [items.get(connection, part, call.key)] if text is not None]
        case Operation.KEYS:
            return list(items.keys(connection, part, call.text.partition("\0")[0], call.key, MOST_PER_CALL))
        case Operation.REMOVE:
            return items.remove(connection, part, call.key)
    if len(call.values) != 1:
        raise Invalid("An item has one value.")
    if call.operation is Operation.SET_IF_NEW and items.get(connection, part, call.key) is not None:
        return False
    contents.set_item(unit, part, call.key, call.values[0])
    return True


def _queue(unit: UnitOfWork, attempt: AttemptRow, queue: Resource, part: Part, call: Call) -> Any:
    match call.operation:
        case Operation.ADD:
            return [
                entry.id for entry in queue_entries.add(unit, queue, part, call.values, call.delay_seconds, attempt.id)
            ]
        case Operation.COUNT:
            return entries.counts(unit.connection, part, list(EntryStatus))
        case Operation.TAKE:
            return _take(unit, attempt, queue, part)
    entry = entries.get(unit.connection, call.key)
    if entry is None or (entry.part, entry.holder) != (part, attempt.id) or entry.status not in queue_entries.UNDER_WAY:
        raise Conflict("The activity does not hold this entry: it has already committed, failed or rolled it back.")
    if call.operation is Operation.ROLL_BACK:
        queue_entries.schedule(unit, queue, entry, call.delay_seconds, attempt.id)
    else:
        queue_entries.finish(unit, entry, call.text if call.operation is Operation.FAIL else None)
    return None


def _take(unit: UnitOfWork, attempt: AttemptRow, queue: Resource, part: Part) -> dict[str, Any] | None:
    if queue_entries.options_of(queue).mode != "explicit":
        raise Conflict(
            f"Queue '{queue.name}' is in managed mode, where only a trigger takes entries. Set it to explicit."
        )
    entry = entries.first_in_line(unit.connection, part, attempt.id)
    if entry is None or entry.due_at > unit.now:
        return None
    queue_entries.take(unit, queue, entry, attempt.run_id, attempt.id)
    return {"id": entry.id, "value": from_json(entries.value_of(unit.connection, entry.id))}
