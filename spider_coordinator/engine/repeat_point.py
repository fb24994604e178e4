"""Where Retry from here really begins, and whether it can begin there after a move."""

from spider_coordinator.engine import undo_log
from spider_coordinator.engine.run import Run
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.node_ids import former_version
from spider_coordinator.model.runs import NodeRow, Span


def first_to_repeat(run: Run, node: NodeRow) -> NodeRow:
    """It lies further back or further out where the node cannot be repeated by itself."""
    around = list(run.outwards(node))
    if handled := [each for each in around if each.excused]:
        # What an `on_error` around it has undone must be done again too.
        undone = filter(None, map(run.find, run.records.undone(undo_log.region_of(run, handled[-1]))))
        needed = [each for each in undone if all(one in around or not one.excused for one in run.outwards(each))]
        node = _before_all(run, [node, *needed])
    node = run.block(node) or node
    node = next((each for each in run.outwards(node) if each.is_loop), node)
    timed_out = [each for each in run.outwards(node) if each.progress and each.progress.timed_out]
    return first_to_repeat(run, timed_out[-1]) if timed_out and timed_out[-1] is not node else node


def _before_all(run: Run, nodes: list[NodeRow]) -> NodeRow:
    """Return the latest node from which all of these follow."""
    level: tuple[NodeRow, ...] = ()
    for level in zip(*(reversed(list(run.outwards(node))) for node in nodes), strict=False):
        if len(set(level)) > 1:
            is_one_list = level[0].round is None and len({each.branch for each in level}) == 1
            return min(level, key=lambda each: each.key) if is_one_list else run.parent(level[0]) or level[0]
    return level[0]


def require_in_present_version(run: Run, first: NodeRow) -> None:
    """Taking back an `on_error` also opens again what had failed or was withdrawn beside the node."""
    handled = [each for each in run.outwards(run.parent(first)) if each.excused]
    beside = run.adopt_all(run.records.left_behind(handled[-1].key)) if handled else []
    following = [Span(each.parent_key, each.branch, each.key) for each in run.outwards(first) if each.round is None]
    around = set(run.outwards(first))
    for node in [first, *beside]:
        is_replaced = any(span.has_on_top(each) for each in set(run.outwards(node)) - around for span in following)
        if former_version(node.node_id) and not is_replaced:
            raise Conflict(
                f"'{run.title(node)}' would have to run again, and the version that the run was moved to has no such "
                "node. Retry from an earlier one, or move the run back."
            )
