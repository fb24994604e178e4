"""Connections, collections, counters and queues: their names, and the sealed settings of connections."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from spider_coordinator.store.schema import connection_settings, counters, entries, held_files, items, resources
from spider_coordinator.store.upsert import put_row
from spider_sdk.contracts.resources import ResourceKind

_CONTENTS = (connection_settings, counters, items, entries, held_files)


@dataclass(frozen=True)
class Resource:
    id: str
    organization_id: str
    kind: ResourceKind
    name: str
    options: dict[str, Any]


class Part(NamedTuple):
    """What one environment has of a resource."""

    resource_id: str
    environment: str


def key_of(name: str) -> str:
    return name.strip().casefold()


def _matching(connection: Connection, **wanted: str) -> list[Resource]:
    rows = connection.execute(select(resources).filter_by(**wanted).order_by(resources.c.key))
    return [
        Resource(row.id, row.organization_id, ResourceKind(row.kind), row.name, json.loads(row.options)) for row in rows
    ]


def get(connection: Connection, resource_id: str) -> Resource | None:
    return next(iter(_matching(connection, id=resource_id)), None)


def named(connection: Connection, organization_id: str, kind: ResourceKind, name: str) -> Resource | None:
    if not name.isprintable():
        return None
    return next(iter(_matching(connection, organization_id=organization_id, kind=kind, key=key_of(name))), None)


def list_all(connection: Connection, organization_id: str, kind: ResourceKind) -> list[Resource]:
    return _matching(connection, organization_id=organization_id, kind=kind)


def save(connection: Connection, resource: Resource) -> None:
    values = vars(resource) | {"options": json.dumps(resource.options), "key": key_of(resource.name)}
    put_row(connection, resources, {"id": values.pop("id")}, **values)


def remove(connection: Connection, resource_id: str) -> None:
    for table in _CONTENTS:
        connection.execute(delete(table).filter_by(resource_id=resource_id))
    connection.execute(delete(resources).filter_by(id=resource_id))


def clear_environment(connection: Connection, organization_id: str, environment: str) -> None:
    theirs = select(resources.c.id).filter_by(organization_id=organization_id)
    for table in _CONTENTS:
        connection.execute(delete(table).where(table.c.resource_id.in_(theirs), table.c.environment == environment))


def sealed_settings(connection: Connection, resource_id: str) -> dict[str, str]:
    """By environment."""
    rows = connection.execute(select(connection_settings).filter_by(resource_id=resource_id))
    return {row.environment: row.sealed for row in rows}


def set_sealed_settings(connection: Connection, part: Part, sealed: str | None) -> None:
    if sealed is None:
        connection.execute(delete(connection_settings).filter_by(**part._asdict()))
    else:
        put_row(connection, connection_settings, part._asdict(), sealed=sealed)


def sealed_without(connection: Connection, prefix: str) -> list[tuple[Part, str]]:
    rows = connection.execute(select(connection_settings).where(~connection_settings.c.sealed.startswith(prefix)))
    return [(Part(row.resource_id, row.environment), row.sealed) for row in rows]
