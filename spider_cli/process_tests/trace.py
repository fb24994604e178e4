"""Notes each time that a node of a case's runs begins, and what it is given."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import Any

from spider_cli.process_tests.subject import Subject
from spider_coordinator.engine.run import Run
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits


@dataclass
class Visit:
    """One attempt of a node or round. `row` is as the transaction that began it left it."""

    name: str
    row: NodeRow
    attempt: int
    inputs: dict[str, Any] | None = None
    turn: int | None = None


class Trace:
    def __init__(self, subject: Subject) -> None:
        self.visits: list[Visit] = []
        self._subject = subject
        self._latest: dict[tuple[str, int], Visit] = {}
        self._uncounted: defaultdict[str, deque[Visit]] = defaultdict(deque)
        self._turns = Counter[str]()

    def note(self, run: Run, node: NodeRow) -> None:
        name, earlier = self._subject.name_of(run.plan.name, node.node_id), self.latest(node)
        if name not in self._subject.nodes or (earlier and earlier.attempt == node.attempt):
            return
        self._latest[node.run_id, node.key] = visit = Visit(name, node, node.attempt)
        self.visits.append(visit)
        if not node.is_loop:
            self._uncounted[name].append(visit)

    def latest(self, node: NodeRow) -> Visit | None:
        return self._latest.get((node.run_id, node.key))

    def turn_of(self, visit: Visit, run: Run) -> int:
        """Return how often the node has run before. A visit that `when` skipped does not count."""
        while visit.turn is None:
            first = self._uncounted[visit.name].popleft()
            row: NodeRow | None = first.row
            if first.row.awaits is Awaits.EVALUATION and (its_run := run.context.load(first.row.run_id)):
                row = its_run.find(first.row.key)  # Its condition was worked out in a later transaction.
            first.turn = self._turns[visit.name]
            self._turns[visit.name] += not (row and row.skipped)
        return visit.turn
