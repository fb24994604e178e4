"""Bulk actions, with the runs that each has yet to turn to, and what came of the others."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from spider_coordinator.engine.changes import Chunk
from spider_coordinator.model.bulk import BulkRow, BulkStatus, Outcome, Target
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.rows import delete_some
from spider_coordinator.store.schema import bulk_actions, bulk_outcomes, bulk_targets

_FIELDS = [each.name for each in fields(BulkRow)]
_CHANGES = [name for name in _FIELDS[_FIELDS.index("status") :] if name not in ("request", "outputs")]
_ROWS_AT_A_TIME = 2000
_TARGET = TypeAdapter(Target)
_SELECT_OUTCOME = Prepared(
    select(bulk_outcomes.c.outcome).filter_by(action_id=bindparam("action_id"), run=bindparam("run"))
)
_INSERT_OUTCOME = Prepared(insert(bulk_outcomes))


def _as_row(values: Sequence[Any]) -> BulkRow:
    row = BulkRow(*values)
    row.status, row.environments = BulkStatus(row.status), json.loads(str(row.environments))
    return row


def add(connection: Connection, row: BulkRow, targets: Sequence[Chunk]) -> None:
    connection.execute(insert(bulk_actions), asdict(row) | {"environments": json.dumps(row.environments)})
    if targets:
        records = [{"action_id": row.id, "first": first, "lines": lines} for first, lines in targets]
        connection.execute(insert(bulk_targets), records)


def find(connection: Connection, organization_id: str, **wanted: str) -> BulkRow | None:
    values = connection.execute(select(bulk_actions).filter_by(organization_id=organization_id, **wanted)).first()
    return _as_row(values) if values else None


def newest(connection: Connection, organization_id: str, before: str) -> Iterator[BulkRow]:
    while True:
        statement = select(bulk_actions).filter_by(organization_id=organization_id)
        statement = statement.where(bulk_actions.c.id < before) if before else statement
        if not (found := connection.execute(statement.order_by(bulk_actions.c.id.desc()).limit(100)).all()):
            return
        yield from map(_as_row, found)
        before = found[-1].id


def count_running(connection: Connection, organization_id: str) -> int:
    theirs = select(func.count()).select_from(bulk_actions).filter_by(organization_id=organization_id)
    return connection.scalar(theirs.filter_by(status=BulkStatus.RUNNING)) or 0


def save(connection: Connection, row: BulkRow) -> None:
    """What only a running action needs goes when it has ended."""
    values = {name: getattr(row, name) for name in _CHANGES}
    if row.status is not BulkStatus.RUNNING:
        values["outputs"] = None
        connection.execute(delete(bulk_targets).filter_by(action_id=row.id))
    connection.execute(update(bulk_actions).filter_by(id=row.id).values(values))


def next_targets(connection: Connection, row: BulkRow) -> Iterator[Target]:
    """Yield the targets from its position on."""
    position = row.position
    while True:
        theirs = select(bulk_targets.c.first, bulk_targets.c.lines).filter_by(action_id=row.id)
        nearest = theirs.where(bulk_targets.c.first <= position).order_by(bulk_targets.c.first.desc()).limit(1)
        chunk = connection.execute(nearest).first()
        if not (lines := chunk and chunk[1].splitlines()[position - chunk[0] :]):
            return
        yield from map(_TARGET.validate_json, lines)
        position += len(lines)


def outcome_of(connection: Connection, action_id: str, run_id: str) -> Outcome | None:
    found = _SELECT_OUTCOME.first(connection, {"action_id": action_id, "run": run_id})
    return Outcome(found[0]) if found else None


def add_outcome(connection: Connection, action_id: str, run_id: str, outcome: Outcome, reason: str | None) -> None:
    _INSERT_OUTCOME.run(connection, [{"action_id": action_id, "run": run_id, "outcome": outcome, "reason": reason}])


def outcomes(
    connection: Connection, action_id: str, wanted: Outcome | None, after: str, limit: int
) -> Sequence[Row[Any]]:
    statement = select(bulk_outcomes).filter_by(action_id=action_id).where(bulk_outcomes.c.run > after)
    statement = statement.filter_by(outcome=wanted) if wanted else statement
    return connection.execute(statement.order_by(bulk_outcomes.c.run).limit(limit)).all()


def remove_some(connection: Connection, action_id: str) -> None:
    """Delete a bounded number of rows of an action that has ended. Its own goes with the last of them."""
    if (
        delete_some(connection, bulk_outcomes, bulk_outcomes.c.action_id == action_id, _ROWS_AT_A_TIME)
        < _ROWS_AT_A_TIME
    ):
        connection.execute(delete(bulk_actions).filter_by(id=action_id))
