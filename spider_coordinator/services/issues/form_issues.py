"""A task has an issue while none of the users that it is for can submit it."""

from functools import cache, partial

from spider_coordinator.model.ids import Ids
from spider_coordinator.model.runs import RunRow
from spider_coordinator.model.statuses import TaskStatus
from spider_coordinator.services.accounts.form_users import why_nobody_can
from spider_coordinator.store import Connection, accounts, issues, runs, tasks
from spider_coordinator.store.database import Database
from spider_coordinator.store.issues import IssueRow
from spider_coordinator.store.tasks import TaskRow
from spider_coordinator.store.transaction import Transaction

_BATCH = 100
_REMEDY = "Give one of them a role with 'Fill in forms', or have a server administrator submit it."


def open_issue(transaction: Transaction, ids: Ids, run: RunRow, task: TaskRow, why: str) -> None:
    """It is the task's own, so a node that fails later still opens the run's."""
    title = f"The form '{task.node_id}' in run '{run.name}' ({run.environment}) is for nobody who can submit it"
    issue = IssueRow(ids.new(), "run", run.id, run.organization_id, title, f"{why} {_REMEDY}", transaction.now)
    issues.open_issue(transaction.connection, issue, task.id)


async def review_all(database: Database, ids: Ids) -> None:
    for organization_id in await database.read(accounts.organizations_by_id):
        await review(database, ids, organization_id)


async def review(database: Database, ids: Ids, organization_id: str) -> None:
    """After a change to users or roles. The writer gets only the tasks whose issue must open or close."""
    after: str | None = ""
    while after is not None:
        outdated, after = await database.read(partial(_outdated, organization_id=organization_id, after=after))
        if outdated:
            await database.write(partial(_update, ids=ids, outdated=outdated))


def _outdated(connection: Connection, organization_id: str, after: str) -> tuple[list[TaskRow], str | None]:
    """Among the next few tasks; and where to go on, if there may be more."""
    found = tasks.open_for_named_users(connection, organization_id, after, _BATCH)
    why = cache(partial(why_nobody_can, connection, organization_id))
    outdated = [task for task, has_issue in found if has_issue != bool(why(tuple(task.users)))]
    return outdated, found[-1][0].id if len(found) == _BATCH else None


def _update(transaction: Transaction, ids: Ids, outdated: list[TaskRow]) -> None:
    connection = transaction.connection
    for earlier in outdated:
        task, run = tasks.get(connection, earlier.organization_id, earlier.id), runs.get_run(connection, earlier.run_id)
        if task and run and task.status is TaskStatus.OPEN:
            if why := why_nobody_can(connection, task.organization_id, task.users):
                open_issue(transaction, ids, run, task, why)
            else:
                issues.resolve(connection, task.id, transaction.now)
