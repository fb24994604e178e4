"""Makes nodes that had failed, or were withdrawn, count as unfinished again."""

from collections.abc import Iterable

from spider_coordinator.engine import first_values
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import begin_again, start_timeout
from spider_coordinator.model.runs import NodeRow, Span


def still_counts(run: Run, node: NodeRow | None) -> bool:
    return not any(
        each.excused or each.replaced or (each.progress and each.progress.timed_out) for each in run.outwards(node)
    )


def reopen_and_begin(run: Run, node: NodeRow) -> None:
    reopen(run, run.outwards(run.parent(node)))
    begin_again(run, node)


def reopen(run: Run, nodes: Iterable[NodeRow]) -> None:
    for node in nodes:
        if node.progress:
            node.progress.paused = False
        run.change(node, finished_at=None, failure=None)
        if node.delegating:
            start_timeout(run, node)


def resume_withdrawn(run: Run, within: NodeRow, replaced: list[Span]) -> None:
    """An `on_error` is taken back, so the forms and waits that were withdrawn for it must be answered after all."""
    aborted = run.adopt_all(run.records.aborted(within.key))

    def is_replaced(node: NodeRow) -> bool:
        """Only a later slice may mark it so."""
        return any(span.has_on_top(each) for each in run.outwards(node) for span in replaced)

    aborted = [node for node in aborted if still_counts(run, node) and not is_replaced(node)]
    parents = {each.key for node in aborted for each in run.outwards(run.parent(node))}
    for node in aborted:
        reopen(run, run.outwards(node))
        if node.key in parents:
            run.change(node, delegating=True)
            if run.row.former_versions:
                first_values.give(run, node)
            start_timeout(run, node)
        else:
            begin_again(run, node)
