"""What lies ahead of a run, before a move and after it."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from spider_coordinator.engine.counterparts import Counterparts, is_in_file
from spider_coordinator.language.plan import END, Node, Plan
from spider_coordinator.language.structure import targets_of
from spider_coordinator.model.node_ids import id_beside, plain_id
from spider_coordinator.model.runs import NodeRow


def _ahead_of(plan: Plan, node_id: str) -> set[str]:
    """Return the ids of all that may follow in the node's own list. On a cycle, the node is among them."""
    found, frontier = set[str](), [plan.nodes[node_id]]
    while frontier:
        for target in targets_of(frontier.pop()):
            if target.text != END and target.text not in found:
                frontier.append(following := plan.nodes[id_beside(node_id, target.text)])
                found.update(each.id for each in following.inwards())
    return found


def _inside(node: Node) -> set[str]:
    return {each.id for each in node.inwards() if each is not node}


def _may_be_entered(row: NodeRow, node: Node) -> bool:
    """Whether its lists may yet run from their beginning."""
    return bool(row.progress is None or row.progress.timed_out or node.loop or node.retry or node.same_agent)


class WaysAhead:
    """`open_rows` are those that are unfinished or failed. Each of them must have a counterpart."""

    def __init__(self, counterparts: Counterparts, open_rows: Sequence[NodeRow]) -> None:
        self._counterparts, self._old, self._new = counterparts, counterparts.old, counterparts.new
        self._open = {row.node_id: node for row in open_rows if (node := counterparts.of(row.node_id))}
        self._entered = {row.node_id for row in open_rows if _may_be_entered(row, self._open[row.node_id])}
        self._was_ahead = cache(lambda node_id: _ahead_of(self._old, node_id))
        self._is_ahead = cache(lambda node_id: _ahead_of(self._new, node_id))

    def repeated(self, succeeded: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield the id of each succeeded node that would lie ahead again, with that of an open node that leads to it.

        Each open node is asked by itself: the next round of a loop has all of the loop ahead, but this one has not.
        """
        done = {node.id: node_id for node_id in succeeded if (node := self._counterparts.namesake(node_id))}
        for open_id, node in self._open.items():
            old, ahead = self._old.nodes[open_id], self._is_ahead(node.id)
            inside = _inside(node) if open_id in self._entered else set()
            was_inside = _inside(old) if inside else set()
            for new_id in sorted(done.keys() & (ahead | inside) - {node.id}):
                name = plain_id(done[new_id])
                is_on_a_cycle = any(name in self._was_ahead(id_beside(open_id, each.id)) for each in old.outwards())
                if not is_on_a_cycle and (new_id in ahead or name not in was_inside):
                    yield done[new_id], open_id

    def merged(self) -> Iterator[tuple[str, str]]:
        """Yield the ids of open nodes in two branches that would become one. The rest of it would run twice."""
        first_in: dict[tuple[Node, int], str] = {}
        for open_id, node in self._open.items():
            if node.parent:
                other = first_in.setdefault((node.parent, node.branch), open_id)
                if self._old.nodes[other].branch != self._old.nodes[open_id].branch:
                    yield other, open_id

    def passed(self, visited: Collection[str]) -> list[Node]:
        """Return the nodes that the run can no longer reach, of those that are new or that lay ahead of it."""
        were_ahead = set[str]().union(*map(self._was_ahead, self._open))
        known = (node_id for node_id in self._old.nodes if node_id not in were_ahead)
        expected = {node.id for each in (*known, *visited) if (node := self._counterparts.namesake(each))}
        for open_id, node in self._open.items():
            expected |= self._is_ahead(node.id) | (_inside(node) if open_id in self._entered else set())
        listed = (node for top in self._new.top for node in top.inwards())
        return [node for node in listed if is_in_file(node.id) and node.id not in expected]
