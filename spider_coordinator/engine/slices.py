"""Work that grows with a run. Each transaction does a slice of it, and the rest is stored in the run's backlog.

No node of the run begins while it has a backlog, so what has been retried cannot fail again under the same command.
"""

from collections import deque
from collections.abc import Callable

from spider_coordinator.engine.run import Run
from spider_coordinator.model.runs import NodeRow, SlicedWork

# It does what the allowance permits, and returns what is left.
Slicer = Callable[[Run, SlicedWork], SlicedWork | None]
ALLOWANCE = 3000  # Of one transaction. That is about 30 ms.
RUN_COST = 200  # Of loading and ending another run.
_CHANGE_COST = 10
_PAGE = 100


def begin(run: Run, work: SlicedWork, slicer: Slicer) -> bool:
    """Return whether the first slice was all of it."""
    if rest := slicer(run, work):
        run.row.backlog += (rest,)
    return rest is None


def walk(
    run: Run, work: SlicedWork, visit: Callable[[NodeRow], bool], leave: Callable[[NodeRow], None] | None = None
) -> SlicedWork | None:
    """Visit the nodes of the work's span, depth first, from where the last slice stopped.

    `visit` returns whether to go on to the node's children. After those, `leave` is called.
    """
    span, context = work.span, run.context
    path = list(work.path or [span.from_key - 1])  # At each depth, the key of the last node that was visited.
    pages: dict[int | None, deque[NodeRow | None]] = {}
    while context.allowance > 0:
        parent_key = path[-2] if len(path) > 1 else span.parent_key
        if not (page := pages.get(parent_key)):
            found = run.adopt_all(run.records.children(parent_key, path[-1], _PAGE))
            page = pages[parent_key] = deque(found if len(found) == _PAGE else [*found, None])
            context.allowance -= _CHANGE_COST
        node = page.popleft()
        if len(path) == 1 and (node is None or (span.to_key is not None and node.key > span.to_key)):
            return None
        if node is None:
            path.pop()
            if leave and (parent := run.find(path[-1])):
                leave(parent)
            continue
        path[-1] = node.key
        if (len(path) > 1 or span.has_on_top(node)) and visit(node) and node.progress:
            path.append(0)
        context.allowance -= _CHANGE_COST if node.key in run.changes.nodes else 1
    return work._replace(path=tuple(path))
