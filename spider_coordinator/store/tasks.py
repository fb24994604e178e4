"""The tasks that form nodes hand out."""

import json
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, insert, or_, select, update

from spider_coordinator.model.filters import TaskFilter
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.store.schema import issues, runs, tasks


@dataclass(frozen=True)
class TaskRow:
    id: str
    run_id: str
    organization_id: str
    node_id: str
    status: TaskStatus
    users: list[str]
    created_at: float
    closed_at: float | None = None
    submitted_by: str | None = None


_WITHOUT_CONTENT = select(*list(tasks.c)[:-2])


def _as_task(row: Any) -> TaskRow:
    values: dict[str, Any] = {each.name: getattr(row, each.name) for each in fields(TaskRow)}
    values |= {"status": TaskStatus(row.status), "users": json.loads(row.users)}
    return TaskRow(**values)


def add(connection: Connection, task: TaskRow, content: str) -> None:
    connection.execute(insert(tasks), vars(task) | {"users": json.dumps(task.users), "content": content})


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
    """Return the open tasks that name their users, each with the message of its open issue if it has one."""
    message = select(issues.c.message).where(issues.c.open_subject_id == tasks.c.id).scalar_subquery()
    statement = _WITHOUT_CONTENT.filter_by(organization_id=organization_id, status=TaskStatus.OPEN)
    statement = statement.where(tasks.c.users != "[]", tasks.c.id > after).order_by(tasks.c.id).limit(limit)
    return [(_as_task(row), row.issue) for row in connection.execute(statement.add_columns(message.label("issue")))]


def oldest(connection: Connection, organization_id: str, wanted: TaskFilter, after: str, limit: int) -> list[TaskRow]:
    statement = _WITHOUT_CONTENT.filter_by(organization_id=organization_id, status=wanted.status)
    if wanted.run_id:
        statement = statement.filter_by(run_id=wanted.run_id)
    if wanted.user:
        named = tasks.c.users.contains(json.dumps(wanted.user), autoescape=True)
        statement = statement.where(or_(tasks.c.users == "[]", named))
    if wanted.environment:
        statement = statement.join(runs).where(runs.c.environment == wanted.environment)
    return list(
        map(_as_task, connection.execute(statement.where(tasks.c.id > after).order_by(tasks.c.id).limit(limit)))
    )
