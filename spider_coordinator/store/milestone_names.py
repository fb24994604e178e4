"""The milestones that an organization's runs are at. Each look-up is one step in an index."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, bindparam, select

from spider_coordinator.model.filters import RunFilter
from spider_coordinator.store import run_lists
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import runs

_MOST_SPELLINGS = 20
_NAMES = select(runs.c.milestone).where(runs.c.organization_id == bindparam("organization"))
_FIRST = _NAMES.order_by(runs.c.milestone).limit(1)
_FIRST_AFTER = Prepared(_FIRST.where(runs.c.milestone > bindparam("name")))
_FIRST_FROM = Prepared(_FIRST.where(runs.c.milestone >= bindparam("name")))


def after(
    connection: Connection, organization_id: str, name: str, within: Collection[str] | None = None
) -> Iterator[str]:
    """Yield each name that sorts after this one. With `within`, only those that a run of these environments is at."""
    while row := _FIRST_AFTER.first(connection, {"organization": organization_id, "name": name}):
        name = row[0]
        at_it = (RunFilter(milestone=name, trigger_runs=each, within=within) for each in (False, True))
        if within is None or any(run_lists.newest_ids(connection, organization_id, each, None, 1) for each in at_it):
            yield name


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
