"""Finds all the runs that match a filter, and tells later whether one of them still does."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from spider_coordinator.model.bulk import Match
from spider_coordinator.model.filters import RunFilter
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Status
from spider_coordinator.store.history import run_conditions
from spider_coordinator.store.run_trees import counts
from spider_coordinator.store.runs import as_node
from spider_coordinator.store.schema import nodes, runs


def find(connection: Connection, organization_id: str, wanted: RunFilter, limit: int) -> list[Match]:
    """They come in no order."""
    statement = select(*(runs.c[name] for name in Match._fields)).where(*run_conditions(organization_id, wanted))
    return [
        Match(run_id, environment, Status(status), *rest)
        for run_id, environment, status, *rest in connection.execute(statement.limit(limit)).all()
    ]


def ids(connection: Connection, organization_id: str, wanted: RunFilter, limit: int) -> list[str]:
    return list(
        connection.scalars(select(runs.c.id).where(*run_conditions(organization_id, wanted)).limit(limit)).all()
    )


class Matcher:
    """A run matches if any of the filters takes it."""

    def __init__(self, connection: Connection, organization_id: str, filters: Sequence[RunFilter]) -> None:
        one = select(runs.c.id).where(runs.c.id == bindparam("the_run"))
        self._connection = connection
        self._statements = [one.where(*run_conditions(organization_id, each)) for each in filters]

    def matches(self, run_id: str) -> bool:
        return any(self._connection.scalar(each, {"the_run": run_id}) for each in self._statements)


def failed_rows(connection: Connection, run_id: str, node_id: str, limit: int) -> list[NodeRow]:
    """Return the rows of that node which have a failure. Those around them may no longer count."""
    has_failure = nodes.c.status.in_([Status.FAILED, Status.RUNNING_WITH_ERRORS])
    statement = select(nodes).filter_by(run_id=run_id, node_id=node_id).where(has_failure, counts(nodes))
    return list(map(as_node, connection.execute(statement.order_by(nodes.c.key).limit(limit))))
