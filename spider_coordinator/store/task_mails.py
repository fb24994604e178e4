"""The mails about tasks that are yet to be sent, and those that were sent lately."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from spider_coordinator.store.rows import delete_some
from spider_coordinator.store.schema import organizations, task_announcements, task_mails

_FORGOTTEN_AT_A_TIME = 2000


class Announcement(NamedTuple):
    organization_id: str
    id: str
    task_id: str
    actor: str | None


class MailRow(NamedTuple):
    id: str
    organization_id: str
    user_name: str
    task_id: str | None  # It is None for a summary.
    due_at: float | None
    tries: int = 0
    sent_at: float | None = None


class Usage(NamedTuple):
    counts: Counter[str]  # These are each user's mails that wait or were sent lately, without summaries.
    waiting: set[tuple[str, str | None]]  # These are the user and the task of each mail that waits.


def announce(connection: Connection, announcement: Announcement) -> None:
    connection.execute(insert(task_announcements), announcement._asdict())


def announcements(connection: Connection, organization_id: str, limit: int) -> list[Announcement]:
    statement = select(task_announcements).filter_by(organization_id=organization_id)
    return [Announcement(*row) for row in connection.execute(statement.order_by(task_announcements.c.id).limit(limit))]


def remove_announcements(connection: Connection, organization_id: str, ids: Collection[str]) -> None:
    statement = delete(task_announcements).filter_by(organization_id=organization_id)
    connection.execute(statement.where(task_announcements.c.id.in_(ids)))


def organizations_with_work(connection: Connection, now: float) -> list[str]:
    has_news = exists().where(task_announcements.c.organization_id == organizations.c.id)
    has_mail = exists().where(task_mails.c.organization_id == organizations.c.id, task_mails.c.due_at <= now)
    return list(connection.scalars(select(organizations.c.id).where(has_news | has_mail)))


def usage(connection: Connection, organization_id: str, user_names: Collection[str], since: float) -> Usage:
    theirs = (task_mails.c.organization_id == organization_id, task_mails.c.user_name.in_(user_names))
    counted = (task_mails.c.task_id.is_not(None), task_mails.c.due_at.is_not(None) | (task_mails.c.sent_at > since))
    counts = select(task_mails.c.user_name, func.count()).where(*theirs, *counted).group_by(task_mails.c.user_name)
    waiting = select(task_mails.c.user_name, task_mails.c.task_id).where(*theirs, task_mails.c.due_at.is_not(None))
    return Usage(
        Counter({row[0]: row[1] for row in connection.execute(counts)}),
        {(name, task_id) for name, task_id in connection.execute(waiting)},
    )


def add(connection: Connection, mails: list[MailRow]) -> None:
    if mails:
        connection.execute(insert(task_mails), [mail._asdict() for mail in mails])


def due(connection: Connection, organization_id: str, now: float, limit: int) -> list[MailRow]:
    statement = select(task_mails).filter_by(organization_id=organization_id).where(task_mails.c.due_at <= now)
    statement = statement.order_by(task_mails.c.due_at, task_mails.c.id)
    return [MailRow(*row) for row in connection.execute(statement.limit(limit))]


def note_try(connection: Connection, mail_id: str, next_at: float) -> None:
    connection.execute(update(task_mails).filter_by(id=mail_id).values(due_at=next_at, tries=task_mails.c.tries + 1))


def note_sent(connection: Connection, mail_id: str, now: float) -> None:
    connection.execute(update(task_mails).filter_by(id=mail_id).values(due_at=None, sent_at=now))


def remove(connection: Connection, mail_id: str) -> None:
    connection.execute(delete(task_mails).filter_by(id=mail_id))


def forget_sent(connection: Connection, organization_id: str, before: float) -> None:
    is_old = (task_mails.c.organization_id == organization_id) & (task_mails.c.sent_at < before)
    delete_some(connection, task_mails, is_old, _FORGOTTEN_AT_A_TIME)
