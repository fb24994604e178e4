"""Reading and writing a process's draft. Every write goes through `write`, which keeps the history."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.document import Format
from spider_coordinator.language.plan import Plan
from spider_coordinator.language.source import Source
from spider_coordinator.model.errors import Conflict, NotFound
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.processes.export import up_to_date
from spider_coordinator.services.processes.thinning import ends_somebodys_work, thinned_out
from spider_coordinator.services.resources import resource_names
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, bindings, deployments, draft_states, processes
from spider_coordinator.store.bindings import Binding
from spider_coordinator.store.draft_states import Cause, StateRow
from spider_coordinator.store.processes import ProcessRow
from spider_sdk.contracts.model import Contract

# After a limit is lowered, a history shrinks over several saves.
_DROPPED_PER_SAVE = 10


class DraftState(Contract):
    revision: int
    saved_at: datetime | None = Field(description="Null for a draft from before there was a history")
    saved_by: str | None
    cause: Cause = Field(description="An `import` is a save without a revision, and a `publish` is that of a file")
    restored_from: int | None = Field(description="The revision that a `restore` brought back")


class DraftFile(DraftState):
    source: str
    format: Format

    def as_source(self) -> Source:
        return Source(self.format, self.source)


class Author(NamedTuple):
    """Who writes a draft, and how."""

    user: str | None
    cause: Cause
    restored_from: int | None = None
    keeps_previous: bool = False


class UnpublishedDraft(Conflict):
    """Publishing a file would replace work that is in no version."""

    def __init__(self, name: str, state: DraftState) -> None:
        by = f", last saved by {state.saved_by}" if state.saved_by else ""
        super().__init__(f"The draft of '{name}' has changes that are not published{by}.")


def changed_since(name: str, revision: int, present: DraftState | None, outcome: str) -> Conflict:
    by = f" It was last saved by {present.saved_by}." if present and present.saved_by else ""
    return Conflict(f"The draft of '{name}' has changed since revision {revision}.{by} {outcome}")


def view(row: StateRow) -> DraftState:
    return DraftState(
        revision=row.revision,
        saved_at=None if row.saved_at is None else as_datetime(row.saved_at),
        saved_by=row.saved_by,
        cause=row.cause,
        restored_from=row.restored_from,
    )


def present_state(connection: Connection, process: ProcessRow) -> DraftState:
    return view(draft_states.newest(connection, process.id, 0, 1)[0])


def read(connection: Connection, process: ProcessRow, revision: int | None = None) -> DraftFile:
    """Return a state of the draft, by default the present one, with the present names of what the draft uses."""
    found = draft_states.get(connection, process.id, revision)
    if found is None:
        raise NotFound(f"The history of the draft of '{process.name}' has no revision {revision}.")
    row, source = found
    text = up_to_date(source, None, resource_names.renamed(connection, bindings.of_draft(connection, process.id)))
    return DraftFile(**dict(view(row)), source=text, format=source.format)


def unpublished(connection: Connection, process: ProcessRow | None, replacement: Source) -> DraftState | None:
    """Return the draft's state if it has work that neither the replacement nor a version in use has."""
    if process is None:
        return None
    in_use = {process.version_id, *(each.version_id for each in deployments.of_processes(connection, [process.id]))}
    draft = processes.get_draft(connection, process.id)
    is_safe = draft == replacement or draft in (processes.get_source(connection, each) for each in in_use if each)
    return None if is_safe else present_state(connection, process)


def write(
    unit: UnitOfWork,
    organization_id: str,
    plan: Plan,
    source: Source,
    bound: set[Binding],
    author: Author,
    limits: Limits,
) -> ProcessRow:
    """Make the file the draft of its process, which need not exist yet."""
    connection = unit.connection
    process = processes.get(connection, organization_id, plan.name)
    state = StateRow(1, unit.now, author.user, author.cause, author.restored_from)
    if process is None:
        demands = DEMANDS.dump_json(plan.demands).decode()
        process = ProcessRow(unit.ids.new(), organization_id, plan.name, plan.title, demands, None, None, 1)
        processes.add(connection, process, source)
        draft_states.add(connection, process.id, state, source)
    elif processes.get_draft(connection, process.id) != source:
        process = replace(process, draft_revision=process.draft_revision + 1)
        state = state._replace(revision=process.draft_revision)
        processes.change(
            connection, process.id, draft=source.text, draft_format=source.format, draft_revision=state.revision
        )
        [previous] = draft_states.newest(connection, process.id, 0, 1)
        draft_states.add(connection, process.id, state, source)
        if author.keeps_previous or ends_somebodys_work(previous, state):
            draft_states.keep(connection, process.id, previous.revision)
        _thin_out(connection, process.id, limits)
    bindings.set_for_draft(connection, process.id, bound)
    return process


def _thin_out(connection: Connection, process_id: str, limits: Limits) -> None:
    ordinary = thinned_out(
        draft_states.times_of_ordinary(connection, process_id), limits.draft_states, _DROPPED_PER_SAVE
    )
    kept = draft_states.kept_beyond(connection, process_id, limits.kept_draft_states, _DROPPED_PER_SAVE)
    draft_states.remove(connection, process_id, ordinary + kept)
