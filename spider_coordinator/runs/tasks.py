"""Tasks as people see and submit them."""

from datetime import datetime
from typing import Any

from pydantic import Field
from pydantic_core import from_json, to_json

from spider_coordinator.accounts.permissions import Permission, Principal
from spider_coordinator.errors import Conflict, Forbidden, NotFound
from spider_coordinator.paging import Page, sized_page
from spider_coordinator.processes.plan import SUBMITTED_BY, FormStep
from spider_coordinator.processes.plans import Plans
from spider_coordinator.runs import flow
from spider_coordinator.runs.starting import completed, link_files
from spider_coordinator.runs.turn import Turn
from spider_coordinator.schemas import Fields
from spider_coordinator.statuses import TaskStatus
from spider_coordinator.store import Connection, files, runs, tasks
from spider_coordinator.store.rows import RunRow
from spider_coordinator.store.tasks import TaskFilter, TaskRow
from spider_coordinator.times import as_datetime, moment
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import Level

NOT_VALID = "The answers are not valid"


class TaskView(Contract):
    id: str
    status: TaskStatus
    title: str
    description: str = ""
    show: dict[str, Any] = Field(default={}, description="Values and files, by label")
    files: list[str] = Field(default=[], description="The ids of the files in `show`")
    fields: dict[str, Any] = Field(description="The JSON Schema of an object with a property per field")
    users: list[str] = Field(description="Who may submit it; if empty, anyone who may fill in forms")
    process: str
    run_id: str
    run_name: str
    node_id: str
    environment: str
    created_at: datetime
    closed_at: datetime | None
    submitted_by: str | None


def is_for(users: list[str], user: Principal) -> bool:
    return not users or user.name in users or user.is_administrator


def find(connection: Connection, organization_id: str, user: Principal, task_id: str) -> TaskRow:
    task = tasks.get(connection, organization_id, task_id)
    if task is None or not (is_for(task.users, user) or user.may(Permission.VIEW, organization_id)):
        raise NotFound(f"There is no task '{task_id[:100]}' for user '{user.name}'.")
    return task


def _fields(connection: Connection, plans: Plans, run: RunRow, task: TaskRow) -> Fields:
    step = plans.of(connection, run).plan.nodes[task.node_id].step
    assert isinstance(step, FormStep)
    return step.fields


def _load(connection: Connection, plans: Plans, task: TaskRow) -> tuple[TaskView, int]:
    run, content = runs.get_run(connection, task.run_id), tasks.content_of(connection, task.id)
    assert run
    parts = from_json(content)
    shown = TaskView(
        **parts,
        files=files.existing(connection, task.organization_id, file_ids(list(parts.get("show", {}).values()))),
        **{name: getattr(task, name) for name in ("id", "status", "users", "run_id", "node_id", "submitted_by")},
        fields=_fields(connection, plans, run, task).schema,
        process=plans.of(connection, run).plan.name,
        run_name=run.name,
        environment=run.environment,
        created_at=as_datetime(task.created_at),
        closed_at=moment(task.closed_at),
    )
    return shown, len(content)


def show(connection: Connection, plans: Plans, organization_id: str, user: Principal, task_id: str) -> TaskView:
    return _load(connection, plans, find(connection, organization_id, user, task_id))[0]


def list_tasks(
    connection: Connection, plans: Plans, organization_id: str, wanted: TaskFilter, after: str, limit: int
) -> Page[TaskView]:
    rows = tasks.oldest(connection, organization_id, wanted, after, limit + 1)
    return sized_page(rows, limit, lambda task: _load(connection, plans, task), lambda task: task.id)


def submit(turn: Turn, organization_id: str, user: Principal, task_id: str, answers: dict[str, Any]) -> TaskView:
    task = find(turn.connection, organization_id, user, task_id)
    if not is_for(task.users, user):
        raise Forbidden(f"The form is for {', '.join(task.users[:20])}.")
    if task.submitted_by:
        raise Conflict(f"The form was already submitted, by {task.submitted_by}. Your answers were not used.")
    if task.status is TaskStatus.WITHDRAWN or (found := turn.task(task.id)) is None:
        raise Conflict(
            "The form was withdrawn: its run or a node around it failed, its run was aborted, or its node was "
            "cancelled or replaced."
        )
    run, node, _ = found
    fields = _fields(turn.connection, turn.plans, run.row, task)
    values, encoded = completed(turn, organization_id, fields, answers, "field", NOT_VALID)
    link_files(run, values)
    tasks.close(turn.connection, task.id, turn.now, user.name)
    run.log(node, Level.INFORMATION, f"The form was submitted by {user.name}")
    flow.succeed(turn, run, node, encoded | {SUBMITTED_BY: to_json(user.name).decode()})
    return show(turn.connection, turn.plans, organization_id, user, task_id)
