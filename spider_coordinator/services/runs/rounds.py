"""Says in which rounds of loops a node is, and which item each of them has."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from spider_coordinator.language.plan import Plan
from spider_coordinator.model.loop_items import item_label
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Status
from spider_coordinator.store import Connection, runs, variables
from spider_sdk.contracts.model import Contract


class RoundView(Contract):
    key: str
    name: str = Field(description="The looped node's display name")
    round: int
    item: str = Field(description="The beginning of its item's JSON, or the name of a file")
    status: Status
    dropped: bool


class Rounds:
    """It reads each node at most once, and none for a node that no loop is around. `known` need not be read."""

    def __init__(self, connection: Connection, run_id: str, plan: Plan, known: Iterable[NodeRow] = ()) -> None:
        self._connection, self._run_id, self._planned = connection, run_id, plan.nodes
        self._nodes: dict[int, NodeRow | None] = {node.key: node for node in known}
        self._item_starts: dict[int, dict[int, str]] = {}

    def around(self, node_id: str | None, parent_key: int | None) -> list[str]:
        """Return the rounds, outermost first, each as `Name (round 3)`. The node's own round is not among them."""
        return [
            f"{self._planned[each.node_id].name} (round {each.round})" for each in self._around(node_id, parent_key)
        ]

    def of(self, node: NodeRow) -> list[RoundView]:
        """Return the rounds that the node is inside, outermost first, and last the node itself if it is one."""
        own = [] if node.round is None else [node]
        return list(map(self._view, [*self._around(node.node_id, node.parent_key), *own]))

    def find(self, key: int | None) -> NodeRow | None:
        return next(self.outwards(key), None)

    def outwards(self, key: int | None) -> Iterator[NodeRow]:
        """Yield the node with this key, and those around it."""
        while key is not None:
            if key not in self._nodes:
                self._nodes[key] = runs.get_node(self._connection, self._run_id, key)
            if (node := self._nodes[key]) is None:
                return
            yield node
            key = node.parent_key

    def _around(self, node_id: str | None, parent_key: int | None) -> list[NodeRow]:
        outer = self._planned[node_id].parent if node_id else None
        if outer is None or not any(each.loop for each in outer.outwards()):
            return []
        return [each for each in self.outwards(parent_key) if each.round is not None][::-1]

    def _view(self, node: NodeRow) -> RoundView:
        assert node.parent_key is not None and node.round is not None, "a round is inside its loop"
        starts = self._item_starts.setdefault(node.parent_key, {})
        if node.round not in starts:
            starts |= variables.item_starts(self._connection, self._run_id, node.parent_key, node.round)
        return RoundView(
            key=str(node.key),
            name=self._planned[node.node_id].name,
            round=node.round,
            item=item_label(starts[node.round]),
            status=node.shown_status,
            dropped=node.excused,
        )
