"""What the names of connections, collections, counters and queues in a process's versions and draft stand for."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from spider_coordinator.language.plan import TRIGGER_PREFIX
from spider_coordinator.store.resources import Resource, key_of
from spider_coordinator.store.schema import bindings, draft_bindings, process_versions, processes, resources, triggers


class Binding(NamedTuple):
    node_id: str
    input: str
    kind: str
    key: str
    resource_id: str | None


def add(connection: Connection, version_id: str, new: Iterable[Binding]) -> None:
    if records := [each._asdict() | {"version_id": version_id} for each in new]:
        connection.execute(insert(bindings), records)


def of_version(connection: Connection, version_id: str, **wanted: str) -> list[Binding]:
    rows = connection.execute(select(bindings).filter_by(version_id=version_id, **wanted))
    return [Binding(*row[1:]) for row in rows]


def of_draft(connection: Connection, process_id: str) -> list[Binding]:
    return [Binding(*row[1:]) for row in connection.execute(select(draft_bindings).filter_by(process_id=process_id))]


def set_for_draft(connection: Connection, process_id: str, wanted: Iterable[Binding]) -> None:
    """Only what differs is written. A draft may have errors, such as two nodes with one id."""
    old = set(of_draft(connection, process_id))
    new = set({(each.node_id, each.input): each for each in wanted}.values())
    if gone := [{"node": each.node_id, "place": each.input} for each in old - new]:
        one = delete(draft_bindings).filter_by(node_id=bindparam("node"), input=bindparam("place"))
        connection.execute(one.filter_by(process_id=process_id), gone)
    if added := [each._asdict() | {"process_id": process_id} for each in new - old]:
        connection.execute(insert(draft_bindings), added)


def bind_loose(connection: Connection, resource: Resource) -> None:
    """Bind the resource in the versions that name it and have had nothing of that name, and the drafts that lack it."""
    theirs = (
        select(process_versions.c.id).join(processes).where(processes.c.organization_id == resource.organization_id)
    )
    loose = update(bindings).filter_by(key=key_of(resource.name), kind=resource.kind, resource_id=None)
    connection.execute(loose.where(bindings.c.version_id.in_(theirs)).values(resource_id=resource.id))
    drafts = select(processes.c.id).filter_by(organization_id=resource.organization_id)
    lacking = ~exists().where(resources.c.id == draft_bindings.c.resource_id, resources.c.kind == resource.kind)
    named = update(draft_bindings).filter_by(key=key_of(resource.name), kind=resource.kind)
    connection.execute(named.where(draft_bindings.c.process_id.in_(drafts), lacking).values(resource_id=resource.id))


def mend(connection: Connection, process_id: str, fresh: Binding) -> None:
    """In every version of the process, let this stand in for a deleted one of the same name."""
    theirs = select(process_versions.c.id).filter_by(process_id=process_id)
    gone = ~exists().where(resources.c.id == bindings.c.resource_id, resources.c.kind == fresh.kind)
    named = update(bindings).filter_by(key=fresh.key, kind=fresh.kind).where(bindings.c.version_id.in_(theirs), gone)
    connection.execute(named.values(resource_id=fresh.resource_id))


def users_of(connection: Connection, resource: Resource) -> list[tuple[str, str | None]]:
    """Return the processes whose latest version uses it. A use by a trigger comes with that one's environment."""
    by_trigger = (triggers.c.process_id == processes.c.id) & (triggers.c.version_id == bindings.c.version_id)
    statement = (
        select(processes.c.name, triggers.c.environment)
        .join_from(processes, bindings, bindings.c.version_id == processes.c.version_id)
        .outerjoin(triggers, by_trigger & (bindings.c.node_id == TRIGGER_PREFIX + triggers.c.name))
        .where(processes.c.organization_id == resource.organization_id, bindings.c.resource_id == resource.id)
    )
    return [(name, environment) for name, environment in connection.execute(statement.distinct())]
