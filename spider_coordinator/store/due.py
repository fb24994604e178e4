"""Finds what is due next, in such a way that one organization's backlog hides nothing of another's."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, bindparam, literal_column, select

from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import bulk_actions, messages, nodes, runs, triggers

_AT_A_TIME = 100


class Timetable:
    """Each row has the time, the organization's id, and then the columns that were named."""

    def __init__(self, time: Column[float], *names: str, among: Sequence[ColumnElement[bool]] = ()) -> None:
        owner = time.table.c.organization_id
        rows = select(time, owner, *(time.table.c[name] for name in names)).where(time.is_not(None), *among)
        self._first = Prepared(rows.order_by(time).limit(_AT_A_TIME))
        self._first_of = Prepared(rows.where(owner == bindparam("owner")).order_by(time).limit(_AT_A_TIME))
        self._next_owner = Prepared(rows.where(owner > bindparam("owner")).order_by(owner, time).limit(1))

    def next(self, connection: Connection, now: float) -> Sequence[Sequence[Any]]:
        """Return the earliest rows, due or not. If more are due than are taken at a time, each organization's."""
        first = self._first.rows(connection, {})
        if len(first) < _AT_A_TIME or first[-1][0] > now:
            return first
        found: list[Sequence[Any]] = []
        owner = ""
        while earliest := self._next_owner.first(connection, {"owner": owner}):
            owner = earliest[1]
            found += self._first_of.rows(connection, {"owner": owner}) if earliest[0] <= now else [earliest]
        return found


# The nodes of a run with a backlog cannot be woken yet, and would crowd out those that can.
_BACKLOGGED = select(runs.c.id).where(runs.c.due_at == literal_column("0"))
NODES = Timetable(nodes.c.wake_at, "run_id", "key", among=[nodes.c.run_id.not_in(_BACKLOGGED)])
RUNS = Timetable(runs.c.due_at, "id", "backlog")
BULK_ACTIONS = Timetable(bulk_actions.c.due_at, "id", "coordinator_id")
MESSAGES = Timetable(messages.c.due_at)
TRIGGERS = Timetable(triggers.c.next_at, "id")
