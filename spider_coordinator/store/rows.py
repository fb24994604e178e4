"""Writes that work alike on any table."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, tuple_, update


def put_row(connection: Connection, table: Table, key: dict[str, Any], /, **values: Any) -> None:
    if not connection.execute(update(table).filter_by(**key).values(values)).rowcount:
        connection.execute(insert(table).values(key | values))


def delete_some(connection: Connection, table: Table, wanted: ColumnElement[bool], limit: int) -> int:
    some = select(*table.primary_key).where(wanted).limit(limit)
    return connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount
