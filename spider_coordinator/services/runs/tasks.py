"""Tasks as people see and submit them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.engine.nodes import form
from spider_coordinator.language.plan import FormStep
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Forbidden, NotFound
from spider_coordinator.model.filters import TaskFilter
from spider_coordinator.model.paging import Page, sized_page
from spider_coordinator.model.permissions import Principal
from spider_coordinator.model.runs import RunRow
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, files, runs, tasks
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.tasks import TaskRow
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import file_ids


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
    answers: dict[str, Any] | None = Field(default=None, description="By field, for whoever submitted it or has `View`")


def is_for(users: list[str], user: Principal) -> bool:
    return not users or user.name in users or user.is_administrator


def _find(connection: Connection, organization_id: str, user: Principal, task_id: str) -> TaskRow:
    task = tasks.get(connection, organization_id, task_id)
    if task is None or not (is_for(task.users, user) or user.sees_all_tasks(organization_id)):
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
    answers = tasks.answers_of(connection, task.id) if task.submitted_by else None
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
        answers=from_json(answers) if answers else None,
    )
    return shown, len(content) + len(answers or "")


@dataclass(frozen=True)
class Tasks:
    units: UnitsOfWork
    computing: Computing

    async def show(self, organization_id: str, user: Principal, task_id: str) -> TaskView:
        def read(connection: Connection) -> TaskView:
            return _load(connection, self.units.plans, _find(connection, organization_id, user, task_id))[0]

        return await self.units.database.read(read)

    async def list_all(self, organization: Organization, wanted: TaskFilter, after: str, limit: int) -> Page[TaskView]:
        def read(connection: Connection) -> Page[TaskView]:
            environment = wanted.environment and environment_named(connection, organization, wanted.environment)
            rows = tasks.oldest(connection, organization.id, wanted._replace(environment=environment), after, limit + 1)
            return sized_page(rows, limit, lambda task: _load(connection, self.units.plans, task), lambda task: task.id)

        return await self.units.database.read(read)

    async def submit(self, organization_id: str, user: Principal, task_id: str, answers: dict[str, Any]) -> TaskView:
        given = await self.computing.values(organization_id, answers)

        def store(unit: UnitOfWork) -> TaskView:
            task = _find(unit.connection, organization_id, user, task_id)
            if not is_for(task.users, user):
                raise Forbidden(f"The form is for {', '.join(task.users[:20])}.")
            loaded = unit.attempt(task_id)
            task = _find(unit.connection, organization_id, user, task_id)  # Its run is locked now.
            if task.submitted_by:
                raise Conflict(f"The form was already submitted, by {task.submitted_by}. Your answers were not used.")
            if loaded is None or loaded.attempt.finished_at is not None:
                raise Conflict(
                    "The form was withdrawn: its run or a node around it failed, its run was aborted, or its node was "
                    "cancelled or replaced."
                )
            checked = form.submit(loaded.run, loaded.node, user.name, given)
            tasks.close(unit.connection, task_id, unit.now, user.name, checked.as_json())
            return _load(unit.connection, unit.plans, _find(unit.connection, organization_id, user, task_id))[0]

        return await self.units.run(store, (), organization_id)
