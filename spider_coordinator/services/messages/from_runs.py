"""Sends the messages of `send` nodes."""

from spider_coordinator.engine.effects import SendMessage
from spider_coordinator.engine.nodes import send
from spider_coordinator.model.errors import Invalid, TooMany
from spider_coordinator.model.messages import MessageStatus
from spider_coordinator.model.times import shown_moment
from spider_coordinator.services.messages import delivery
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store.messages import MessageRow


def send_from_node(unit: UnitOfWork, effect: SendMessage) -> None:
    run, node = effect.run, effect.node
    try:
        row = delivery.send(unit, run.row.organization_id, run.row.environment, effect.message, sent_from=run.row.id)
    except (Invalid, TooMany) as refusal:
        send.refused(run, node, str(refusal))
    else:
        send.sent(run, node, row.id, _account(row))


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
