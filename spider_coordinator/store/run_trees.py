"""Searches in the tree of one run's nodes."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from sqlalchemy import (
    CTE,
    BindParameter,
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    bindparam,
    func,
    select,
    true,
)

from spider_coordinator.model.node_ids import SEPARATOR
from spider_coordinator.model.runs import NodeRow, Span
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.store.engines import is_postgres
from spider_coordinator.store.prepared import Prepared
from spider_coordinator.store.runs import as_node
from spider_coordinator.store.schema import nodes


def counts(table: FromClause) -> ColumnElement[bool]:
    """Whether a node is failed or unfinished, and has a weight in its run."""
    return and_(*(table.c.status != each.value for each in FINAL), ~table.c.replaced, ~table.c.excused)


_RUN: BindParameter[str] = bindparam("run")
_LINK = nodes.alias()


def children_of(run_id: object, parent_key: object, after: object = 0) -> Select[Any]:
    """Select them in order of their keys. Without a parent they are those at the top of the run."""
    # The link needs only the index of parents, so SQLite takes that however many columns a node has.
    link = nodes if parent_key is None else _LINK
    found = select(nodes).where(link.c.run_id == run_id, link.c.parent_key == parent_key, link.c.key > after)
    if parent_key is not None:
        found = found.join_from(link, nodes, (nodes.c.run_id == run_id) & (nodes.c.key == link.c.key))
    return found.order_by(link.c.key)


# By whether they are at the top of the run, and whether only those that count are wanted.
_SELECT_CHILDREN = {
    (is_top, only_open): Prepared(
        children_of(_RUN, None if is_top else bindparam("parent"), bindparam("after"))
        .where(counts(nodes) if only_open else true())
        .limit(bindparam("limit"))
    )
    for is_top in (True, False)
    for only_open in (True, False)
}


def keys_in(run_id: str, span: Span) -> CTE:
    top = select(nodes.c.key).where(
        nodes.c.run_id == run_id, nodes.c.parent_key == span.parent_key, nodes.c.key >= span.from_key
    )
    if span.branch is not None:
        top = top.where(nodes.c.branch == span.branch)
    tree = top.cte(recursive=True, nesting=True)
    child = nodes.alias()
    return tree.union_all(select(child.c.key).where(child.c.run_id == run_id, child.c.parent_key == tree.c.key))


def children(
    connection: Connection, run_id: str, parent_key: int | None, after: int, limit: int, only_open: bool
) -> list[NodeRow]:
    values = {"run": run_id, "parent": parent_key, "after": after, "limit": limit}
    return list(map(as_node, _SELECT_CHILDREN[parent_key is None, only_open].rows(connection, values)))


def unfinished(connection: Connection, run_id: str, parent_key: int | None) -> list[NodeRow]:
    return _below(connection, run_id, parent_key, nodes.c.status.not_in(FINAL) & nodes.c.finished_at.is_(None))


def aborted(connection: Connection, run_id: str, parent_key: int) -> list[NodeRow]:
    return _below(connection, run_id, parent_key, nodes.c.status == Status.ABORTED)


def left_behind(connection: Connection, run_id: str, parent_key: int) -> list[NodeRow]:
    is_former = nodes.c.node_id.contains(SEPARATOR)
    return _below(connection, run_id, parent_key, is_former & (nodes.c.status != Status.SUCCEEDED))


def _counting_children(names: Sequence[str], parent_key: object) -> Select[Any]:
    # SQLite takes the index of parents only if it needs no other column. Otherwise it reads the whole run.
    link, child = nodes.alias(), nodes.alias()
    columns = (child.c[name] for name in ("key", "node_id", "status", "delegating", *names))
    linked = select(*columns).join_from(link, child, (child.c.run_id == _RUN) & (child.c.key == link.c.key))
    return linked.where(link.c.run_id == _RUN, link.c.parent_key == parent_key, counts(child))


def open_nodes(connection: Connection, run_id: str) -> list[NodeRow]:
    return list(map(as_node, connection.execute(_open_nodes(), {"run": run_id})))


@cache  # Building such a statement takes many times as long as running it on a small run.
def _open_nodes() -> Select[Any]:
    counting_children = partial(_counting_children, ("is_loop", "awaits", "attempt_id"))
    tree = counting_children(None).cte(recursive=True, nesting=True)
    tree = tree.union_all(counting_children(tree.c.key).where(tree.c.delegating))
    state = (tree.c.is_loop, tree.c.status, tree.c.delegating, tree.c.awaits, tree.c.attempt_id.is_(None))
    keys = select(func.min(tree.c.key)).group_by(tree.c.node_id, *state)
    return select(nodes).where(nodes.c.run_id == _RUN, nodes.c.key.in_(keys)).order_by(nodes.c.key)


def failures(
    connection: Connection, run_id: str, parent_key: int | None, latest: bool, with_set_aside: bool
) -> list[NodeRow]:
    statement = _failures(parent_key is None, latest, with_set_aside, is_postgres(connection))
    return list(map(as_node, connection.execute(statement, {"run": run_id, "parent": parent_key})))


@cache
def _failures(is_top: bool, latest: bool, with_set_aside: bool, for_postgres: bool) -> Select[Any]:
    counting_children = partial(_counting_children, ("failure", "finished_at"))
    tree = counting_children(None if is_top else bindparam("parent")).cte(recursive=True, nesting=True)
    # A race that another branch may still win has neither status.
    has_failed = true() if with_set_aside else tree.c.status.in_([Status.FAILED, Status.RUNNING_WITH_ERRORS])
    tree = tree.union_all(counting_children(tree.c.key).where(tree.c.delegating, has_failed))
    # The code and the cause end the JSON. Within a message every quote is escaped, so this finds the real key.
    find = func.strpos if for_postgres else func.instr
    cause = func.substr(tree.c.failure, find(tree.c.failure, ',"code":'))
    leaves = select(tree.c.key, tree.c.node_id, tree.c.finished_at, cause.label("cause"))
    failed = leaves.where(tree.c.status == Status.FAILED, ~tree.c.delegating).subquery()
    alike = (failed.c.node_id, failed.c.cause)
    keys = select(func.min(failed.c.key)).group_by(*alike)
    if latest:
        rank = func.row_number().over(partition_by=alike, order_by=(failed.c.finished_at.desc(), failed.c.key.desc()))
        ranked = select(failed.c.key, rank.label("place")).subquery()
        keys = select(ranked.c.key).where(ranked.c.place == 1)
    return select(nodes).where(nodes.c.run_id == _RUN, nodes.c.key.in_(keys)).order_by(nodes.c.key)


def _below(connection: Connection, run_id: str, parent_key: int | None, wanted: ColumnElement[bool]) -> list[NodeRow]:
    statement = select(nodes).where(nodes.c.run_id == run_id, wanted, ~nodes.c.replaced)
    if parent_key is not None:
        statement = statement.where(nodes.c.key.in_(select(keys_in(run_id, Span(parent_key)).c.key)))
    return list(map(as_node, connection.execute(statement.order_by(nodes.c.key))))
