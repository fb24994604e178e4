"""The limits on kept messages."""

from spider_coordinator.model.errors import TooMany
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import locks, messages
from spider_sdk.contracts.values import shown_size

_TRY_AGAIN_SECONDS = 60


def require_room(unit: UnitOfWork, organization_id: str, count: int, size: int) -> None:
    """Raise TooMany unless that many more messages can be kept, of that size in all."""
    unit.transaction.lock(locks.kept_messages(organization_id))
    totals, limits = messages.totals(unit.connection, organization_id), unit.limits
    if totals.kept + count > limits.kept_messages:
        limit = f"kept_messages, {limits.kept_messages:,}"
    elif totals.kept_bytes + size > limits.kept_message_bytes:
        limit = f"kept_message_bytes, {shown_size(limits.kept_message_bytes)}"
    else:
        return
    what = "No node waits for the message, and keeping it" if count == 1 else f"Keeping {count:,} more messages"
    raise TooMany(
        f"{what} would pass the limit {limit}. Remove some kept messages, or wait until they are used or expire.",
        _TRY_AGAIN_SECONDS,
    )
