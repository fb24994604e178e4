"""The heartbeats of agents' machines, and their links to robots."""

from sqlalchemy import ColumnElement, Connection, or_, select, update

from spider_coordinator.model.robots import Heard, Machine, RobotLink
from spider_coordinator.store.rows import put_row
from spider_coordinator.store.schema import machines


def _machines(connection: Connection, *conditions: ColumnElement[bool]) -> list[Machine]:
    rows = connection.execute(select(machines).where(*conditions).order_by(machines.c.agent_id))
    return [
        Machine(
            agent_id, link and RobotLink.model_validate_json(link), heard and Heard.model_validate_json(heard), *rest
        )
        for agent_id, link, heard, *rest in rows
    ]


def _not_asked_after(moment: float) -> ColumnElement[bool]:
    return machines.c.link.is_not(None) & or_(machines.c.asked_at.is_(None), machines.c.asked_at <= moment)


def get(connection: Connection, agent_id: str) -> Machine:
    return next(iter(_machines(connection, machines.c.agent_id == agent_id)), Machine(agent_id))


def list_all(connection: Connection, after: str = "") -> list[Machine]:
    return _machines(
        connection, machines.c.agent_id > after, machines.c.link.is_not(None) | machines.c.heard.is_not(None)
    )


def linked(connection: Connection, not_asked_after: float) -> list[Machine]:
    return _machines(connection, _not_asked_after(not_asked_after))


def set_link(connection: Connection, agent_id: str, link: RobotLink | None) -> None:
    put_row(connection, machines, {"agent_id": agent_id}, link=link and link.model_dump_json())


def set_heard(connection: Connection, agent_id: str, heard: Heard) -> None:
    put_row(connection, machines, {"agent_id": agent_id}, heard=heard.model_dump_json())


def claim_request(connection: Connection, agent_id: str, now: float, not_asked_after: float) -> bool:
    """Of several coordinators that try at once, one succeeds."""
    statement = update(machines).where(machines.c.agent_id == agent_id, _not_asked_after(not_asked_after))
    return bool(connection.execute(statement.values(asked_at=now, error=None)).rowcount)


def set_error(connection: Connection, agent_id: str, error: str) -> None:
    connection.execute(update(machines).where(machines.c.agent_id == agent_id).values(error=error))
