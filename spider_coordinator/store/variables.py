"""Variables, their journal, and the items of loops. Values come and go as JSON text."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection, and_, bindparam, delete, func, insert, or_, select, update

from spider_coordinator.model.statuses import Status
from spider_coordinator.store.prepared import Prepared, Record
from spider_coordinator.store.runs import Span, span_keys
from spider_coordinator.store.schema import loop_items, nodes, variables, writes

_CHUNK_CHARACTERS = 16_000
_CURRENT = variables.join(writes, and_(writes.c.run_id == variables.c.run_id, writes.c.number == variables.c.write))
_IN_SCOPE = (
    select(variables.c.name, writes.c.value)
    .select_from(_CURRENT)
    .where(variables.c.run_id == bindparam("run_id"), variables.c.scope == bindparam("scope"))
)
_SELECT_ALL = Prepared(_IN_SCOPE.order_by(variables.c.name))
_SELECT_ONE = Prepared(_IN_SCOPE.where(variables.c.name == bindparam("name")))
_INSERT_WRITE = Prepared(insert(writes))
_POINT = Prepared(
    lambda upsert: upsert(variables).on_conflict_do_update(
        index_elements=list(variables.primary_key), set_={"write": upsert(variables).excluded.write}
    )
)
_SELECT_CHUNK = Prepared(
    select(loop_items.c.first, loop_items.c.lines)
    .where(loop_items.c.run_id == bindparam("run_id"), loop_items.c.loop_key == bindparam("key"))
    .where(loop_items.c.first <= bindparam("index"))
    .order_by(loop_items.c.first.desc())
    .limit(1)
)


def read(connection: Connection, run_id: str, scope: int, name: str) -> str | None:
    row = _SELECT_ONE.first(connection, {"run_id": run_id, "scope": scope, "name": name})
    return row[1] if row else None


def read_all(connection: Connection, run_id: str) -> dict[str, str]:
    """The run's own variables."""
    return {row[0]: row[1] for row in _SELECT_ALL.rows(connection, {"run_id": run_id, "scope": 0})}


def save(connection: Connection, new_writes: Sequence[Record]) -> None:
    _INSERT_WRITE.run(connection, new_writes)
    _POINT.run(connection, [each | {"write": each["number"]} for each in new_writes])


def undo(connection: Connection, spans: Sequence[Span], node_keys: Sequence[int], first_write: int) -> None:
    """From a point in the journal on, undo the manual edits and the writes of these spans and nodes."""
    run_id = spans[0].run_id
    by_them = [writes.c.node_key.in_(select(span_keys(span).c.key)) for span in spans]
    connection.execute(
        update(writes)
        .where(writes.c.run_id == run_id, writes.c.number >= first_write)
        .where(or_(writes.c.node_key.is_(None), writes.c.node_key.in_(node_keys), *by_them))
        .values(undone=True)
    )
    connection.execute(delete(variables).where(variables.c.run_id == run_id))
    standing = (
        select(writes.c.run_id, writes.c.scope, writes.c.name, func.max(writes.c.number))
        .where(writes.c.run_id == run_id, ~writes.c.undone)
        .group_by(writes.c.run_id, writes.c.scope, writes.c.name)
    )
    connection.execute(insert(variables).from_select(list(variables.c.keys()), standing))


def of_rounds(connection: Connection, run_id: str, loop_key: int, name: str) -> Iterator[str]:
    """The variable in each round that succeeded, in item order."""
    in_round = and_(variables.c.run_id == nodes.c.run_id, variables.c.scope == nodes.c.key, variables.c.name == name)
    value = select(writes.c.value).select_from(_CURRENT).where(in_round).scalar_subquery()
    statement = select(func.coalesce(value, "null")).where(
        nodes.c.run_id == run_id, nodes.c.parent_key == loop_key, nodes.c.status == Status.SUCCEEDED
    )
    with connection.execute(statement.order_by(nodes.c.key)) as result:
        yield from result.scalars()


def save_items(connection: Connection, run_id: str, loop_key: int, items: Iterable[str]) -> None:
    chunks: list[tuple[int, list[str]]] = []
    size = _CHUNK_CHARACTERS
    for index, item in enumerate(items):
        if size + len(item) > _CHUNK_CHARACTERS:
            chunks.append((index, []))
            size = 0
        chunks[-1][1].append(item)
        size += len(item) + 1
    if chunks:
        place = {"run_id": run_id, "loop_key": loop_key}
        connection.execute(
            insert(loop_items), [place | {"first": at, "lines": "\n".join(lines)} for at, lines in chunks]
        )


def item(connection: Connection, run_id: str, loop_key: int, index: int) -> str:
    ((first, lines),) = _SELECT_CHUNK.rows(connection, {"run_id": run_id, "key": loop_key, "index": index})
    return str(lines.split("\n", index - first + 1)[index - first])
