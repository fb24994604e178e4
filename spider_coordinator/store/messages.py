"""Messages: those that are kept or being sent, and for a while those that have ended."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from spider_coordinator.model.messages import Address, MessageFilter, MessageStatus
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import files, message_files, message_totals, messages


@dataclass
class MessageRow:
    id: str
    organization_id: str
    environment: str
    name: str
    key: str
    to_all: bool
    size: int
    sent_at: float
    kept_until: float
    sent_by: str | None = None
    sent_from: str | None = None
    idempotency_key: str | None = None
    request_digest: str | None = None
    after_turn: int | None = None
    last_turn: int | None = None
    status: MessageStatus = MessageStatus.SENDING
    open_address: str | None = None
    due_at: float = 0
    receivers: int = 0
    used_by: str | None = None
    finished_at: float | None = None

    @property
    def address(self) -> Address:
        return Address(self.name, self.key)


class Contents(NamedTuple):
    value: str  # This is JSON.
    file_ids: list[str]


class Totals(NamedTuple):
    kept: int = 0
    kept_bytes: int = 0


_ROWS = select(*list(messages.c)[:-1])
_IS_MESSAGE, _IN_LINE = messages.c.id == bindparam("the_id"), messages.c.open_address == bindparam("address")
_CHANGING = ("status", "open_address", "due_at", "receivers", "used_by", "finished_at")
_INSERT = Prepared(insert(messages))
_UPDATE = Prepared(update(messages).where(_IS_MESSAGE), _CHANGING)
_END = Prepared(update(messages).where(_IS_MESSAGE), (*_CHANGING, "value"))
_VALUE = Prepared(select(messages.c.value).where(_IS_MESSAGE))
_OLDEST_KEPT = Prepared(
    _ROWS.where(_IN_LINE, messages.c.status == MessageStatus.KEPT.value, messages.c.kept_until > bindparam("now"))
    .order_by(messages.c.id)
    .limit(1)
    .with_for_update()
)
_LAST_PROMISED_TURN = Prepared(
    select(func.max(messages.c.last_turn)).where(_IN_LINE, messages.c.status == MessageStatus.SENDING.value)
)
_IS_ITS_FILE = message_files.c.message_id == bindparam("the_id")
_FILES = Prepared(select(message_files.c.file_id).where(_IS_ITS_FILE))
_RELEASE_FILES = Prepared(delete(message_files).where(_IS_ITS_FILE))
_HOLD_FILE = Prepared(
    insert(message_files).from_select(
        ["message_id", "file_id"],
        select(bindparam("the_id", type_=files.c.id.type), files.c.id)
        .where(files.c.id == bindparam("file"), files.c.organization_id == bindparam("organization"))
        .with_for_update(read=True, key_share=True),
    )
)
_TOTALS = Prepared(
    select(message_totals.c.kept, message_totals.c.kept_bytes).where(
        message_totals.c.organization_id == bindparam("organization")
    )
)


def _adding_to_totals(upsert: Any) -> Any:
    statement = upsert(message_totals)
    sums = {name: message_totals.c[name] + statement.excluded[name] for name in Totals._fields}
    return statement.on_conflict_do_update(index_elements=["organization_id"], set_=sums)


_ADD_TO_TOTALS = Prepared(_adding_to_totals)


def _as_row(values: Sequence[Any]) -> MessageRow:
    row = MessageRow(*values)
    row.to_all, row.status = bool(row.to_all), MessageStatus(row.status)
    return row


def _found(connection: Connection, statement: Select[Any]) -> list[MessageRow]:
    return list(map(_as_row, connection.execute(statement)))


def add(connection: Connection, row: MessageRow, contents: Contents) -> None:
    """The contents are stored only if it has not ended. Ids that name no file of the organization are passed over."""
    _INSERT.run(connection, [vars(row) | {"value": contents.value if row.open_address else None}])
    if row.open_address:
        owner = {"the_id": row.id, "organization": row.organization_id}
        _HOLD_FILE.run(connection, [owner | {"file": each} for each in set(contents.file_ids)])


def save(connection: Connection, row: MessageRow) -> None:
    """One that has ended loses its contents."""
    values = {name: getattr(row, name) for name in _CHANGING} | {"the_id": row.id}
    if row.open_address:
        _UPDATE.run(connection, [values])
    else:
        _END.run(connection, [values | {"value": None}])
        _RELEASE_FILES.run(connection, [{"the_id": row.id}])


def remove(connection: Connection, ids: Sequence[str]) -> None:
    if ids:
        connection.execute(delete(message_files).where(message_files.c.message_id.in_(ids)))
        connection.execute(delete(messages).where(messages.c.id.in_(ids)))


def get(connection: Connection, organization_id: str, message_id: str, lock: bool = False) -> MessageRow | None:
    statement = _ROWS.filter_by(id=message_id, organization_id=organization_id)
    return next(iter(_found(connection, statement.with_for_update() if lock else statement)), None)


def find_by_idempotency_key(connection: Connection, organization_id: str, key: str) -> MessageRow | None:
    return next(iter(_found(connection, _ROWS.filter_by(organization_id=organization_id, idempotency_key=key))), None)


def value_of(connection: Connection, message_id: str) -> str:
    row = _VALUE.first(connection, {"the_id": message_id})
    return (row and row[0]) or "null"


def contents_of(connection: Connection, message_id: str) -> Contents:
    file_ids = [row[0] for row in _FILES.rows(connection, {"the_id": message_id})]
    return Contents(value_of(connection, message_id), file_ids)


def lock_oldest_kept(connection: Connection, address: str, now: float) -> MessageRow | None:
    values = _OLDEST_KEPT.first(connection, {"address": address, "now": now})
    return _as_row(values) if values else None


def last_promised_turn(connection: Connection, address: str) -> int:
    """Up to this turn, the nodes that wait are about to get a message to all. It is 0 if none is being sent."""
    ((turn,),) = _LAST_PROMISED_TURN.rows(connection, {"address": address})
    return turn or 0


def lock_due(connection: Connection, organization_id: str, now: float, limit: int) -> list[MessageRow]:
    statement = _ROWS.filter_by(organization_id=organization_id).where(messages.c.due_at <= now)
    return _found(connection, statement.order_by(messages.c.due_at).limit(limit).with_for_update())


def newest(
    connection: Connection,
    organization_id: str,
    wanted: MessageFilter,
    statuses: Collection[MessageStatus],
    before: str,
    limit: int,
) -> list[MessageRow]:
    # One query for each status, which the indexes have in order.
    first = _ROWS.filter_by(organization_id=organization_id, **wanted.given()).order_by(messages.c.id.desc())
    if wanted.within is not None:
        first = first.where(messages.c.environment.in_(wanted.within))
    first = (first.where(messages.c.id < before) if before else first).limit(limit)
    rows = [row for status in set(statuses) for row in _found(connection, first.filter_by(status=status))]
    return sorted(rows, key=lambda row: row.id, reverse=True)[:limit]


def ids_in_environment(connection: Connection, organization_id: str, environment: str, limit: int) -> list[str]:
    """This may read all of the organization's messages, so it is not for the writer."""
    theirs = select(messages.c.id).filter_by(organization_id=organization_id, environment=environment)
    return list(connection.scalars(theirs.limit(limit)))


def discard(connection: Connection, ids: Sequence[str]) -> None:
    """Delete them, whatever their status."""
    rows = _found(connection, _ROWS.where(messages.c.id.in_(ids)).with_for_update())
    count_as_kept(connection, [row for row in rows if row.status is MessageStatus.KEPT], -1)
    remove(connection, ids)


def count_as_kept(connection: Connection, rows: Iterable[MessageRow], sign: int) -> None:
    """Add them to their organization's totals or, with -1, take them out."""
    changes = [{"organization_id": row.organization_id, "kept": sign, "kept_bytes": sign * row.size} for row in rows]
    _ADD_TO_TOTALS.run(connection, changes)


def totals(connection: Connection, organization_id: str) -> Totals:
    return Totals(*_TOTALS.first(connection, {"organization": organization_id}) or ())
