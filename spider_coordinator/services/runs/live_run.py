"""One run within one transaction: only the rows that are touched are loaded, and they are written together."""

from collections.abc import Iterator
from typing import Any

from spider_coordinator.language.plan import Node, ParallelStep
from spider_coordinator.model.runs import NodeRow, RunRow
from spider_coordinator.model.statuses import AT_REST, Awaits, Status, Tally
from spider_coordinator.store import runs, variables
from spider_coordinator.store.plans import PlannedVersion
from spider_coordinator.store.prepared import Record
from spider_coordinator.store.transaction import Transaction
from spider_sdk.contracts.values import storable
from spider_sdk.contracts.work import Level

_NOTHING = Tally()
_WEIGHTS = {
    Status.RUNNING: Tally(running=1),
    Status.WAITING_FOR_AGENT: Tally(for_agent=1),
    Status.WAITING: Tally(for_time=1),
    Status.WAITING_FOR_FORM: Tally(for_form=1),
    Status.FAILED: Tally(failed=1),
}


def weight(node: NodeRow) -> Tally:
    """What the node adds to the tally of each node around it, and of the run."""
    if node.replaced or node.excused:
        return _NOTHING
    if node.delegating:
        return node.tally
    return Tally(for_turn=1) if node.awaits is Awaits.TURN else _WEIGHTS.get(node.status, _NOTHING)


class LiveRun:
    def __init__(self, transaction: Transaction, row: RunRow, version: PlannedVersion, is_new: bool = False) -> None:
        self.row = row
        self.version = version
        self.plan = version.plan
        self.connection = transaction.connection
        self.now = transaction.now
        self.status_before, self.tally_before = row.status, row.tally  # this transaction
        self.values: dict[tuple[int, str], Any] = {}
        self.failures: list[NodeRow] = []  # those that may call for an issue
        self._stored = None if is_new else (runs.summary(row), self._counters())
        self._nodes: dict[int, NodeRow] = {}
        self._new: dict[int, NodeRow] = {}
        self._changed: dict[int, NodeRow] = {}
        self._lines: list[Record] = []
        self._writes: list[Record] = []
        self._milestones: list[Record] = []

    def find(self, key: int) -> NodeRow | None:
        if key not in self._nodes and (loaded := runs.get_node(self.connection, self.row.id, key)):
            self._nodes[key] = loaded
        return self._nodes.get(key)

    def adopt(self, loaded: NodeRow) -> NodeRow:
        """The one object that stands for this row."""
        return self._nodes.setdefault(loaded.key, loaded)

    def parent(self, node: NodeRow) -> NodeRow | None:
        return None if node.parent_key is None else self.find(node.parent_key)

    def outwards(self, node: NodeRow | None) -> Iterator[NodeRow]:
        """The node, and those around it."""
        while node:
            yield node
            node = self.parent(node)

    def planned(self, node: NodeRow) -> Node:
        return self.plan.nodes[node.node_id]

    def block(self, node: NodeRow) -> NodeRow | None:
        """The outermost same_agent sub-process around the node."""
        planned = self.planned(node).block
        return next(each for each in self.outwards(node) if each.node_id == planned.id) if planned else None

    def title(self, node: NodeRow) -> str:
        return self.planned(node).name + ("" if node.round is None else f" (round {node.round})")

    def open_nodes(self, span: runs.Span) -> list[NodeRow]:
        self.save()
        return [self.adopt(node) for node in runs.open_nodes(self.connection, span)]

    def below(self, node: NodeRow | None) -> runs.Span:
        return runs.Span(self.row.id, node.key if node else None)

    def make(self, planned: Node, parent: NodeRow | None, branch: int, round_number: int | None) -> NodeRow:
        """A row that weighs nothing until it is scheduled."""
        self.row.node_count += 1
        node = NodeRow(
            run_id=self.row.id,
            key=self.row.node_count,
            node_id=planned.id,
            parent_key=parent.key if parent else None,
            branch=branch,
            round=round_number,
            is_loop=planned.loop is not None and round_number is None,
            first_write=self.row.write_count + 1,
            started_at=self.now,
            status=Status.SUCCEEDED,
        )
        self._nodes[node.key] = self._new[node.key] = node
        return node

    def change(self, node: NodeRow, **fields: Any) -> None:
        """The only way to change a node: it keeps the tallies and statuses of those around it right."""
        before = weight(node)
        for name, value in fields.items():
            setattr(node, name, value)
        while True:
            if node.key not in self._new:
                self._changed[node.key] = node
            if node.delegating and any(node.tally):
                node.status = node.tally.status
            after = weight(node)
            if after == before:
                return
            parent = self.parent(node)
            if parent is None:
                break
            parent_before = weight(parent)
            parent.tally = parent.tally.replacing(before, after)
            if parent.is_loop and parent.progress:
                parent.progress.active += after.live - before.live
            node, before = parent, parent_before
        self.row.tally = self.row.tally.replacing(before, after)
        if after.live:
            self.row.finished_at = None
        if after.failed:
            planned = self.planned(node)
            branches = isinstance(planned.step, ParallelStep) and not node.is_loop
            self.row.message = "One or more branches failed" if branches else f"Node '{planned.name}' failed"

    def log(
        self,
        node: NodeRow | None,
        level: Level,
        text: str,
        *,
        attempt: int | None = None,
        time: float | None = None,
        file_id: str | None = None,
    ) -> None:
        self.row.line_count += 1
        self._lines.append(
            {
                "run_id": self.row.id,
                "number": self.row.line_count,
                "node_key": node and node.key,
                "attempt": attempt or (node and node.attempt),
                "time": time or self.now,
                "level": level,
                "file_id": file_id,
                "text": storable(text),
            }
        )

    def set_milestone(self, name: str) -> None:
        """To be called right after the line that announces it was logged."""
        self.row.milestone = name
        self._milestones.append({"run_id": self.row.id, "number": self.row.line_count, "name": name, "time": self.now})

    def journal(self, scope: int, name: str, value: str, writer: NodeRow | None) -> None:
        self.row.write_count += 1
        self.values.pop((scope, name), None)
        self._writes.append(
            {
                "run_id": self.row.id,
                "number": self.row.write_count,
                "scope": scope,
                "name": name,
                "node_key": writer and writer.key,
                "undone": False,
                "value": value,
            }
        )

    def stored_value(self, scope: int, name: str) -> str | None:
        for write in reversed(self._writes):
            if write["name"] == name and write["scope"] == scope:
                return str(write["value"])
        return variables.read(self.connection, self.row.id, scope, name)

    def conclude(self) -> None:
        """Derive the run's status, when nothing more happens in this transaction."""
        row = self.row
        if row.status not in (Status.SCHEDULED, Status.ABORTED):
            row.status = row.tally.status
            row.message = row.message if row.tally.failed else None
        row.finished_at = (row.finished_at or self.now) if row.status in AT_REST else None

    def save(self) -> None:
        state = (runs.summary(self.row), self._counters())
        if self._stored is None:
            runs.insert_run(self.connection, self.row)
        elif state != self._stored:
            runs.update_run(self.connection, self.row, with_summary=state[0] != self._stored[0])
        self._stored = state
        runs.save_nodes(self.connection, self._new.values(), self._changed.values())
        runs.insert_lines(self.connection, self._lines)
        variables.save(self.connection, self._writes)
        runs.insert_milestones(self.connection, self._milestones)
        self._new, self._changed, self._lines, self._writes, self._milestones = {}, {}, [], [], []

    def _counters(self) -> tuple[object, ...]:
        return self.row.tally, self.row.node_count, self.row.line_count, self.row.write_count
