"""Says in which rounds of loops a node is."""

from spider_coordinator.language.plan import Plan
from spider_coordinator.store import Connection, runs


class Rounds:
    """It reads each node at most once, and none for a node that no loop is around."""

    def __init__(self, connection: Connection, run_id: str, plan: Plan) -> None:
        self._connection, self._run_id, self._planned = connection, run_id, plan.nodes
        self._known: dict[int, list[str]] = {}

    def around(self, node_id: str | None, parent_key: int | None) -> list[str]:
        """Return the rounds, outermost first, each as `Name (round 3)`. The node's own round is not among them."""
        outer = self._planned[node_id].parent if node_id else None
        if parent_key is None or outer is None or not any(each.loop for each in outer.outwards()):
            return []
        if parent_key not in self._known:
            if (parent := runs.get_node(self._connection, self._run_id, parent_key)) is None:
                return []
            own = [] if parent.round is None else [f"{self._planned[parent.node_id].name} (round {parent.round})"]
            self._known[parent_key] = self.around(parent.node_id, parent.parent_key) + own
        return self._known[parent_key]
