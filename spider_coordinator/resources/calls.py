"""Carries out what activities ask of their counters, collections and queues."""

from typing import Any

from pydantic_core import from_json, to_json

from spider_coordinator.errors import Conflict, Invalid, NotFound
from spider_coordinator.resources import contents, queueing
from spider_coordinator.resources.supplies import given_to
from spider_coordinator.runs.files import attempt_of, stored_in
from spider_coordinator.runs.turn import Turn
from spider_coordinator.store import calls, entries, files, items, resources
from spider_coordinator.store.resources import Part, Resource
from spider_coordinator.store.rows import AttemptRow, RunRow
from spider_sdk.contracts.resources import MOST_PER_CALL, Call, EntryStatus, Operation, Reply, ResourceKind


def answer(turn: Turn, agent_id: str | None, attempt_id: str, number: int, call: Call) -> Reply:
    """A call that is repeated gets the same reply, and changes nothing."""
    attempt, run = attempt_of(turn.connection, agent_id, attempt_id)
    if not attempt.counts:
        raise Conflict("The attempt no longer counts: its node was cancelled or replaced, or its run was aborted.")
    last_number, last_reply = calls.last(turn.connection, attempt)
    if number == last_number:
        return _reply(turn, run, from_json(last_reply))
    if number < last_number:
        raise Conflict("The attempt has made a later call since.")
    kind, resource_id = call.operation.kind, given_to(attempt).get(call.input)
    resource = resources.get(turn.connection, resource_id or "")
    if resource is None or resource.kind is not kind:
        raise NotFound(f"The {kind} of input '{call.input[:100]}' was {'deleted' if resource_id else 'not given'}.")
    part = Part(resource.id, run.environment)
    if kind is ResourceKind.COUNTER:
        value: Any = _counter(turn, part, call)
    elif kind is ResourceKind.COLLECTION:
        value = _collection(turn, part, call)
    else:
        value = _queue(turn, attempt, resource, part, call)
    reply = _reply(turn, run, value)
    if reply.files:  # the run may need them after the item or entry is gone
        files.link(turn.connection, run.organization_id, run.id, reply.files)
    calls.record(turn.connection, attempt, number, to_json(value).decode())
    return reply


def _reply(turn: Turn, run: RunRow, value: Any) -> Reply:
    return Reply(value=value, files=stored_in(turn.connection, run.organization_id, value))


def _counter(turn: Turn, part: Part, call: Call) -> int:
    if call.operation is Operation.INCREASE:
        return contents.increase(turn.connection, part, call.amount)
    if call.operation is Operation.RESET:
        items.set_counter(turn.connection, part, call.amount)
    return items.read_counter(turn.connection, part)


def _collection(turn: Turn, part: Part, call: Call) -> Any:
    connection = turn.connection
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
    contents.set_item(turn, part, call.key, call.values[0])
    return True


def _queue(turn: Turn, attempt: AttemptRow, queue: Resource, part: Part, call: Call) -> Any:
    match call.operation:
        case Operation.ADD:
            return [entry.id for entry in queueing.add(turn, queue, part, call.values, call.delay_seconds, attempt.id)]
        case Operation.COUNT:
            return entries.counts(turn.connection, part, list(EntryStatus))
        case Operation.TAKE:
            return _take(turn, attempt, queue, part)
    entry = entries.get(turn.connection, call.key)
    if entry is None or (entry.part, entry.holder) != (part, attempt.id) or entry.status not in queueing.UNDER_WAY:
        raise Conflict("The activity does not hold this entry: it has already committed, failed or rolled it back.")
    if call.operation is Operation.ROLL_BACK:
        queueing.schedule(turn, queue, entry, call.delay_seconds, attempt.id)
    else:
        queueing.finish(turn, entry, call.text if call.operation is Operation.FAIL else None)
    return None


def _take(turn: Turn, attempt: AttemptRow, queue: Resource, part: Part) -> dict[str, Any] | None:
    if queueing.options_of(queue).mode != "explicit":
        raise Conflict(
            f"Queue '{queue.name}' is in managed mode, where only a trigger takes entries. Set it to explicit."
        )
    entry = entries.first_in_line(turn.connection, part, attempt.id)
    if entry is None or entry.due_at > turn.now:
        return None
    queueing.take(turn, queue, entry, attempt.run_id, attempt.id)
    return {"id": entry.id, "value": from_json(entries.value_of(turn.connection, entry.id))}
