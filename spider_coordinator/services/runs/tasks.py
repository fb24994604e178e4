"""Tasks as people see, assign and submit them."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.engine import timeouts
from spider_coordinator.engine.nodes import form
from spider_coordinator.engine.run import LoadedAttempt
from spider_coordinator.language.plan import FormStep
from spider_coordinator.model.accounts import Audience, Organization
from spider_coordinator.model.errors import Conflict, Forbidden, Invalid, NotFound, Refused
from spider_coordinator.model.filters import TaskFilter
from spider_coordinator.model.node_ids import plain_id
from spider_coordinator.model.paging import Page, page, sized_page
from spider_coordinator.model.permissions import Principal
from spider_coordinator.model.runs import AttemptRow, RunRow
from spider_coordinator.model.schemas import Schema
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.accounts import form_users, task_assignments
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, files, runs, tasks
from spider_coordinator.store.form_users import able_members
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.tasks import TaskRow
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.values import file_ids

_WITHDRAWN = "The form was withdrawn"


class TaskView(Contract):
    id: str
    status: TaskStatus
    title: str
    description: str = ""
    show: dict[str, Any] = Field(default={}, description="Values and files, by label")
    files: list[str] = Field(default=[], description="The ids of the files in `show`")
    fields: dict[str, Any] = Field(description="The JSON Schema of an object with a property per field")
    users: list[str] = Field(description="Who is asked. With neither these nor `roles`, anyone who may fill in forms")
    roles: list[str] = Field(default=[], description="The roles whose members are asked too")
    assignee: str | None = Field(
        default=None, description="Who has taken it, or was passed it. It is then theirs alone"
    )
    assigned_by: str | None = None
    may_submit: bool = Field(default=False, description="Whether it is the caller's to submit, while it is open")
    may_assign: bool = Field(default=False, description="Whether it is the caller's to assign, while it is open")
    due_at: datetime | None = None
    late: bool = Field(default=False, description="Whether it is open, or was submitted, after `due_at`")
    times_out_at: datetime | None = Field(default=None, description="When a `timeout` on or around its node ends it")
    withdrawal: str | None = Field(default=None, description="Why it was withdrawn")
    process: str
    run_id: str
    run_name: str
    node_id: str
    environment: str
    created_at: datetime
    closed_at: datetime | None
    submitted_by: str | None
    answers: dict[str, Any] | None = Field(default=None, description="By field, for whoever submitted it or has `View`")


class Assignee(Contract):
    name: str


def _find(connection: Connection, organization_id: str, user: Principal, task_id: str) -> TaskRow:
    task = tasks.get(connection, organization_id, task_id)
    if task is None or not task_assignments.may_see(task, user):
        raise NotFound(f"There is no task '{task_id[:100]}' for user '{user.name}'.")
    return task


def _fields(connection: Connection, plans: Plans, run: RunRow, task: TaskRow, answers: dict[str, Any] | None) -> Schema:
    step = plans.of(connection, run).plan.nodes[task.node_id].step
    assert isinstance(step, FormStep)
    schema = step.fields.schema
    if answers is None or not run.former_versions:
        return schema
    # It may have been submitted before a move, when it had other fields.
    known = {name: part for name, part in schema["properties"].items() if name in answers}
    asked: dict[str, Any] = known | {name: {} for name in answers if name not in known}
    return schema | {"properties": asked, "required": [name for name in step.fields.required if name in asked]}


def _find_open(
    unit: UnitOfWork, organization_id: str, user: Principal, task_id: str, outcome: str
) -> tuple[LoadedAttempt, TaskRow]:
    """Lock the task's run. If the task has closed, raise Conflict with how, and the `outcome` for the user."""
    _find(unit.connection, organization_id, user, task_id)
    loaded = unit.attempt(task_id)
    task = _find(unit.connection, organization_id, user, task_id)  # Its run is locked now.
    if task.submitted_by:
        raise Conflict(f"The form was already submitted, by {task.submitted_by}. {outcome}")
    if loaded is None or loaded.attempt.finished_at is not None:
        raise Conflict(f"{_withdrawal(loaded.attempt if loaded else None)} {outcome}")
    return loaded, task


def _withdrawal(attempt: AttemptRow | None) -> str:
    why = attempt.error.rstrip(".") if attempt and attempt.error else _WITHDRAWN
    if why.startswith(timeouts.NOT_SUBMITTED):
        return f"{_WITHDRAWN}, because it timed out. {why}."
    return f"{why}." if why.startswith(_WITHDRAWN) else f"{_WITHDRAWN}. {why}."


def _not_theirs(task: TaskRow, user: Principal) -> Refused:
    if task.assignee and task.assignee != user.name:
        return Conflict(f"The task is assigned to {task.assignee}. They can give it back, or pass it on.")
    return Forbidden(f"The form is for {task.audience}.")


def _times_out_at(connection: Connection, task: TaskRow) -> float | None:
    found = runs.get_attempt(connection, task.id)
    node, deadlines = found[1] if found else None, []
    while node:
        if node.wake_at and timeouts.applies_to(node):
            deadlines.append(node.wake_at)
        node = runs.get_node(connection, task.run_id, node.parent_key) if node.parent_key else None
    return min(deadlines, default=None)


def _load(connection: Connection, units: UnitsOfWork, user: Principal, task: TaskRow) -> tuple[TaskView, int]:
    plans, is_withdrawn = units.plans, task.status is TaskStatus.WITHDRAWN
    run, content = runs.get_run(connection, task.run_id), tasks.content_of(connection, task.id)
    assert run
    parts = from_json(content)
    answers = tasks.answers_of(connection, task.id) if task.submitted_by else None
    given = from_json(answers) if answers else None
    shown = TaskView(
        **parts,
        files=files.existing(connection, task.organization_id, file_ids(list(parts.get("show", {}).values()))),
        **{name: getattr(task, name) for name in ("id", "status", "run_id", "submitted_by")},
        node_id=plain_id(task.node_id),
        users=list(task.audience.users),
        roles=list(task.audience.roles),
        assignee=task.assignee,
        assigned_by=task.assigned_by,
        may_submit=task_assignments.may_submit(task, user),
        may_assign=task_assignments.may_assign(task, user),
        due_at=moment(task.due_at),
        late=not is_withdrawn and task.due_at is not None and (task.closed_at or units.database.now()) > task.due_at,
        times_out_at=moment(_times_out_at(connection, task)) if task.status is TaskStatus.OPEN else None,
        withdrawal=_withdrawal(runs.get_bare_attempt(connection, task.id)) if is_withdrawn else None,
        fields=_fields(connection, plans, run, task, given),
        process=plans.of(connection, run).plan.name,
        run_name=run.name,
        environment=run.environment,
        created_at=as_datetime(task.created_at),
        closed_at=moment(task.closed_at),
        answers=given,
    )
    return shown, len(content) + len(answers or "")


@dataclass(frozen=True)
class Tasks:
    units: UnitsOfWork
    computing: Computing

    async def show(self, organization_id: str, user: Principal, task_id: str) -> TaskView:
        def read(connection: Connection) -> TaskView:
            return _load(connection, self.units, user, _find(connection, organization_id, user, task_id))[0]

        return await self.units.database.read(read)

    async def list_all(
        self, organization: Organization, user: Principal, wanted: TaskFilter, only_own: bool, after: str, limit: int
    ) -> Page[TaskView]:
        """Open tasks come by their due time, and closed ones oldest first."""
        is_open = wanted.status is TaskStatus.OPEN

        def read(connection: Connection) -> Page[TaskView]:
            environment = wanted.environment and environment_named(connection, organization, wanted.environment)
            find = tasks.soonest_due if is_open else tasks.oldest
            theirs = task_assignments.seen_by(connection, organization.id, user, wanted, only_own)
            rows = find(connection, organization.id, theirs._replace(environment=environment), after, limit + 1)
            cursors = {row.id: tasks.due_cursor(row) if is_open else row.id for row in rows}
            return sized_page(rows, limit, partial(_load, connection, self.units, user), lambda task: cursors[task.id])

        return await self.units.database.read(read)

    async def submit(self, organization_id: str, user: Principal, task_id: str, answers: dict[str, Any]) -> TaskView:
        given = await self.computing.values(organization_id, answers)

        def store(unit: UnitOfWork) -> TaskView:
            loaded, task = _find_open(unit, organization_id, user, task_id, "Your answers were not used.")
            if not task_assignments.may_submit(task, user):
                raise _not_theirs(task, user)
            checked = form.submit(loaded.run, loaded.node, user.name, given)
            tasks.close(unit.connection, task_id, unit.now, user.name, checked.as_json())
            return _load(unit.connection, self.units, user, _find(unit.connection, organization_id, user, task_id))[0]

        return await self.units.run(store, (), organization_id)

    async def assign(self, organization_id: str, user: Principal, task_id: str, to: str | None) -> TaskView:
        """With None, give the task back to those who are asked."""

        def store(unit: UnitOfWork) -> TaskView:
            loaded, task = _find_open(unit, organization_id, user, task_id, "It can no longer be assigned.")
            if not task_assignments.may_assign(task, user):
                raise _not_theirs(task, user)
            if to and (
                why := form_users.obstacles(unit.connection, organization_id, task.environment, Audience(users=(to,)))
            ):
                raise Invalid(f"The task cannot be assigned. {why[0]}")
            if to != task.assignee:
                assignee = task_assignments.enabled_user(unit.connection, to) if to else None
                task = task_assignments.assign(unit, loaded, task, assignee, user.name)
            return _load(unit.connection, self.units, user, task)[0]

        return await self.units.run(store, [form_users.accounts_lock(organization_id)], organization_id)

    async def assignees(
        self, organization_id: str, user: Principal, task_id: str, after: str, limit: int
    ) -> Page[Assignee]:
        def read(connection: Connection) -> list[str]:
            if not task_assignments.may_assign(task := _find(connection, organization_id, user, task_id), user):
                raise _not_theirs(task, user)
            return able_members(connection, organization_id, task.environment, after, limit + 1)

        names = await self.units.database.read(read)
        return page([Assignee(name=name) for name in names], limit, lambda assignee: assignee.name)
