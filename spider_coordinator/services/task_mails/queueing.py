"""Turns announced tasks into mails, within each user's limit."""

from spider_coordinator.model.accounts import Audience
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import form_users, task_mails, tasks
from spider_coordinator.store.task_mails import MailRow
from spider_coordinator.store.tasks import TaskRow
from spider_sdk.contracts.work import Level

_HOUR = 3600
_MOST_RECIPIENTS = 1000
# A transaction ends with the task that reaches one of these.
_MOST_TASKS, _MOST_AUDIENCES, _MOST_MAILS = 100, 10, 1000


def queue_some(unit: UnitOfWork, organization_id: str) -> None:
    connection, done = unit.connection, list[str]()
    named: dict[tuple[str, Audience], list[str]] = {}
    wanted: list[tuple[str, str]] = []
    for announcement in task_mails.announcements(connection, organization_id, _MOST_TASKS):
        done.append(announcement.id)
        task = tasks.get(connection, organization_id, announcement.task_id)
        if task is None or task.status is not TaskStatus.OPEN:
            continue
        audience = Audience(users=(task.assignee,)) if task.assignee else task.audience
        if (key := (task.environment, audience)) not in named:
            named[key] = form_users.with_address(connection, organization_id, *key, _MOST_RECIPIENTS + 1)
        if len(named[key]) > _MOST_RECIPIENTS:
            log(unit, task, Level.WARNING, f"Only the first {_MOST_RECIPIENTS:,} of those who are asked get a mail")
        wanted += [(name, task.id) for name in named[key][:_MOST_RECIPIENTS] if name != announcement.actor]
        if len(named) >= _MOST_AUDIENCES or len(wanted) >= _MOST_MAILS:
            break
    if done:
        task_mails.remove_announcements(connection, organization_id, done)
        task_mails.forget_sent(connection, organization_id, unit.now - _HOUR)
        task_mails.add(connection, _within_limit(unit, organization_id, wanted))


def _within_limit(unit: UnitOfWork, organization_id: str, wanted: list[tuple[str, str]]) -> list[MailRow]:
    """`wanted` has a user and a task for each mail. All that are beyond a user's limit become one, an hour later."""
    counts, waiting = task_mails.usage(unit.connection, organization_id, {name for name, _ in wanted}, unit.now - _HOUR)
    mails = []
    for name, task_id in wanted:
        has_room = counts[name] < unit.limits.task_mails
        about, due_at = (task_id, unit.now) if has_room else (None, unit.now + _HOUR)
        if waiting.isdisjoint([(name, task_id), (name, about)]):
            waiting.add((name, about))
            counts[name] += 1
            mails.append(MailRow(unit.ids.new(), organization_id, name, about, due_at))
    return mails


def log(unit: UnitOfWork, task: TaskRow, level: Level, text: str) -> None:
    """Add a line to the log of the task's node, unless the task has closed."""
    if (loaded := unit.attempt(task.id)) and loaded.attempt.finished_at is None:
        loaded.run.log(loaded.node, level, text)
