"""Single values that belong to the whole server."""

from sqlalchemy import Connection, bindparam, delete, select

from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.rows import put_row
from spider_coordinator.store.schema import server_values

_SELECT = Prepared(select(server_values.c.value).where(server_values.c.name == bindparam("name")))


def get(connection: Connection, name: str) -> str | None:
    row = _SELECT.first(connection, {"name": name})
    return row[0] if row else None


def put(connection: Connection, name: str, value: str) -> None:
    put_row(connection, server_values, {"name": name}, value=value)


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(server_values).filter_by(name=name))


def starting_with(connection: Connection, prefix: str) -> list[str]:
    """Return the values whose names start with the prefix."""
    return list(connection.scalars(select(server_values.c.value).where(server_values.c.name.startswith(prefix))))
