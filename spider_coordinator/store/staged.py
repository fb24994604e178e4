"""The parts of a large result that a node has not worked through yet."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from spider_coordinator.engine.changes import Stage, Staged
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.schema import staged

_OF_NODE = (staged.c.run_id == bindparam("run_id"), staged.c.node_key == bindparam("node_key"))
_IS_PART = (staged.c.stage == bindparam("stage"), staged.c.first == bindparam("first"))
_PARTS = select(staged.c.stage, staged.c.first, staged.c.text).where(*_OF_NODE).order_by(staged.c.stage, staged.c.first)
_SELECT_NEXT, _SELECT_STAGE = Prepared(_PARTS.limit(1)), Prepared(_PARTS.where(_IS_PART[0]))
_DELETE_ALL, _DELETE_PART = (
    Prepared(delete(staged).where(*_OF_NODE)),
    Prepared(delete(staged).where(*_OF_NODE, *_IS_PART)),
)
_INSERT = Prepared(insert(staged))


def next_part(connection: Connection, run_id: str, node_key: int) -> Staged | None:
    row = _SELECT_NEXT.first(connection, {"run_id": run_id, "node_key": node_key})
    return Staged(Stage(row[0]), row[1], row[2]) if row else None


def texts(connection: Connection, run_id: str, node_key: int, stage: Stage) -> list[str]:
    rows = _SELECT_STAGE.rows(connection, {"run_id": run_id, "node_key": node_key, "stage": stage.value})
    return [text for _, _, text in rows]


def save(
    connection: Connection, run_id: str, done: Sequence[tuple[int, Staged | None]], new: Sequence[tuple[int, Staged]]
) -> None:
    def record(node_key: int, part: Staged) -> dict[str, object]:
        return {"run_id": run_id, "node_key": node_key, "stage": part.stage.value, "first": part.first}

    _DELETE_PART.run(connection, [record(key, part) for key, part in done if part])
    _INSERT.run(connection, [record(key, part) | {"text": part.text} for key, part in new])
    _DELETE_ALL.run(connection, [{"run_id": run_id, "node_key": key} for key, part in done if part is None])
