"""The history of each draft. Its newest state is the draft itself."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from spider_coordinator.language.source import Source
from spider_coordinator.store.rows import change_rows, select_by
from spider_coordinator.store.schema import draft_states

Cause = Literal["edit", "import", "publish", "restore"]


class StateRow(NamedTuple):
    revision: int
    saved_at: float | None
    saved_by: str | None
    cause: Cause
    restored_from: int | None = None
    is_kept: bool = False


_REVISION = draft_states.c.revision
_WITHOUT_SOURCE = select(*(draft_states.c[name] for name in StateRow._fields))
_IS_ITS_OWN = draft_states.c.process_id == bindparam("process")
_NEWEST = _WITHOUT_SOURCE.where(_IS_ITS_OWN).order_by(_REVISION.desc()).limit(bindparam("limit"))
_ORDINARY = select(_REVISION, draft_states.c.saved_at).filter_by(is_kept=False).order_by(_REVISION)
_KEPT = _NEWEST.with_only_columns(_REVISION).filter_by(is_kept=True).offset(bindparam("offset"))


def add(connection: Connection, process_id: str, state: StateRow, source: Source) -> None:
    record = state._asdict() | {"process_id": process_id, "format": source.format, "source": source.text}
    connection.execute(insert(draft_states), record)


def get(connection: Connection, process_id: str, revision: int | None) -> tuple[StateRow, Source] | None:
    """Without a revision it is the newest."""
    statement = _WITHOUT_SOURCE.filter_by(process_id=process_id).add_columns(
        draft_states.c.format, draft_states.c.source
    )
    wanted = (
        statement.where(draft_states.c.revision == revision)
        if revision
        else statement.order_by(_REVISION.desc()).limit(1)
    )
    values = connection.execute(wanted).first()
    return (StateRow(*values[:-2]), Source(*values[-2:])) if values else None


def newest(connection: Connection, process_id: str, before: int, limit: int) -> list[StateRow]:
    """`before` is a revision, or 0 to begin with the present one."""
    statement = _NEWEST.where(draft_states.c.revision < before) if before else _NEWEST
    return [StateRow(*each) for each in connection.execute(statement, {"process": process_id, "limit": limit})]


def times_of_ordinary(connection: Connection, process_id: str) -> dict[int, float]:
    """Return when each state that may be thinned out was saved, by revision and oldest first."""
    return {revision: at or 0.0 for revision, at in select_by(connection, _ORDINARY, process_id=process_id)}


def keep(connection: Connection, process_id: str, revision: int) -> None:
    change_rows(connection, draft_states, {"process_id": process_id, "revision": revision}, is_kept=True)


def kept_beyond(connection: Connection, process_id: str, newest: int, limit: int) -> list[int]:
    return list(connection.scalars(_KEPT, {"process": process_id, "offset": newest, "limit": limit}))


def remove(connection: Connection, process_id: str, revisions: Collection[int]) -> None:
    if revisions:
        connection.execute(delete(draft_states).filter_by(process_id=process_id).where(_REVISION.in_(revisions)))
