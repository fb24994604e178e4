"""Forms and waits for messages hold up no failure. They are taken back while their run has failed."""

from spider_coordinator.engine import flow
from spider_coordinator.engine.cancellation import end_attempt, withdrawn_because
from spider_coordinator.engine.failures import counting_failures
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scheduling import begin_again, start_timeout
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.model.statuses import Awaits, Status
from spider_sdk.contracts.work import Level


def settle_beside_failure(run: Run, node: NodeRow, streak: int) -> None:
    """The node may be all that is left beside a failure. Then it has not waited, and its streak goes on."""
    if run.has_failure_around(parent := run.parent(node)):
        flow.settle(run, parent, streak)


def withdraw_if_failed(run: Run) -> None:
    """The nodes still count as waiting, so that what is around them stays unfinished. Its timeouts stop too."""
    if not (run.row.status is Status.FAILED and run.row.tally.passive) or run.row.backlog:
        return
    unfinished = run.unfinished_below(None)
    if waits := [node for node in unfinished if node.awaits in (Awaits.FORM, Awaits.MESSAGE)]:
        run.failures += counting_failures(run, None)  # No `retry` or `on_error` could deal with them.
    for node in waits:
        run.log(node, Level.INFORMATION, reason := withdrawn_because(node, "the run"))
        end_attempt(run, node, reason)
        run.change(node, awaits=Awaits.RECOVERY, wake_at=None)
    for node in unfinished:
        if node.delegating and node.wake_at:
            run.change(node, wake_at=None)


def offer_again(run: Run) -> None:
    """Open what was withdrawn again, if the run has just got past its failures."""
    row = run.row
    if (run.tally_before.failed or run.backlog_before) and row.tally.passive and not (row.tally.failed or row.backlog):
        for node in run.unfinished_below(None):
            if node.awaits is Awaits.RECOVERY:
                begin_again(run, node)
            elif node.delegating:
                start_timeout(run, node)
