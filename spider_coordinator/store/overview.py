"""Counts and summaries, for looking at many runs or nodes at once."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, case, func, literal, select

from spider_coordinator.model.filters import RunFilter
from spider_coordinator.model.ids import lowest_at
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.store.history import run_conditions
from spider_coordinator.store.schema import nodes, runs

_SKEW_SECONDS = 60  # A run's id may be made a little before its time is read.


class Visits(NamedTuple):
    """The rows of one planned node that are in the same state."""

    node_id: str
    is_loop: bool
    status: Status
    excused: bool
    number: int
    last_key: int


class Move(NamedTuple):
    node_id: str
    next_id: str | None  # None where its list has ended
    by_error: bool


def count_runs(
    connection: Connection, organization_id: str, wanted: RunFilter, after: str, starts: Sequence[float]
) -> list[tuple[int, Status, int]]:
    """Return rows of a period's index, a status and a count. `starts` are in ascending order."""
    later = [(runs.c.created_at >= start, index) for index, start in enumerate(starts)][::-1]
    period = case(*later) if later else literal(0)
    found = select(period.label("period"), runs.c.status).where(*run_conditions(organization_id, wanted))
    if starts:
        found = found.where(runs.c.created_at >= starts[0])
        after = max(after, lowest_at(max(starts[0] - _SKEW_SECONDS, 0)))
    rows = (found.where(runs.c.id > after) if after else found).subquery()
    counted = connection.execute(select(rows.c.period, rows.c.status, func.count()).group_by(*rows.c))
    return [(index, Status(status), number) for index, status, number in counted]


def visits(connection: Connection, run_id: str) -> list[Visits]:
    state = (nodes.c.node_id, nodes.c.is_loop, nodes.c.status, nodes.c.awaits, nodes.c.excused)
    statement = select(*state, func.count(), func.max(nodes.c.key)).where(nodes.c.run_id == run_id, ~nodes.c.replaced)
    return [
        Visits(node_id, is_loop, Status.ABORTED if awaits == Awaits.RECOVERY else Status(status), excused, number, key)
        for node_id, is_loop, status, awaits, excused, number, key in connection.execute(statement.group_by(*state))
    ]


def moves(connection: Connection, run_id: str) -> set[Move]:
    """Return where the run went from each node that it has left."""
    following = func.lead(nodes.c.node_id).over(partition_by=(nodes.c.parent_key, nodes.c.branch), order_by=nodes.c.key)
    rows = (
        select(nodes.c.node_id, following.label("next_id"), nodes.c.excused, nodes.c.status)
        .where(nodes.c.run_id == run_id, ~nodes.c.replaced, nodes.c.round.is_(None))
        .subquery()
    )
    left = select(rows.c.node_id, rows.c.next_id, rows.c.excused).where(
        (rows.c.status == Status.SUCCEEDED) | rows.c.excused
    )
    return {Move(*row) for row in connection.execute(left.distinct())}
