"""What undoing a part of a run would have to take back, or to wait for."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from spider_coordinator.engine.changes import Region
from spider_coordinator.model.runs import UndoRow, UndoState
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import nodes, undos

_INSERT = Prepared(insert(undos))


def _within(run_id: str, state: UndoState, region: Region) -> list[ColumnElement[bool]]:
    """The number bounds the search, so that it does not go through what earlier rounds have left."""
    is_there = undos.c.path.startswith(region.path)
    return [undos.c.run_id == run_id, undos.c.state == state, undos.c.number >= region.first_number, is_there]


def save(connection: Connection, run_id: str, changes: Sequence[UndoRow | tuple[UndoState, Region]]) -> None:
    """Add each row, and delete those of each state and region, in this order."""
    for change in changes:
        if isinstance(change, UndoRow):
            _INSERT.run(connection, [change._asdict() | {"run_id": run_id}])
        else:
            state, region = change
            only = [undos.c.number == region.first_number] if region.is_one_row else []
            connection.execute(delete(undos).where(*_within(run_id, state, region), *only))


def latest(connection: Connection, run_id: str, state: UndoState, region: Region, limit: int | None) -> list[UndoRow]:
    statement = select(*(undos.c[name] for name in UndoRow._fields[1:])).where(*_within(run_id, state, region))
    return [UndoRow(state, *row) for row in connection.execute(statement.order_by(undos.c.number.desc()).limit(limit))]


def first_taken(connection: Connection, run_id: str, region: Region) -> list[int]:
    """Return a key for each planned node that was undone there, and that still counts."""
    theirs = (nodes.c.run_id == undos.c.run_id) & (nodes.c.key == undos.c.node_key)
    statement = select(func.min(nodes.c.key)).join_from(undos, nodes, theirs).group_by(nodes.c.node_id)
    return list(connection.scalars(statement.where(*_within(run_id, UndoState.TAKEN, region), ~nodes.c.replaced)))
