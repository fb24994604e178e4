"""What undoing a part of a run would have to take back, or to wait for."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select

from spider_coordinator.engine.changes import Region
from spider_coordinator.model.runs import NodeRow, UndoRow, UndoState
from spider_coordinator.model.statuses import Status
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.runs import as_node
from spider_coordinator.store.schema import nodes, undos

_INSERT = Prepared(insert(undos))
_OF_STATE = (undos.c.run_id == bindparam("run"), undos.c.state == bindparam("state"))
_DELETE_ONE = Prepared(delete(undos).where(*_OF_STATE, undos.c.number == bindparam("number")))
_LATEST = Prepared(
    select(*(undos.c[name] for name in UndoRow._fields[1:]))
    .where(*_OF_STATE, undos.c.number.between(bindparam("first"), bindparam("last")))
    .where(undos.c.path.like(bindparam("paths")))
    .order_by(undos.c.number.desc())
    .limit(bindparam("limit"))
)
_ALL = 2**31 - 1


def _within(run_id: str, state: UndoState, region: Region) -> list[ColumnElement[bool]]:
    """The number bounds the search, so that it does not go through what earlier rounds have left."""
    is_there = undos.c.path.startswith(region.path)
    return [undos.c.run_id == run_id, undos.c.state == state, undos.c.number >= region.first_number, is_there]


def save(connection: Connection, run_id: str, changes: Sequence[UndoRow | tuple[UndoState, Region]]) -> None:
    """Add each row, and delete those of each state and region, in this order."""
    for change in changes:
        if isinstance(change, UndoRow):
            _INSERT.run(connection, [change._asdict() | {"run_id": run_id}])
            continue
        state, region = change
        if region.first_number == region.last_number:
            _DELETE_ONE.run(connection, [{"run": run_id, "state": state, "number": region.first_number}])
        else:
            connection.execute(delete(undos).where(*_within(run_id, state, region), ~_is_being_undone(run_id)))


def _is_being_undone(run_id: str) -> ColumnElement[bool]:
    """An undoing that has begun does all of its work, also if a sub-process around it succeeds meanwhile."""
    undoing = undos.alias()
    is_around = undos.c.path.startswith(undoing.c.path)
    return exists().where(undoing.c.run_id == run_id, undoing.c.state == UndoState.UNDOING, is_around)


def latest(connection: Connection, run_id: str, state: UndoState, region: Region, limit: int | None) -> list[UndoRow]:
    values = {"run": run_id, "state": state, "paths": f"{region.path}%", "limit": limit or _ALL}
    numbers = {"first": region.first_number, "last": region.last_number or _ALL}
    return [UndoRow(state, *row) for row in _LATEST.rows(connection, values | numbers)]


def first_taken(connection: Connection, run_id: str, region: Region) -> list[int]:
    """Return a key for each planned node that was undone there, and that still counts."""
    theirs = (nodes.c.run_id == undos.c.run_id) & (nodes.c.key == undos.c.node_key)
    statement = select(func.min(nodes.c.key)).join_from(undos, nodes, theirs).group_by(nodes.c.node_id)
    return list(connection.scalars(statement.where(*_within(run_id, UndoState.TAKEN, region), ~nodes.c.replaced)))


def taken_by(connection: Connection, among: Sequence[NodeRow]) -> dict[int, int]:
    """By the key of each of these nodes of one run, return that of the node which has last begun to undo it."""
    since = Region(first_number=min(node.first_write for node in among))
    theirs = undos.c.node_key.in_([node.key for node in among])
    statement = select(undos.c.node_key, undos.c.detail).where(
        *_within(among[0].run_id, UndoState.TAKEN, since), theirs
    )
    return {key: int(detail) for key, detail in connection.execute(statement.order_by(undos.c.number))}


def pending_counts(connection: Connection, run_id: str) -> list[tuple[str, int]]:
    """Return each planned node that has something to take back, and how often. The latest comes first."""
    theirs = (nodes.c.run_id == undos.c.run_id) & (nodes.c.key == undos.c.node_key)
    statement = select(nodes.c.node_id, func.count()).join_from(undos, nodes, theirs).group_by(nodes.c.node_id)
    pending = statement.where(undos.c.run_id == run_id, undos.c.state == UndoState.PENDING)
    return [
        (node_id, count) for node_id, count in connection.execute(pending.order_by(func.max(undos.c.number).desc()))
    ]


def open_leaves(connection: Connection, run_id: str) -> list[NodeRow]:
    """Return the latest childless node of each id and status, among those that run, wait or have failed."""
    is_open = nodes.c.status.in_([Status.RUNNING, Status.WAITING, Status.FAILED])
    keys = select(func.max(nodes.c.key)).where(
        nodes.c.run_id == run_id, is_open, ~nodes.c.delegating, ~nodes.c.replaced
    )
    latest = nodes.c.key.in_(keys.group_by(nodes.c.node_id, nodes.c.status).correlate(None))
    statement = select(nodes).where(nodes.c.run_id == run_id, latest).order_by(nodes.c.key)
    return list(map(as_node, connection.execute(statement)))
