"""Issues as the API and plugins see them."""

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.times import as_datetime, moment
from spider_coordinator.store.issues import IssueRow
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
