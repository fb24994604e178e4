"""The values of counters, the items of collections, and the files that items and entries hold."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, delete, func, insert, literal, select

from spider_coordinator.store.resources import Part
from spider_coordinator.store.rows import put_row
from spider_coordinator.store.schema import counters, files, held_files, items, resources


def read_counter(connection: Connection, part: Part) -> int:
    return int(connection.scalar(select(counters.c.value).filter_by(**part._asdict())) or 0)


def set_counter(connection: Connection, part: Part, value: int) -> None:
    put_row(connection, counters, part._asdict(), value=value)


def get(connection: Connection, part: Part, key: str) -> str | None:
    value: str | None = connection.scalar(select(items.c.value).filter_by(**part._asdict(), key=key))
    return value


def put(connection: Connection, part: Part, key: str, value: str) -> None:
    put_row(connection, items, part._asdict() | {"key": key}, value=value)


def remove(connection: Connection, part: Part, key: str) -> bool:
    release_files(connection, part, key)
    return bool(connection.execute(delete(items).filter_by(**part._asdict(), key=key)).rowcount)


def keys(connection: Connection, part: Part, prefix: str, after: str, limit: int) -> Iterator[str]:
    start = items.c.key > after if after >= prefix else items.c.key >= prefix
    statement = select(items.c.key).filter_by(**part._asdict()).where(start).order_by(items.c.key).limit(limit)
    return (key for key in connection.scalars(statement).all() if key.startswith(prefix))


def count(connection: Connection, part: Part) -> int:
    return connection.scalar(select(func.count()).select_from(items).filter_by(**part._asdict())) or 0


def hold_files(connection: Connection, part: Part, key: str, file_ids: Sequence[str]) -> None:
    """Ids that name no file of the organization are passed over."""
    for start in range(0, len(file_ids), 1000):
        owner = select(resources.c.organization_id).filter_by(id=part.resource_id).scalar_subquery()
        rows = select(*map(literal, (*part, key)), files.c.id).where(
            files.c.organization_id == owner, files.c.id.in_(file_ids[start : start + 1000])
        )
        # The row locks keep another coordinator from purging the files meanwhile.
        connection.execute(
            insert(held_files).from_select(list(held_files.c), rows.with_for_update(read=True, key_share=True))
        )


def files_of(connection: Connection, part: Part, key: str) -> list[str]:
    return sorted(connection.scalars(select(held_files.c.file_id).filter_by(**part._asdict(), key=key)))


def release_files(connection: Connection, part: Part, key: str) -> None:
    connection.execute(delete(held_files).filter_by(**part._asdict(), key=key))
