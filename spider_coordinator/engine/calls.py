"""Keeps a node in step with the run that it has called, within the transaction that changes that run."""

from spider_coordinator.engine import recovery, undoing
from spider_coordinator.engine.failures import counting_failures, has_open_failure
from spider_coordinator.engine.reopening import reopen_and_begin
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import resume
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import AT_REST, Awaits, Status
from spider_sdk.contracts.work import Cause, Failure, Level


def child_of(run: Run, node: NodeRow) -> Run | None:
    """Return None if the node follows no run, or that run has been purged."""
    link = node.link
    child = run.context.load(link.child_id) if link and link.child_id and not link.is_released else None
    return None if child is None or child.row.is_being_purged else child


def caller_of(child: Run) -> tuple[Run, NodeRow] | None:
    """Return the node that follows the run, if one still does."""
    row = child.row
    if row.caller_key is None or row.parent_id is None:
        return None
    run = child.context.load(row.parent_id)
    if run is None or run.row.is_being_purged or (node := run.find(row.caller_key)) is None:
        return None
    return (run, node) if node.link and node.link.child_id == row.id and not node.link.is_released else None


def has_failed(child: Run) -> bool:
    """One that has a backlog may be halfway through a retry."""
    return child.status is Status.FAILED and not child.row.backlog


def failure_of(child: Run) -> Failure:
    """Return what the caller of a failed or aborted run fails with."""
    row = child.row
    if child.status is Status.ABORTED:
        message = row.message if row.code is not None else None
        return Failure(message=message or f"Run {row.id} was aborted.", code=row.code or None, cause=Cause.FINAL)
    failures = [
        # A failed `undo` needs a person, so the caller's `on_error` must not take it and abort the run.
        node.failure.model_copy(update={"cause": Cause.LIMIT}) if undoing.is_within(child, node) else node.failure
        for node in counting_failures(child, None)
        if node.failure
    ]
    return min(failures, key=lambda each: (each.is_the_activitys, each.cause is Cause.ACTIVITY))


def tell_caller(child: Run) -> bool:
    """Return whether it had anything to tell. A step that ends nothing does not load the caller's run."""
    row = child.row
    if row.caller_key is None or row.parent_id is None:
        return False
    status = child.status
    is_news = status in AT_REST or child.status_before is Status.FAILED or child.last_told
    if not is_news or child.last_told == (status, row.line_count) or (status is Status.FAILED and row.backlog):
        return False
    child.last_told = status, row.line_count
    if caller := caller_of(child):
        recovery.catch_up(*caller)
    if caller := caller_of(child):  # Catching up may have released it.
        _follow(*caller, child)
    return True


def _follow(run: Run, node: NodeRow, child: Run) -> None:
    assert node.link and node.link.child_id
    if node.awaits is Awaits.CHILD:
        if child.status in AT_REST:
            resume(run, node)
        return
    is_as_it_was = has_failed(child) and failure_of(child) == node.failure
    if node.link.has_its_failure and has_open_failure(run, node) and not is_as_it_was:
        run.log(node, Level.INFORMATION, f"{run.title(node)} follows run {child.row.id}, which has changed")
        reopen_and_begin(run, node)
        node.link.resumes = run.was_repaired = True
