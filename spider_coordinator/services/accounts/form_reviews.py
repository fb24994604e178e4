"""After a change of who may submit forms, opens and resolves their issues, and takes tasks from those who cannot."""

from dataclasses import dataclass
from functools import partial

from spider_coordinator.services.accounts import task_assignments
from spider_coordinator.services.accounts.form_users import accounts_lock, why_nobody_can
from spider_coordinator.services.issues import form_issues
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, accounts, locks, tasks
from spider_coordinator.store.database import Database
from spider_coordinator.store.tasks import TaskRow

_SLICE = 100


@dataclass(frozen=True)
class FormReviews:
    database: Database
    units: UnitsOfWork

    async def review_all(self) -> None:
        for organization_id in await self.database.read(accounts.organizations_by_id):
            if self.database.is_shared:
                # Wait for any form that another coordinator is opening by the earlier permissions.
                await self.database.write(lambda transaction: None, [accounts_lock(organization_id)], organization_id)
            await self.review(organization_id)

    async def review(self, organization_id: str) -> None:
        """The writer gets only the tasks whose issue or assignee must change, a slice at a time."""
        after: str | None = ""
        while after is not None:
            outdated, after = await self.database.read(partial(_outdated, organization_id=organization_id, after=after))
            if outdated:
                held = [accounts_lock(organization_id), *(locks.run(task.run_id) for task in outdated)]
                await self.units.run(partial(_update, outdated=outdated), held, organization_id)


def _update(unit: UnitOfWork, outdated: list[TaskRow]) -> None:
    for earlier in outdated:
        loaded, task = unit.attempt(earlier.id), tasks.get(unit.connection, earlier.organization_id, earlier.id)
        if task is None or loaded is None or loaded.attempt.finished_at is not None:
            continue
        if task_assignments.has_unable_assignee(unit.connection, task):
            task_assignments.assign(unit, loaded, task, None, None)
        else:
            task_assignments.update_issue(unit, loaded, task)


def _outdated(connection: Connection, organization_id: str, after: str) -> tuple[list[TaskRow], str | None]:
    """Return those among the next slice of tasks, and where to go on if there may be more."""
    found = tasks.open_for_named_users(connection, organization_id, after, _SLICE)
    verdicts: dict[object, bool] = {}  # The rounds of a loop are mostly alike.

    def is_outdated(task: TaskRow, message: str | None) -> bool:
        if (key := (task.environment, task.audience, task.assignee, task.is_delegated, message)) not in verdicts:
            why = why_nobody_can(connection, task)
            due_message = form_issues.message_for(why) if why else None
            verdicts[key] = message != due_message or task_assignments.has_unable_assignee(connection, task)
        return verdicts[key]

    outdated = [task for task, message in found if is_outdated(task, message)]
    return outdated, found[-1][0].id if len(found) == _SLICE else None
