"""The runs that one run or trigger run has started. The work is the same whether they are 1,000 or 100,000."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, select

from spider_coordinator.model.statuses import Status
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import runs

MOST_COUNTED = 1000
_STARTED = select(runs.c.id).where(runs.c.parent_id == bindparam("parent"))
_BY_STATUS = (_STARTED.where(runs.c.status == each.value).limit(MOST_COUNTED).subquery() for each in Status)
_COUNT = Prepared(select(*(select(func.count()).select_from(each).scalar_subquery() for each in _BY_STATUS)))


def counts(connection: Connection, parent_id: str) -> dict[Status, int]:
    """Count them by status, each up to MOST_COUNTED. A status that none has is left out."""
    (row,) = _COUNT.rows(connection, {"parent": parent_id})
    return {status: count for status, count in zip(Status, row, strict=True) if count}


def oldest_ids(
    connection: Connection, parent_id: str, statuses: Collection[Status], after: str, limit: int
) -> list[str]:
    first = _STARTED.where(runs.c.id > after).order_by(runs.c.id).limit(limit)
    found: list[str] = []
    for status in set(statuses or Status):
        found += connection.scalars(first.where(runs.c.status == status), {"parent": parent_id})
    return sorted(found)[:limit]
