"""When a run has an issue."""

from spider_coordinator.model.ids import Ids
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.services.runs.live_run import LiveRun, weight
from spider_coordinator.store import issues
from spider_coordinator.store.issues import IssueRow
from spider_sdk.contracts.values import cut
from spider_sdk.contracts.work import Cause


def review(run: LiveRun, ids: Ids) -> None:
    """At the end of a transaction, when it is known which of its failures the run has got past."""
    row, trigger = run.row, run.plan.trigger
    # The next firing makes good a failed one, unless that had data of its own.
    shared_by = row.trigger_id if trigger and trigger.recurs else None
    if row.status in FINAL:
        if row.has_issue or (shared_by and row.status is Status.SUCCEEDED):
            issues.resolve(run.connection, shared_by or row.id, run.now)
            row.has_issue = False
    elif not row.has_issue and (node := next((each for each in run.failures if _needs_a_person(run, each)), None)):
        title = f"Node '{run.title(node)}' failed in run '{row.name}' ({row.environment})"
        if trigger:
            title = f"Trigger '{trigger.id}' of process '{run.plan.name}' failed ({row.environment})"
        message = cut(node.failure.message if node.failure else "", 4000, "of an issue")
        issue = IssueRow(
            ids.new(), "trigger" if trigger else "run", row.id, row.organization_id, title, message, run.now
        )
        issues.open_issue(run.connection, issue, shared_by)
        row.has_issue = True


def _needs_a_person(run: LiveRun, node: NodeRow) -> bool:
    if node.failure is None or node.failure.cause is Cause.CANCELLED:
        return False
    for around in run.outwards(node):
        planned = run.planned(around)
        may_recover = (planned.on_error and around.round is None) or (planned.retry and not around.is_loop)
        # One that is still going offers its failures again if it ends without recovering.
        going = around.finished_at is None and run.row.status is not Status.FAILED
        if not weight(around).failed or (may_recover and going and node.failure.is_the_activitys):
            return False
    return True
