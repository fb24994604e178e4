"""Brings messages and waiting nodes together.

Both sides take the lock of their address before they look for each other, so neither can miss the other. A node that
stops waiting holds only its run. So a sender loads the run, and asks the node itself.
"""

import hashlib
import math
from typing import Any

from spider_coordinator.engine import recovery, steps
from spider_coordinator.engine.nodes import message as waiting
from spider_coordinator.engine.run import LoadedAttempt
from spider_coordinator.model.messages import SEEN_SECONDS, Address, Message, MessageStatus
from spider_coordinator.services.messages.room import require_room
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import locks, message_waits, messages
from spider_coordinator.store.message_waits import WaitRow
from spider_coordinator.store.messages import Contents, MessageRow

# A transaction turns to this many waiting nodes. A large value counts as several, since each gets a copy.
MOST_DELIVERIES = 50
_BYTES_PER_DELIVERY = 50_000
_DUE_AT_A_TIME = 200
_SWEEP_SECONDS = 60  # Messages that end within such a span are deleted together.


def await_message(unit: UnitOfWork, loaded: LoadedAttempt, address: Address) -> None:
    """Give the node the oldest kept message, or else put it in line."""
    if not waiting.is_waiting(loaded):
        return
    connection, run = unit.connection, loaded.run.row
    line = _lock_line(unit, run.organization_id, run.environment, address)
    if kept := messages.lock_oldest_kept(connection, line, unit.now):
        _hand_over(loaded, kept, messages.contents_of(connection, kept.id))
        end_kept(unit, kept, MessageStatus.USED)
        return
    turn = max(message_waits.last_turn(connection, line), messages.last_promised_turn(connection, line)) + 1
    place = (run.organization_id, run.environment, address.name, address.key, line, turn)
    message_waits.add(connection, WaitRow(loaded.attempt.id, run.id, loaded.node.key, *place, unit.now))
    waiting.keep_waiting(loaded)


def send(
    unit: UnitOfWork, organization_id: str, environment: str, message: Message, has_room: bool = False, **origin: Any
) -> MessageRow:
    """Raise TooMany if no node gets it and it cannot be kept. `has_room` says that this was checked before."""
    connection, contents = unit.connection, Contents(message.value, message.file_ids)
    line = _lock_line(unit, organization_id, environment, message.address)
    kept_until = unit.now if message.to_all else unit.now + message.keep_seconds
    place = (organization_id, environment, message.address.name, message.address.key)
    row = MessageRow(unit.ids.new(), *place, message.to_all, message.size, unit.now, kept_until, **origin)
    row.open_address = line
    if row.to_all:
        row.after_turn = messages.last_promised_turn(connection, line)
        row.last_turn = message_waits.last_turn(connection, line)
    _deliver(unit, row, contents)
    if row.open_address and not (row.to_all or has_room):
        require_room(unit, organization_id, 1, row.size)
    messages.add(connection, row, contents)
    _note(unit, row)
    return row


def carry_out_due(unit: UnitOfWork, organization_id: str) -> None:
    """Send further what is being sent, let kept messages expire, and delete those that ended long ago."""
    connection, old = unit.connection, []
    for row in messages.lock_due(connection, organization_id, unit.now, _DUE_AT_A_TIME):
        if row.status is MessageStatus.KEPT:
            end_kept(unit, row, MessageStatus.EXPIRED)
        elif row.status is not MessageStatus.SENDING:
            old.append(row.id)
        elif unit.deliveries < MOST_DELIVERIES:
            _lock_line(unit, organization_id, row.environment, row.address)
            _deliver(unit, row, messages.contents_of(connection, row.id))
            messages.save(connection, row)
            _note(unit, row)
    messages.remove(connection, old)


def end_kept(unit: UnitOfWork, row: MessageRow, status: MessageStatus) -> None:
    _end(unit, row, status)
    messages.save(unit.connection, row)
    messages.count_as_kept(unit.connection, [row], -1)


def _lock_line(unit: UnitOfWork, organization_id: str, environment: str, address: Address) -> str:
    line = hashlib.sha256("\n".join((organization_id, environment, *address)).encode()).hexdigest()[:32]
    unit.transaction.lock(locks.message_address(line))
    return line


def _deliver(unit: UnitOfWork, row: MessageRow, contents: Contents) -> None:
    """Go down the line for as long as one transaction may, and set the row's status. The row is not saved."""
    connection, line = unit.connection, row.open_address
    assert line
    after_turn = messages.last_promised_turn(connection, line) if row.after_turn is None else row.after_turn
    is_first = not row.to_all  # A message to one node seldom needs a second look, so it always gets the first.
    while attempt_id := message_waits.first_in_line(connection, line, after_turn, row.last_turn):
        if unit.deliveries >= MOST_DELIVERIES and not is_first:
            row.due_at = unit.now
            return
        is_first = False
        unit.deliveries += 1
        loaded = unit.attempt(attempt_id)
        message_waits.remove(connection, attempt_id)
        if loaded and _waited_at(loaded, row.sent_at):
            unit.deliveries += row.size // _BYTES_PER_DELIVERY
            _hand_over(loaded, row, contents)
            if not row.to_all:
                break
    if row.receivers or row.to_all or row.kept_until <= unit.now:
        _end(unit, row, MessageStatus.USED if row.receivers else MessageStatus.EXPIRED)
    else:
        row.status, row.due_at = MessageStatus.KEPT, row.kept_until


def _waited_at(loaded: LoadedAttempt, sent_at: float) -> bool:
    """A timeout that ran out before the message was sent goes first, even if the scheduler has not got to it."""
    run, node, _ = loaded
    recovery.catch_up(run, node)
    if waiting.is_waiting(loaded) and not run.row.backlog:
        steps.wake(run, [each.key for each in run.outwards(node) if each.wake_at and each.wake_at <= sent_at])
        recovery.catch_up(run, node)
    return waiting.is_waiting(loaded)


def _hand_over(loaded: LoadedAttempt, row: MessageRow, contents: Contents) -> None:
    waiting.receive(loaded, row.id, contents.value, contents.file_ids)
    row.receivers += 1
    row.used_by = row.used_by or loaded.run.row.id


def _end(unit: UnitOfWork, row: MessageRow, status: MessageStatus) -> None:
    row.status, row.open_address, row.finished_at = status, None, unit.now
    row.due_at = math.ceil((unit.now + SEEN_SECONDS) / _SWEEP_SECONDS) * _SWEEP_SECONDS


def _note(unit: UnitOfWork, row: MessageRow) -> None:
    if row.status is MessageStatus.KEPT:
        messages.count_as_kept(unit.connection, [row], 1)
    if row.open_address:
        unit.wake_scheduler(row.due_at)
