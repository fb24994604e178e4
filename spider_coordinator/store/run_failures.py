"""Why each failed run has failed, kept so that grouping them reads neither runs nor nodes."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from spider_coordinator.model.causes import MESSAGE_CHARACTERS, cause_of
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.model.runs import NodeRow, RunRow
from spider_coordinator.store.prepared import Prepared, Record
from spider_coordinator.store.schema import processes, run_failures, runs

_DELETE = Prepared(delete(run_failures).where(run_failures.c.run_id == bindparam("run_id")))
_INSERT = Prepared(insert(run_failures))
_GROUP = (run_failures.c.environment, run_failures.c.process_id, run_failures.c.node_id, run_failures.c.cause)
_SELECT_EXAMPLE = Prepared(
    select(processes.c.name, processes.c.id, runs.c.version_id, run_failures.c.code, run_failures.c.message)
    .join_from(run_failures, runs)
    .join(processes, processes.c.id == runs.c.process_id)
    .where(*(column == bindparam(column.name) for column in run_failures.primary_key))
)


class Group(NamedTuple):
    environment: str
    node_id: str
    cause: str
    runs: int
    lowest_version: int | None
    highest_version: int | None
    first_failed_at: float
    last_failed_at: float
    # The rest is of its newest run.
    run_id: str
    process: str
    process_id: str
    version_id: str
    code: str | None
    message: str


def replace(connection: Connection, run: RunRow, failed: Iterable[NodeRow]) -> None:
    """The nodes' failures take the place of all that the run had."""
    shared = {name: getattr(run, name) for name in ("organization_id", "environment", "process_id", "version")}
    shared |= {"run_id": run.id, "failed_at": run.finished_at}
    records: dict[tuple[str, str], Record] = {}
    for node in failed:
        if failure := node.failure:
            cause, message = cause_of(failure.message, failure.code), failure.message[:MESSAGE_CHARACTERS]
            own = {"node_id": node.node_id, "cause": cause, "code": failure.code, "message": message}
            records.setdefault((node.node_id, cause), shared | own)
    _DELETE.run(connection, [shared])
    _INSERT.run(connection, list(records.values()))


def groups(connection: Connection, organization_id: str, wanted: RunFilter, offset: int, limit: int) -> list[Group]:
    """Return the largest first. The filter's statuses, milestone and trigger are not looked at."""
    row = run_failures.c
    ranges = (end(column) for column in (row.version, row.failed_at) for end in (func.min, func.max))
    statement = select(row.environment, row.node_id, row.cause, func.count(), *ranges, func.max(row.run_id))
    given = {
        "environment": wanted.environment,
        "node_id": wanted.node,
        "cause": wanted.cause,
        "version": wanted.version,
    }
    narrowed = (row[name] == value for name, value in given.items() if value is not None)
    statement = statement.where(row.organization_id == organization_id, *narrowed)
    if wanted.within is not None:
        statement = statement.where(row.environment.in_(wanted.within))
    if wanted.process is not None:
        named = select(processes.c.id).filter_by(organization_id=organization_id, name=wanted.process)
        statement = statement.where(row.process_id == named.scalar_subquery())
    statement = statement.group_by(*_GROUP).order_by(func.count().desc(), *_GROUP).offset(offset).limit(limit)
    found = []
    for values in connection.execute(statement).all():
        example = _SELECT_EXAMPLE.first(connection, {"run_id": values[-1], "node_id": values[1], "cause": values[2]})
        assert example, "both are read from one snapshot"
        found.append(Group(*values, *example))
    return found
