"""Sends the messages of `send` nodes and of triggers."""

from spider_coordinator.engine.effects import RoomNeeded, SendBatch, SendMessage
from spider_coordinator.engine.nodes import send
from spider_coordinator.model.errors import TooMany
from spider_coordinator.model.messages import MessageStatus
from spider_coordinator.model.times import shown_moment
from spider_coordinator.services.messages import delivery
from spider_coordinator.services.messages.room import require_room
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store.messages import MessageRow
from spider_sdk.contracts.work import Level


def send_from_node(unit: UnitOfWork, effect: SendMessage) -> None:
    run, node = effect.run, effect.node
    try:
        row = delivery.send(unit, run.row.organization_id, run.row.environment, effect.message, sent_from=run.row.id)
    except TooMany as refusal:
        send.refused(run, node, str(refusal))
    else:
        send.sent(run, node, row.id, _account(row))


def send_from_trigger(unit: UnitOfWork, effect: SendBatch) -> None:
    """Several messages must have room as if all were kept, since one that is delivered cannot be taken back."""
    run, node, batch, has_room = effect.run, effect.node, effect.messages, effect.has_room
    place = (run.row.organization_id, run.row.environment)
    try:
        if len(batch) > 1 and not (has_room or batch[0].to_all):
            require_room(unit, run.row.organization_id, len(batch), sum(each.size for each in batch))
            has_room = True
        rows = [delivery.send(unit, *place, each, has_room, sent_from=run.row.id) for each in batch]
    except TooMany as refusal:
        send.refused(run, node, str(refusal))
        return
    for row in rows:
        run.log(node, Level.INFORMATION, _account(row))
    effect.then([row.id for row in rows])


def find_room(unit: UnitOfWork, effect: RoomNeeded) -> None:
    try:
        require_room(unit, effect.run.row.organization_id, effect.count, effect.size)
    except TooMany as refusal:
        send.refused(effect.run, effect.node, str(refusal))
    else:
        effect.then()


def _account(row: MessageRow) -> str:
    """Say where the message has gone."""
    if row.status is MessageStatus.KEPT:
        outcome = f"is kept until {shown_moment(row.kept_until)}, since no node waits for it"
    elif row.status is MessageStatus.SENDING:
        outcome = "is being sent to the nodes that wait for it"
    elif row.receivers > 1:
        outcome = f"went to {row.receivers:,} nodes"
    elif row.receivers:
        outcome = f"went to run {row.used_by}"
    else:
        outcome = "went to no node, since none waits for it, and is not kept"
    return f"Message {row.id}, {row.address}, {outcome}"
