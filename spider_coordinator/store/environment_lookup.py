"""Finds the environment of a thing that is known only by its id."""

from types import MappingProxyType

from sqlalchemy import Connection, select

from spider_coordinator.store.schema import entries, messages, resources, runs, tasks

# By kind: its table, the table that has its environment, and the one that has its organization.
_TABLES = MappingProxyType(
    {
        "run": (runs, runs, runs),
        "task": (tasks, runs, runs),
        "message": (messages, messages, messages),
        "entry": (entries, entries, resources),
    }
)


def find(connection: Connection, organization_id: str, kind: str, thing_id: str) -> str | None:
    own, placed, owned = _TABLES[kind]
    statement = select(placed.c.environment).select_from(own if own is owned else own.join(owned))
    found: str | None = connection.scalar(
        statement.where(own.c.id == thing_id, owned.c.organization_id == organization_id)
    )
    return found
