"""A broken entry that a person edits or queues again, and the failed run that had it.

That run keeps the value that it began with, so retrying it would ignore an edit, or do the entry's work a second time.
"""

from typing import Literal

from spider_coordinator.engine.effects import ResolveIssue
from spider_coordinator.engine.run import Run
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.runs import RunRow
from spider_coordinator.model.statuses import FINAL, Status
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, entries
from spider_coordinator.store.entries import EntryRow
from spider_sdk.contracts.resources import EntryStatus
from spider_sdk.contracts.work import Level

IfEntryChanged = Literal["refuse", "retry"] | None
_TAKEN_UP = (EntryStatus.PROCESSING, EntryStatus.SUCCESS)


class EntryChanged(Conflict):
    def __init__(self, warning: str) -> None:
        super().__init__(f"{warning} {Advice.GO_ON_ANYWAY()}")


def note_edit(unit: UnitOfWork, entry: EntryRow) -> None:
    if run := _failed_run(unit, entry):
        run.row.entry_change = "edited"
        run.log(None, Level.INFORMATION, "The run's queue entry was edited. The run keeps the earlier value")


def note_queued_again(unit: UnitOfWork, entry: EntryRow) -> None:
    """The entry's next run takes over, so this one needs nobody any more."""
    if run := _failed_run(unit, entry):
        run.row.entry_change, run.row.has_issue = "queued again", False
        run.log(None, Level.INFORMATION, "The run's queue entry was queued again, for another run to process")
        run.emit(ResolveIssue(run.row.id))


def _failed_run(unit: UnitOfWork, entry: EntryRow) -> Run | None:
    """In explicit mode there is none, since an activity takes entries anew when it is retried."""
    run = unit.run(entry.taken_by) if entry.taken_by else None
    return run if run and run.row.entry_id == entry.id and run.row.status is Status.FAILED else None


def retry_warning(connection: Connection, run: RunRow) -> str | None:
    """Say why letting the run go on, by a retry or by dropping a failed round, is probably a mistake."""
    if not run.entry_id or run.status in FINAL:
        return None
    entry = entries.get(connection, run.entry_id)
    if run.entry_change == "queued again" or (entry and entry.taken_by != run.id):
        if run.is_trigger_run:
            return "Its queue entry was queued again, so this trigger run can start nothing. Abort it."
        return f"Its queue entry was queued again{_progress(entry)}. This run would do that work a second time."
    if entry and run.entry_change == "edited":
        return (
            "Its queue entry was edited, but this run uses the value from before. "
            "To use the edit, queue the entry again instead."
        )
    return None


def _progress(entry: EntryRow | None) -> str:
    match entry and entry.status:
        case EntryStatus.SUCCESS:
            return ", and another run has done it"
        case EntryStatus.PROCESSING:
            return ", and another run is doing it"
        case EntryStatus.BROKEN:
            return ", and has failed in another run, which is the one to retry"
    return " for another run"


def check_retry(connection: Connection, run: RunRow, if_changed: IfEntryChanged) -> None:
    """A caller who does not choose is refused only if another run is doing the work, or has done it."""
    if if_changed == "retry" or not (warning := retry_warning(connection, run)):
        return
    entry = entries.get(connection, run.entry_id or "")
    if if_changed == "refuse" or (entry and entry.taken_by != run.id and entry.status in _TAKEN_UP):
        raise EntryChanged(warning)
