"""The milestones that an organization's runs are at. Each look-up is one step in an index."""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, select

from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import runs

_MOST_SPELLINGS = 20
_NAMES = select(runs.c.milestone).where(runs.c.organization_id == bindparam("organization"))
_FIRST = _NAMES.order_by(runs.c.milestone).limit(1)
_FIRST_AFTER = Prepared(_FIRST.where(runs.c.milestone > bindparam("name")))
_FIRST_FROM = Prepared(_FIRST.where(runs.c.milestone >= bindparam("name")))


def after(connection: Connection, organization_id: str, name: str) -> Iterator[str]:
    """Yield each name that sorts after this one."""
    while row := _FIRST_AFTER.first(connection, {"organization": organization_id, "name": name}):
        yield (name := row[0])


def spellings(connection: Connection, organization_id: str, name: str) -> list[str]:
    """Return the names that differ from this one in letter case at most.

    It grows the beginnings that some name has, a letter at a time. The databases' own `lower` could not use the index,
    and knows only ASCII.
    """

    def first_from(start: str) -> str:
        row = _FIRST_FROM.first(connection, {"organization": organization_id, "name": start})
        return str(row[0]) if row else ""

    starts = [""]
    for letter in name:
        longer = (start + each for start in starts for each in dict.fromkeys((letter, letter.lower(), letter.upper())))
        starts = [each for each in longer if first_from(each).startswith(each)][:_MOST_SPELLINGS]
    return [each for each in starts if first_from(each) == each]
