"""A message with a wrong name or key, or one that comes too early, would show only as a wait that goes on."""

from spider_coordinator.model.messages import MessageStatus
from spider_coordinator.store import Connection, messages
from spider_coordinator.store.messages import MessageRow


class UnusedMessages:
    """Those that a case has sent and no node has taken."""

    def __init__(self) -> None:
        self.open_ids: list[str] = []
        self._rows: dict[str, MessageRow] = {}

    def look(self, organization_id: str, connection: Connection) -> None:
        """Call this before the clock jumps, since the coordinator forgets a message some time after its end."""
        rows = list(filter(None, (messages.get(connection, organization_id, each) for each in self.open_ids)))
        self._rows |= {row.id: row for row in rows}
        self.open_ids = [row.id for row in rows if row.finished_at is None]

    @property
    def fates(self) -> list[str]:
        words = {MessageStatus.KEPT: "is still kept", MessageStatus.EXPIRED: "has expired"}
        return [f"{row.address} {words[row.status]}" for row in self._rows.values() if row.status in words]
