"""Finds the message that was probably meant for a node which still waits."""

from difflib import SequenceMatcher

from spider_coordinator.model.messages import MessageFilter, MessageStatus
from spider_coordinator.store import Connection, messages
from spider_coordinator.store.message_waits import WaitRow
from spider_coordinator.store.messages import MessageRow

_LOOKED_AT = 20  # Of each status with the same key, and of the newest kept ones.
_ALIKE = 0.8


def near_miss(connection: Connection, wait: WaitRow, within: frozenset[str] | None) -> str | None:
    """Return a sentence about it, if there is one in these environments. None stands for all."""
    owner, same_key = wait.organization_id, MessageFilter(key=wait.key, within=within)
    rows = [
        *messages.newest(connection, owner, same_key, (MessageStatus.KEPT, MessageStatus.EXPIRED), "", _LOOKED_AT),
        *messages.newest(connection, owner, MessageFilter(within=within), (MessageStatus.KEPT,), "", _LOOKED_AT),
    ]
    return next(filter(None, (_difference(wait, row) for row in rows)), None)


def _difference(wait: WaitRow, row: MessageRow) -> str | None:
    is_same = row.address == (wait.name, wait.key)
    if row.status is MessageStatus.EXPIRED:
        is_ours = is_same and row.environment == wait.environment
        return (
            f"Message {row.id} had this name and key, but expired before the node began to wait." if is_ours else None
        )
    if row.environment != wait.environment:
        return f"Message {row.id} has this name and key, but is kept in {row.environment}." if is_same else None
    # Keys that merely look alike, such as 4711 and 4712, are most likely those of other runs.
    has_near_key = row.name == wait.name and (not row.key or not wait.key or _plain(row.key) == _plain(wait.key))
    has_near_name = row.key == wait.key and SequenceMatcher(None, row.name.lower(), wait.name.lower()).ratio() >= _ALIKE
    if is_same or not (has_near_key or has_near_name):
        return None
    return f"The message {row.address} is kept, but its {'key' if has_near_key else 'name'} differs."


def _plain(key: str) -> str:
    return "".join(filter(str.isalnum, key.removesuffix(".0").casefold())).lstrip("0")
