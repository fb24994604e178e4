"""The tasks that form nodes hand out."""

import json
import re
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, false, func, insert, or_, select, true, tuple_, update

from spider_coordinator.model.accounts import Audience
from spider_coordinator.model.filters import TaskFilter, TaskReader
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.store.schema import issues, runs, tasks


@dataclass(frozen=True)
class TaskRow:
    id: str
    run_id: str
    organization_id: str
    environment: str  # its run's
    node_id: str
    status: TaskStatus
    audience: Audience
    created_at: float
    due_at: float | None = None
    closed_at: float | None = None
    submitted_by: str | None = None
    assignee: str | None = None
    assigned_by: str | None = None
    is_delegated: bool = False  # The assignee was not in the audience when the task was passed to them.


_ENVIRONMENT = select(runs.c.environment).where(runs.c.id == tasks.c.run_id).scalar_subquery()
_WITHOUT_CONTENT = select(*list(tasks.c)[:-2], _ENVIRONMENT.label("environment"))
_COLUMNS = tuple(each.name for each in fields(TaskRow) if each.name != "audience")
_IS_FOR_ANYONE = (tasks.c.users == "[]") & (tasks.c.roles == "[]")
_DUE_CURSOR = re.compile(r"(-?[0-9]{1,12}\.[0-9]{1,20})_(.*)")


def _as_task(row: Any) -> TaskRow:
    values: dict[str, Any] = {name: getattr(row, name) for name in _COLUMNS} | {"status": TaskStatus(row.status)}
    return TaskRow(**values, audience=Audience(tuple(json.loads(row.users)), tuple(json.loads(row.roles))))


def add(connection: Connection, task: TaskRow, content: str) -> None:
    values = {name: getattr(task, name) for name in _COLUMNS if name in tasks.c} | {"content": content}
    asked = {"users": json.dumps(task.audience.users), "roles": json.dumps(task.audience.roles)}
    connection.execute(insert(tasks), values | asked)


def save_assignment(connection: Connection, task: TaskRow) -> None:
    values = {name: getattr(task, name) for name in ("assignee", "assigned_by", "is_delegated")}
    connection.execute(update(tasks).filter_by(id=task.id).values(values))


def get(connection: Connection, organization_id: str, task_id: str) -> TaskRow | None:
    row = connection.execute(_WITHOUT_CONTENT.filter_by(id=task_id, organization_id=organization_id)).first()
    return _as_task(row) if row else None


def content_of(connection: Connection, task_id: str) -> str:
    return str(connection.execute(select(tasks.c.content).filter_by(id=task_id)).scalar_one())


def answers_of(connection: Connection, task_id: str) -> str | None:
    answers: str | None = connection.scalar(select(tasks.c.answers).filter_by(id=task_id))
    return answers


def close(
    connection: Connection, task_id: str, now: float, submitted_by: str | None = None, answers: str | None = None
) -> None:
    """A task that is closed already stays as it is."""
    status = TaskStatus.SUBMITTED if submitted_by else TaskStatus.WITHDRAWN
    statement = update(tasks).filter_by(id=task_id, status=TaskStatus.OPEN)
    connection.execute(statement.values(status=status, closed_at=now, submitted_by=submitted_by, answers=answers))


def open_for_named_users(
    connection: Connection, organization_id: str, after: str, limit: int
) -> list[tuple[TaskRow, str | None]]:
    """Return the open tasks that are not for anyone, each with the message of its open issue if it has one."""
    message = select(issues.c.message).where(issues.c.open_subject_id == tasks.c.id).scalar_subquery()
    statement = _WITHOUT_CONTENT.filter_by(organization_id=organization_id, status=TaskStatus.OPEN)
    statement = statement.where(~_IS_FOR_ANYONE | tasks.c.assignee.is_not(None), tasks.c.id > after)
    statement = statement.order_by(tasks.c.id).limit(limit)
    return [(_as_task(row), row.issue) for row in connection.execute(statement.add_columns(message.label("issue")))]


def oldest(connection: Connection, organization_id: str, wanted: TaskFilter, after: str, limit: int) -> list[TaskRow]:
    statement = _matching(organization_id, wanted).where(tasks.c.id > after)
    return list(map(_as_task, connection.execute(statement.order_by(tasks.c.id).limit(limit))))


def soonest_due(
    connection: Connection, organization_id: str, wanted: TaskFilter, after: str, limit: int
) -> list[TaskRow]:
    """Those without a due time follow the others, oldest first. `after` is a `due_cursor`, or empty."""
    statement, found = _matching(organization_id, wanted).order_by(tasks.c.due_at, tasks.c.id), list[Any]()
    cursor = _DUE_CURSOR.fullmatch(after)
    if cursor or not after:
        position = tuple_(tasks.c.due_at, tasks.c.id)
        is_next = position > (float(cursor[1]), cursor[2]) if cursor else tasks.c.due_at.is_not(None)
        found += connection.execute(statement.where(is_next).limit(limit))
        after = ""
    if len(found) < limit:
        without = statement.where(tasks.c.due_at.is_(None), tasks.c.id > after)
        found += connection.execute(without.limit(limit - len(found)))
    return list(map(_as_task, found))


def due_cursor(task: TaskRow) -> str:
    """It has every digit of the time, so that it reads back as the same number."""
    return task.id if task.due_at is None else f"{task.due_at:.20f}_{task.id}"


def _matching(organization_id: str, wanted: TaskFilter) -> Select[Any]:
    statement = _WITHOUT_CONTENT.filter_by(organization_id=organization_id, status=wanted.status)
    if wanted.run_id:
        statement = statement.filter_by(run_id=wanted.run_id)
    if wanted.environment:
        statement = statement.where(_is_in(wanted.environment))
    if wanted.by_environment is None:
        return statement.where(_is_for(wanted.reader, wanted.status))
    in_each = (_is_in(name) & _is_for(reader, wanted.status) for name, reader in wanted.by_environment.items())
    return statement.where(or_(false(), *in_each))


def _is_in(environment: str) -> ColumnElement[bool]:
    return _ENVIRONMENT.in_([environment])


def _is_for(reader: TaskReader | None, status: TaskStatus) -> ColumnElement[bool]:
    if reader is None:
        return true()
    in_role = (_lists(func.lower(tasks.c.roles), role) for role in reader.roles)
    is_asked = or_(_IS_FOR_ANYONE, _lists(tasks.c.users, reader.user), *in_role)
    is_theirs = tasks.c.assignee == reader.user
    if status is TaskStatus.OPEN:
        return or_(is_asked & tasks.c.assignee.is_(None), is_theirs)
    return or_(is_asked, is_theirs, tasks.c.submitted_by == reader.user)


def _lists(names: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """A quote within a name follows a backslash, so what comes before it tells where a name begins."""
    return or_(*(names.contains(before + json.dumps(name), autoescape=True) for before in "[ "))
