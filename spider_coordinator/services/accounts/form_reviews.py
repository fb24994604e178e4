"""Opens and resolves the issues of forms, after a change of who may submit them."""

from dataclasses import dataclass
from functools import cache, partial

from spider_coordinator.model.ids import Ids
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.accounts.form_users import accounts_lock, why_nobody_can
from spider_coordinator.services.issues import form_issues
from spider_coordinator.store import Connection, accounts, issues, locks, runs, tasks
from spider_coordinator.store.database import Database
from spider_coordinator.store.tasks import TaskRow
from spider_coordinator.store.transaction import Transaction

_SLICE = 100


@dataclass(frozen=True)
class FormReviews:
    database: Database
    ids: Ids

    async def review_all(self) -> None:
        for organization_id in await self.database.read(accounts.organizations_by_id):
            if self.database.is_shared:
                # Wait for any form that another coordinator is opening by the earlier permissions.
                await self.database.write(lambda transaction: None, [accounts_lock(organization_id)], organization_id)
            await self.review(organization_id)

    async def review(self, organization_id: str) -> None:
        """The writer gets only the tasks whose issue must open, close or change, a slice at a time."""
        after: str | None = ""
        while after is not None:
            outdated, after = await self.database.read(partial(_outdated, organization_id=organization_id, after=after))
            if outdated:
                held = [accounts_lock(organization_id), *(locks.run(task.run_id) for task in outdated)]
                await self.database.write(partial(self._update, outdated=outdated), held, organization_id)

    def _update(self, transaction: Transaction, outdated: list[TaskRow]) -> None:
        connection = transaction.connection
        for earlier in outdated:
            task = tasks.get(connection, earlier.organization_id, earlier.id)
            if task and task.status is TaskStatus.OPEN and (run := runs.get_run(connection, task.run_id)):
                if why := why_nobody_can(connection, task.organization_id, task.users):
                    form_issues.open_issue(transaction, self.ids, run, task, why)
                else:
                    issues.resolve(connection, task.id, transaction.now)


def _outdated(connection: Connection, organization_id: str, after: str) -> tuple[list[TaskRow], str | None]:
    """Return those among the next slice of tasks, and where to go on if there may be more."""
    found = tasks.open_for_named_users(connection, organization_id, after, _SLICE)

    @cache
    def due_message(users: tuple[str, ...]) -> str | None:
        why = why_nobody_can(connection, organization_id, users)
        return form_issues.message_for(why) if why else None

    outdated = [task for task, message in found if message != due_message(tuple(task.users))]
    return outdated, found[-1][0].id if len(found) == _SLICE else None
