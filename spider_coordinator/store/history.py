"""Runs as people look at them, and purging."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, select, update

from spider_coordinator.model.runs import AttemptRow, NodeRow, RunRow
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.store import schema
from spider_coordinator.store.run_lists import RunFilter, newest_ids
from spider_coordinator.store.runs import ATTEMPT_COLUMNS, Span, as_attempt, as_node, as_run, span_keys
from spider_coordinator.store.schema import (
    attempts,
    files,
    held_files,
    issues,
    log_lines,
    milestones,
    nodes,
    processes,
    run_files,
    runs,
)

_WITH_PROCESS = select(runs, processes.c.name.label("process")).join_from(runs, processes)
_SELECT_RUNS = _WITH_PROCESS.where(runs.c.id.in_(bindparam("ids", expanding=True))).order_by(runs.c.id.desc())
_SELECT_RUN = _WITH_PROCESS.where(runs.c.id == bindparam("run_id"), runs.c.organization_id == bindparam("organization"))


class NodeFilter(NamedTuple):
    statuses: Collection[Status] = ()
    parent_key: int | None = None  # 0 stands for the run
    round: int | None = None
    keys: Collection[int] = ()


class LineFilter(NamedTuple):
    cursor: int = 0
    levels: Collection[str] = ()
    node_key: int | None = None
    nested: bool = False
    newest_first: bool = False


def run_conditions(organization_id: str, wanted: RunFilter) -> list[Any]:
    conditions = [runs.c.organization_id == organization_id, runs.c.is_trigger_run == wanted.trigger_runs]
    if wanted.statuses:
        conditions.append(runs.c.status.in_(wanted.statuses))
    if wanted.process is not None:
        named = processes.alias()
        process_id = select(named.c.id).where(
            named.c.organization_id == organization_id, named.c.name == wanted.process
        )
        conditions.append(runs.c.process_id == process_id.scalar_subquery())
    if wanted.environment is not None:
        conditions.append(runs.c.environment == wanted.environment)
    if wanted.milestone is not None:
        conditions.append(runs.c.milestone == wanted.milestone)
    if wanted.trigger is not None:
        conditions.append(runs.c.trigger == wanted.trigger)
    return conditions


def get_run(connection: Connection, organization_id: str, run_id: str) -> tuple[RunRow, str] | None:
    """With its process's name."""
    values = connection.execute(_SELECT_RUN, {"run_id": run_id, "organization": organization_id}).first()
    return (as_run(values[:-1]), values[-1]) if values else None


def list_runs(
    connection: Connection, organization_id: str, wanted: RunFilter, before: str | None, limit: int
) -> list[tuple[RunRow, str]]:
    """Newest first."""
    found = connection.execute(_SELECT_RUNS, {"ids": newest_ids(connection, organization_id, wanted, before, limit)})
    return [(as_run(values[:-1]), values[-1]) for values in found]


def list_nodes(connection: Connection, run_id: str, after: int, limit: int, wanted: NodeFilter) -> list[NodeRow]:
    statement = select(nodes).where(nodes.c.run_id == run_id, nodes.c.key > after).order_by(nodes.c.key).limit(limit)
    if wanted.statuses:
        statement = statement.where(nodes.c.status.in_(wanted.statuses))
    if wanted.parent_key is not None:
        statement = statement.where(nodes.c.parent_key == (wanted.parent_key or None))
    if wanted.round is not None:
        statement = statement.where(nodes.c.round == wanted.round)
    if wanted.keys:
        statement = statement.where(nodes.c.key.in_(wanted.keys))
    return [as_node(values) for values in connection.execute(statement)]


def list_attempts(connection: Connection, run_id: str, node_keys: Sequence[int]) -> list[AttemptRow]:
    statement = select(*ATTEMPT_COLUMNS).where(attempts.c.run_id == run_id, attempts.c.node_key.in_(node_keys))
    return sorted(map(as_attempt, connection.execute(statement)), key=lambda attempt: attempt.number)


def list_lines(connection: Connection, run_id: str, wanted: LineFilter, limit: int) -> Sequence[Row[Any]]:
    of_node, number = (nodes.c.run_id == log_lines.c.run_id) & (nodes.c.key == log_lines.c.node_key), log_lines.c.number
    statement = (
        select(log_lines, nodes.c.node_id, nodes.c.round, nodes.c.parent_key)
        .outerjoin_from(log_lines, nodes, of_node)
        .where(log_lines.c.run_id == run_id)
    )
    if wanted.cursor:
        statement = statement.where(number < wanted.cursor if wanted.newest_first else number > wanted.cursor)
    if wanted.levels:
        statement = statement.where(log_lines.c.level.in_(wanted.levels))
    if wanted.node_key is not None:
        its_own = log_lines.c.node_key == wanted.node_key
        below = log_lines.c.node_key.in_(select(span_keys(Span(run_id, wanted.node_key)).c.key))
        statement = statement.where(its_own | below if wanted.nested else its_own)
    return connection.execute(statement.order_by(number.desc() if wanted.newest_first else number).limit(limit)).all()


def list_milestones(connection: Connection, run_id: str, after: int, limit: int) -> Sequence[Row[Any]]:
    statement = select(milestones).where(milestones.c.run_id == run_id, milestones.c.number > after)
    return connection.execute(statement.order_by(milestones.c.number).limit(limit)).all()


def _purgeable() -> list[Any]:
    # An agent may still be busy with an aborted run's activity, and will report on it.
    in_use = exists().where(attempts.c.run_id == runs.c.id, attempts.c.busy_agent_id.is_not(None))
    return [runs.c.status.in_(FINAL), ~in_use]


def is_purgeable(connection: Connection, run_id: str) -> bool:
    return connection.scalar(select(runs.c.id).where(runs.c.id == run_id, *_purgeable())) is not None


def purgeable(
    connection: Connection, organization_id: str, wanted: RunFilter, finished_before: float, after: str, limit: int
) -> list[str]:
    conditions = [*run_conditions(organization_id, wanted), *_purgeable(), runs.c.finished_at < finished_before]
    return list(
        connection.scalars(select(runs.c.id).where(*conditions, runs.c.id > after).order_by(runs.c.id).limit(limit))
    )


def purge(connection: Connection, run_ids: Sequence[str]) -> list[str]:
    """Return the ids of the files that no other run, item or entry has, and that are therefore gone too."""
    theirs = select(run_files.c.file_id).where(run_files.c.run_id.in_(run_ids))
    other = run_files.alias()
    shared = exists().where(other.c.file_id == run_files.c.file_id, other.c.run_id.not_in(run_ids))
    held = exists().where(held_files.c.file_id == run_files.c.file_id)
    file_ids = list(connection.scalars(theirs.where(~shared, ~held).distinct()))
    for table in reversed(schema.metadata.sorted_tables):
        if "run_id" in table.c:
            connection.execute(delete(table).where(table.c.run_id.in_(run_ids)))
    about_them = update(issues).where(issues.c.subject_id.in_(run_ids))
    connection.execute(about_them.values(title="A run failed, and was later purged", message=""))
    connection.execute(delete(runs).where(runs.c.id.in_(run_ids)))
    if file_ids:
        connection.execute(delete(files).where(files.c.id == bindparam("gone")), [{"gone": each} for each in file_ids])
    return file_ids
