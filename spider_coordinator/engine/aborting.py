"""Ends a run for good, at once or after undoing it."""

from spider_coordinator.engine import undoing
from spider_coordinator.engine.cancellation import withdraw_all
from spider_coordinator.engine.run import Run
from spider_coordinator.model.runs import SlicedWork, Span, WorkKind
from spider_coordinator.model.statuses import FINAL, Status
from spider_sdk.contracts.work import Level


def abort(run: Run, stop: bool, undo: bool = False) -> None:
    row = run.row
    if run.status in FINAL or (undo and row.is_undoing):
        return
    # A caller does not wait for the backlog, as a person's command does.
    commands = [work for work in row.backlog if work.kind in (WorkKind.RETRY, WorkKind.CANCEL)]
    row.backlog = tuple(work for work in row.backlog if work not in commands)
    if undo and row.status is not Status.SCHEDULED and not row.is_trigger_run:
        run.log(None, Level.INFORMATION, "The run is undone, and will then be aborted")
        withdraw_all(run, WorkKind.DISCARD, Span(None, undoing.OWN_LIST), "The run was aborted", stop, undo=True)
        row.backlog += tuple(filter(None, (_part_for_undoings(run, work) for work in commands)))
        undoing.begin(run, None)
        row.is_undoing = run.was_repaired = True
    else:
        withdraw_all(run, WorkKind.ABORT, Span(None), "The run was aborted", stop)
        run.log(None, Level.INFORMATION, "The run was aborted")
        row.status, row.finished_at = Status.ABORTED, run.now


def _part_for_undoings(run: Run, work: SlicedWork) -> SlicedWork | None:
    """Earlier undoings outlast the abort, so a command must not be left halfway through one."""
    span = work.span
    if span == Span(None):
        return work._replace(span=Span(None, undoing.BESIDE), path=())
    node = run.find(span.from_key)
    return work if node and undoing.is_within(run, node) else None
