"""Who has a task: who may see, submit and assign it, and what follows when it changes hands."""

from dataclasses import replace

from spider_coordinator.engine.run import LoadedAttempt
from spider_coordinator.model.permissions import Permission, Principal
from spider_coordinator.services.accounts.form_users import why_nobody_can
from spider_coordinator.services.issues import form_issues
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, issues, task_mails, tasks, users
from spider_coordinator.store.tasks import TaskRow
from spider_sdk.contracts.work import Level


def is_asked(task: TaskRow, user: Principal) -> bool:
    return task.audience.includes(user.name, user.roles_in(task.organization_id))


def may_see(task: TaskRow, user: Principal) -> bool:
    is_involved = is_asked(task, user) or user.name in (task.assignee, task.submitted_by)
    return is_involved or user.sees_all_tasks(task.organization_id)


def may_submit(task: TaskRow, user: Principal) -> bool:
    """Whoever got the task as a member of a role has it only while they are one."""
    if task.assignee:
        is_theirs = task.assignee == user.name and (task.is_delegated or is_asked(task, user))
    else:
        is_theirs = is_asked(task, user)
    return user.is_administrator or (is_theirs and user.may(Permission.FILL_IN_FORMS, task.organization_id))


def may_assign(task: TaskRow, user: Principal) -> bool:
    """Someone who is asked, and has passed the task on, may change their mind."""
    has_passed_it = task.assigned_by == user.name and may_submit(replace(task, assignee=None), user)
    manages = user.sees_all_tasks(task.organization_id) and user.may(Permission.FILL_IN_FORMS, task.organization_id)
    return may_submit(task, user) or has_passed_it or manages


def enabled_user(connection: Connection, name: str) -> Principal | None:
    known, disabled = users.principals_named(connection, [name])
    return None if name in disabled else known.get(name)


def has_unable_assignee(connection: Connection, task: TaskRow) -> bool:
    if task.assignee is None:
        return False
    assignee = enabled_user(connection, task.assignee)
    return assignee is None or not may_submit(task, assignee)


def assign(unit: UnitOfWork, loaded: LoadedAttempt, task: TaskRow, to: Principal | None, by: str | None) -> TaskRow:
    """With no `to`, the task goes back to those who are asked. With no `by`, that is because its assignee lost it."""
    if to is None and by is None:
        line = f"The task is for {task.audience} again, because {task.assignee} can no longer submit it"
    elif to is None:
        line = f"The task was given back by {by}, and is for {task.audience} again"
    elif to.name == by:
        line = f"The task was taken by {by}"
    else:
        line = f"The task was passed to {to.name} by {by}"
    loaded.run.log(loaded.node, Level.INFORMATION, line)
    if to:
        task = replace(task, assignee=to.name, assigned_by=by, is_delegated=not is_asked(task, to))
    else:
        task = replace(task, assignee=None, assigned_by=None, is_delegated=False)
    tasks.save_assignment(unit.connection, task)
    announce(unit, task, by)
    update_issue(unit, loaded, task)
    return task


def update_issue(unit: UnitOfWork, loaded: LoadedAttempt, task: TaskRow) -> None:
    if why := why_nobody_can(unit.connection, task):
        form_issues.open_issue(unit.transaction, unit.ids, loaded.run.row, task, why)
    else:
        issues.resolve(unit.connection, task.id, unit.now)


def announce(unit: UnitOfWork, task: TaskRow, actor: str | None = None) -> None:
    """Have those who now have the task mailed. Finding them is left for later, since a role may have thousands."""
    concerns_others = task.assignee != actor if task.assignee else not task.audience.is_anyone
    if unit.limits.smtp_url and concerns_others:
        announcement = task_mails.Announcement(task.organization_id, unit.ids.new(), task.id, actor)
        task_mails.announce(unit.connection, announcement)
