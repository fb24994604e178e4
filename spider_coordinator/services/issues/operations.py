"""Issues as the API and plugins see them, and the settings of their notices."""

from dataclasses import dataclass

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.paging import Page, page
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.services.issues import failed_notices
from spider_coordinator.services.issues.channels import Notices, read_notices, write_notices
from spider_coordinator.store import Connection, accounts, issues, locks
from spider_coordinator.store.database import Database
from spider_coordinator.store.issues import IssueRow
from spider_coordinator.store.transaction import Transaction
from spider_sdk.hooks import Issue


def issue_view(row: IssueRow, organizations: dict[str, Organization]) -> Issue:
    return Issue(
        id=row.id,
        kind=row.kind,
        status="Open" if row.resolved_at is None else "Resolved",
        title=row.title,
        message=row.message,
        organization=organizations[row.organization_id].name if row.organization_id else None,
        run_id=row.subject_id if row.kind in ("run", "trigger") else None,
        agent_id=row.subject_id if row.kind == "maintenance" else None,
        opened_at=as_datetime(row.opened_at),
        resolved_at=moment(row.resolved_at),
    )


@dataclass(frozen=True)
class Issues:
    database: Database
    has_mail_server: bool

    async def list_all(self, is_open: bool | None, before: str, limit: int) -> Page[Issue]:
        def read(connection: Connection) -> list[Issue]:
            organizations = accounts.organizations_by_id(connection)
            return [issue_view(row, organizations) for row in issues.newest(connection, is_open, before, limit + 1)]

        return page(await self.database.read(read), limit, lambda issue: issue.id)

    async def notices(self) -> Notices:
        return await self.database.read(read_notices)

    async def set_notices(self, notices: Notices) -> Notices:
        if notices.mail and not self.has_mail_server:
            raise Conflict("The coordinator has no mail server. Start it with SPIDER_SMTP_URL set.")

        def store(transaction: Transaction) -> Notices:
            # Saving dismisses the failures that are known. One that goes on is back with its next try.
            failed_notices.write(transaction.connection, {})
            return write_notices(transaction.connection, notices)

        return await self.database.write(store, [locks.named("notices")])

    async def notice_failure(self) -> str | None:
        return await self.database.read(failed_notices.summary)
