"""The audit trail. No entry is ever removed."""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import audit


@dataclass(frozen=True)
class Entry:
    id: str
    time: float
    user: str
    address: str | None
    organization_id: str | None
    action: str
    path: str
    details: str


_INSERT = Prepared(insert(audit))


def add(connection: Connection, entry: Entry) -> None:
    _INSERT.run(connection, [vars(entry)])


def complete(connection: Connection, entry_id: str, details: str) -> None:
    connection.execute(update(audit).where(audit.c.id == entry_id).values(details=details))


def newest(
    connection: Connection, organization_id: str | None, user: str | None, before: str, limit: int
) -> list[Entry]:
    wanted = {name: value for name, value in (("organization_id", organization_id), ("user", user)) if value}
    statement = select(audit).filter_by(**wanted).order_by(audit.c.id.desc()).limit(limit)
    return [Entry(*row) for row in connection.execute(statement.where(audit.c.id < before) if before else statement)]
