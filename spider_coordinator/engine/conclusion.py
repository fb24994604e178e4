"""The end of a transaction, when it is known which failures a run has got past: its status, and its issue."""

from spider_coordinator.engine import flow, waits
from spider_coordinator.engine.effects import IssueOutdated, OpenIssue, ResolveIssue, StatusChanged, WakeAt
from spider_coordinator.engine.run import Run, weight
from spider_coordinator.engine.scopes import SECRETS_SCOPE
from spider_coordinator.model.loop_items import item_label
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import AT_REST, FINAL, Status
from spider_sdk.contracts.values import cut
from spider_sdk.contracts.work import Cause, Level


def conclude(run: Run) -> None:
    row = run.row
    if row.status not in (Status.SCHEDULED, Status.ABORTED):
        row.status = run.status
        if row.status is Status.ABORTED:
            run.log(None, Level.INFORMATION, "The run was aborted")
        row.message = row.message if row.tally.failed else None
    row.finished_at = (row.finished_at or run.now) if row.status in AT_REST else None
    if row.backlog:
        row.due_at = 0  # It is due whatever the clock says.
        run.emit(WakeAt(run.now))
    elif row.status is not Status.SCHEDULED:
        row.due_at = None
    waits.withdraw_if_failed(run)
    if row.status is not run.status_before and (row.entry_id or row.is_trigger_run):
        run.emit(StatusChanged(run))
    _review_issue(run)


def _review_issue(run: Run) -> None:
    row, trigger = run.row, run.plan.trigger
    # The next firing makes good a failed one, unless that had data of its own.
    shared_by = row.trigger_id if trigger and trigger.recurs else None
    if row.status in FINAL:
        if row.has_issue or (shared_by and row.status is Status.SUCCEEDED and run.status_before is not row.status):
            run.emit(ResolveIssue(shared_by or row.id))
            row.has_issue = False
    elif node := next((each for each in run.failures if _needs_a_person(run, each)), None):
        run.emit(OpenIssue(row, *_cause(run, node), shared_by))
        row.has_issue = True
    elif row.has_issue and (run.was_repaired or _has_just_failed(run)):
        standing = flow.counting_failures(run, None, latest=True, with_set_aside=True) if row.tally.has_failures else []
        node = max(standing, key=lambda each: (_needs_a_person(run, each), each.finished_at or 0), default=None)
        run.emit(IssueOutdated(row.id, shared_by, _cause(run, node) if node else None))


def _has_just_failed(run: Run) -> bool:
    return run.row.status is Status.FAILED and run.status_before is not Status.FAILED and not run.row.backlog


def _cause(run: Run, node: NodeRow) -> tuple[str, str]:
    """Return an issue's title and message."""
    row, message = run.row, cut(node.failure.message if node.failure else "", 4000, "of an issue")
    if trigger := run.plan.trigger:
        return f"Trigger '{trigger.id}' of process '{run.plan.name}' failed ({row.environment})", message
    rounds = [each for each in run.outwards(node) if each.round is not None]
    names = " in ".join(f"'{run.title(each)}'" for each in dict.fromkeys([node, *rounds]))
    title = f"Node {names} failed in run '{row.name}' ({row.environment})"
    if rounds and not _may_hold_secret(run, rounds[0]):
        item = run.records.loop_item_start(rounds[0].parent_key or 0, rounds[0].round or 0)
        title += f", on the item {item_label(item)}"
    return title, message


def _may_hold_secret(run: Run, looped: NodeRow) -> bool:
    """Notices take an issue to people who may not view the run."""
    loop = run.planned(looped).loop
    return loop is not None and any(run.records.value(SECRETS_SCOPE, name) for name in loop.over.names)


def _needs_a_person(run: Run, node: NodeRow) -> bool:
    failure = node.failure
    if failure is None or failure.cause is Cause.CANCELLED or (node.link and node.link.has_its_failure):
        return False
    if not flow.has_open_failure(run, node):
        return False
    for around in run.outwards(node):
        if not weight(around).failed:  # A race has set it aside, so nothing further out deals with it.
            break
        planned = run.planned(around)
        is_handled = around.round is None and any(handler.takes(failure.code) for handler in planned.on_error)
        # One that is still going offers its failures again if it ends without recovering.
        going = around.finished_at is None and run.row.status is not Status.FAILED
        if (is_handled or (planned.retry and not around.is_loop)) and going and failure.is_the_activitys:
            return False
    return True
