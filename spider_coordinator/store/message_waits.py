"""The nodes that wait for a message. Those with the same address stand in one line."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from spider_coordinator.model.messages import MessageFilter
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import message_waits as waits

_LAST_POSSIBLE_TURN = 2**62


class WaitRow(NamedTuple):
    attempt_id: str
    run_id: str
    node_key: int
    organization_id: str
    environment: str
    name: str
    key: str
    address: str
    turn: int
    since: float


_IN_LINE = waits.c.address == bindparam("address")
_INSERT = Prepared(insert(waits))
_DELETE = Prepared(delete(waits).where(waits.c.attempt_id == bindparam("attempt")))
_LAST_TURN = Prepared(select(waits.c.turn).where(_IN_LINE).order_by(waits.c.turn.desc()).limit(1))
_FIRST = Prepared(
    select(waits.c.attempt_id)
    .where(_IN_LINE, waits.c.turn > bindparam("after"), waits.c.turn <= bindparam("last"))
    .order_by(waits.c.turn)
    .limit(1)
)


def add(connection: Connection, wait: WaitRow) -> None:
    _INSERT.run(connection, [wait._asdict()])


def remove(connection: Connection, attempt_id: str) -> None:
    _DELETE.run(connection, [{"attempt": attempt_id}])


def last_turn(connection: Connection, address: str) -> int:
    """Return 0 if no node waits."""
    row = _LAST_TURN.first(connection, {"address": address})
    return row[0] if row else 0


def first_in_line(connection: Connection, address: str, after_turn: int, last_turn: int | None) -> str | None:
    """Return the id of the attempt that has waited longest among these turns."""
    last = _LAST_POSSIBLE_TURN if last_turn is None else last_turn
    row = _FIRST.first(connection, {"address": address, "after": after_turn, "last": last})
    return row[0] if row else None


def of_node(connection: Connection, run_id: str, node_key: int) -> WaitRow | None:
    row = connection.execute(select(waits).filter_by(run_id=run_id, node_key=node_key)).first()
    return WaitRow(*row) if row else None


def oldest(
    connection: Connection, organization_id: str, wanted: MessageFilter, after: str, limit: int
) -> list[WaitRow]:
    statement = select(waits).filter_by(organization_id=organization_id, **wanted.given())
    if wanted.within is not None:
        statement = statement.where(waits.c.environment.in_(wanted.within))
    statement = statement.where(waits.c.attempt_id > after).order_by(waits.c.attempt_id).limit(limit)
    return [WaitRow(*row) for row in connection.execute(statement)]


def counts(connection: Connection) -> dict[str, int]:
    """Count them by the id of their organization."""
    statement = select(waits.c.organization_id, func.count()).group_by(waits.c.organization_id)
    return {row[0]: row[1] for row in connection.execute(statement)}
