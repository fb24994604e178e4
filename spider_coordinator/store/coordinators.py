"""The coordinators that share a PostgreSQL database, their leases on its clock, and whose agents are whose."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, bindparam, cast, delete, func, select, update

from spider_coordinator.store.engines import LEASE_SECONDS
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import coordinators, seats, server_values
from spider_coordinator.store.upsert import put_row

# Gets a new value when anything changes of which coordinators keep a copy in memory.
EPOCH = "epoch"
_NOW = cast(func.extract("epoch", func.clock_timestamp()), Double)
_HOLDS = coordinators.c.lease_until > _NOW
_RENEW = Prepared(
    update(coordinators)
    .where(coordinators.c.id == bindparam("me"), _HOLDS)
    .values(batch=bindparam("number"), lease_until=_NOW + LEASE_SECONDS)
    .returning(_NOW, select(server_values.c.value).where(server_values.c.name == EPOCH).scalar_subquery())
)


class Occupant(NamedTuple):
    coordinator_id: str
    instance: str


def now(connection: Connection) -> float:
    return float(connection.execute(select(_NOW)).scalar_one())


def renew(connection: Connection, coordinator_id: str, batch: int) -> tuple[float, str | None] | None:
    """The database's time and the epoch; or None if the coordinator has no lease."""
    row = _RENEW.first(connection, {"me": coordinator_id, "number": batch})
    return (row[0], row[1]) if row else None


def take_lease(connection: Connection, coordinator_id: str, name: str, started_at: float, batch: int) -> None:
    values = {"name": name, "started_at": started_at, "batch": batch, "lease_until": _NOW + LEASE_SECONDS}
    put_row(connection, coordinators, {"id": coordinator_id}, **values)


def extend_all(connection: Connection) -> None:
    connection.execute(update(coordinators).values(lease_until=_NOW + LEASE_SECONDS))


def move_leases(connection: Connection, seconds: float) -> None:
    """With the clock. After it was set back, one that is no longer than a lease can be has been renewed since."""
    statement = update(coordinators).values(lease_until=coordinators.c.lease_until + seconds)
    connection.execute(statement.where(coordinators.c.lease_until > _NOW + LEASE_SECONDS) if seconds < 0 else statement)


def last_batch(connection: Connection, coordinator_id: str) -> int | None:
    batch: int | None = connection.scalar(select(coordinators.c.batch).filter_by(id=coordinator_id))
    return batch


def running(connection: Connection) -> list[str]:
    """Oldest first."""
    return list(connection.scalars(select(coordinators.c.id).where(_HOLDS).order_by(coordinators.c.id)))


def expired(connection: Connection) -> list[str]:
    """Those that still have agents, or whose row has served its purpose."""
    has_agents = coordinators.c.id.in_(select(seats.c.coordinator_id))
    return list(connection.scalars(select(coordinators.c.id).where(~_HOLDS, has_agents | _is_old())))


def end_lease(connection: Connection, coordinator_id: str) -> None:
    """Its row stays for a day: if it was only cut off, it needs that to learn whether its last commit arrived."""
    connection.execute(delete(seats).filter_by(coordinator_id=coordinator_id))
    connection.execute(delete(coordinators).filter_by(id=coordinator_id).where(_is_old()))
    connection.execute(update(coordinators).filter_by(id=coordinator_id).where(_HOLDS).values(lease_until=_NOW))


def _is_old() -> ColumnElement[bool]:
    return coordinators.c.lease_until < _NOW - 86400


def occupant(connection: Connection, agent_id: str) -> Occupant | None:
    row = connection.execute(select(seats).filter_by(agent_id=agent_id)).first()
    return Occupant(row.coordinator_id, row.instance) if row else None


def seat(connection: Connection, agent_id: str, new: Occupant | None) -> None:
    if new:
        put_row(connection, seats, {"agent_id": agent_id}, **new._asdict())
    else:
        connection.execute(delete(seats).filter_by(agent_id=agent_id))


def seated_at(connection: Connection, coordinator_id: str) -> set[str]:
    return set(connection.scalars(select(seats.c.agent_id).filter_by(coordinator_id=coordinator_id)))
