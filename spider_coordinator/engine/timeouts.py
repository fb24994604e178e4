"""What happens when a form, a wait for a message, a call or a sub-process has lasted too long."""

from spider_coordinator.engine import flow
from spider_coordinator.engine.cancellation import release_agent, release_child, withdraw_all
from spider_coordinator.engine.run import Run
from spider_coordinator.model.runs import NodeRow, Span, WorkKind
from spider_coordinator.model.statuses import Awaits
from spider_coordinator.model.times import exact_duration
from spider_sdk.contracts.work import Cause, Failure

CODE = "timeout"
NOT_SUBMITTED = "Nobody submitted the form"
_WHAT: dict[Awaits | None, str] = {
    Awaits.FORM: NOT_SUBMITTED,
    Awaits.MESSAGE: "No message came",
    Awaits.CHILD: "The run that it called did not end",
}


def applies_to(node: NodeRow) -> bool:
    return node.awaits in _WHAT or (node.delegating and node.finished_at is None)


def time_out(run: Run, node: NodeRow) -> None:
    duration, undo = exact_duration(run.planned(node).timeout_seconds or 0), _will_be_undone(run, node)
    failure = Failure(
        message=f"{_WHAT.get(node.awaits, 'It did not end')} within {duration}.", cause=Cause.TIMEOUT, code=CODE
    )
    release_child(run, node, stop=True, undo=undo)
    if node.progress:
        node.progress.timed_out = True
        run.was_repaired |= node.tally.has_failures
        run.change(node, delegating=False)
        withdraw_all(run, WorkKind.ABORT, Span(node.key), f"{run.title(node)} timed out", stop=True, undo=undo)
        release_agent(run, node)
    flow.fail(run, node, failure)


def _will_be_undone(run: Run, node: NodeRow) -> bool:
    """A run that is plainly aborted cannot be undone later, so this looks ahead to the handler of the timeout."""
    handlers = (handler for each in run.outwards(node) if each.round is None for handler in run.planned(each).on_error)
    return next((handler.undoes for handler in handlers if handler.takes(CODE)), False)
