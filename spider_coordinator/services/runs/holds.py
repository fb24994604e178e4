"""Finds the nodes that hold a run up, and what the nodes around them mean for each."""

from spider_coordinator.engine import undo_log
from spider_coordinator.engine.changes import Region
from spider_coordinator.engine.run import Run
from spider_coordinator.model.filters import NodeFilter
from spider_coordinator.model.runs import NodeRow, UndoState
from spider_coordinator.model.statuses import Awaits, Status
from spider_coordinator.services.runs.node_views import times_out_at
from spider_coordinator.store import Connection, history

_STATUSES = (Status.WAITING_FOR_AGENT, Status.WAITING_FOR_FORM, Status.WAITING, Status.FAILED)
_MOST_NAMED = 5


def held_up(connection: Connection, run: Run, most: int) -> list[NodeRow]:
    """Return the first childless nodes that wait or have failed, and still count."""
    found: list[NodeRow] = []
    ignored: set[int | None] = set()
    after = 0
    while len(found) < most and (
        nodes := history.list_nodes(connection, run.row.id, after, 500, NodeFilter(_STATUSES))
    ):
        for node in nodes:
            if node.replaced or node.excused or node.parent_key in ignored:
                ignored.add(node.key)
            elif node.delegating:
                run.adopt(node)
            elif len(found) == most:
                break
            elif any(map(_has_given_up_its_children, run.outwards(run.parent(node)))):
                ignored.add(node.parent_key)
            else:
                found.append(node)
        after = nodes[-1].key
    return found


def _has_given_up_its_children(node: NodeRow) -> bool:
    return node.replaced or node.excused or bool(node.progress and node.progress.timed_out)


def race_that_sets_aside(run: Run, node: NodeRow) -> NodeRow | None:
    """Return the race that keeps the node's failure from counting, since another branch may still win."""
    around = run.outwards(run.parent(node)) if node.status is Status.FAILED else ()
    return next((each for each in around if each.tally.failed and not each.standing.failed), None)


def first_to_time_out(run: Run, node: NodeRow) -> NodeRow | None:
    """Return the node itself or a sub-process around it."""
    timed = (each for each in run.outwards(node) if times_out_at(each))
    return min(timed, key=lambda each: each.wake_at or 0, default=None)


def undoing_reason(run: Run, node: NodeRow) -> str:
    """Say what an undoing waits for, or what waits for one."""
    about = run.find(node.link.about_key) if node.link and node.link.about_key else None
    if node.awaits is Awaits.ACTIVITIES:
        region = undo_log.region_of(run, about) if about else Region()
        rows = run.records.undos(UndoState.ACTIVITY, region, _MOST_NAMED + 1)
        names = [_activity(run, row.node_key, row.detail) for row in rows[:_MOST_NAMED]]
        more = ", and others" if rows[_MOST_NAMED:] else ""
        return f"activities that still run must end before anything is undone: {', '.join(names)}{more}"
    if about and run.planned(node).step.kind == "await_undoing":
        return f"the run goes on from here when node {about.key}, '{run.title(about)}', has ended"
    return "an undoing that began earlier must end first"


def _activity(run: Run, key: int, attempt_id: str) -> str:
    node, attempt = run.find(key), run.records.attempt(attempt_id)
    assert node
    return f"'{run.title(node)}'" + (f" on agent {attempt.agent_name}" if attempt and attempt.agent_name else "")
