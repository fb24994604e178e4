"""Drafts as people read, save and restore them."""

from dataclasses import dataclass

from spider_coordinator.language.source import Source
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.paging import Page, page
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.processes import (
    checking,
    drafts,
    views,
)
from spider_coordinator.services.processes.drafts import Author, DraftFile, DraftState
from spider_coordinator.services.processes.finding import find
from spider_coordinator.services.processes.views import (
    Saved,
)
from spider_coordinator.services.resources import resource_names
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import draft_states, locks, processes


@dataclass(frozen=True)
class Drafts:
    units: UnitsOfWork
    computing: Computing

    async def read(self, organization: Organization, name: str, revision: int | None = None) -> DraftFile:
        return await self.units.database.read(lambda each: drafts.read(each, find(each, organization, name), revision))

    async def history(self, organization: Organization, name: str, before: int, limit: int) -> Page[DraftState]:
        rows = await self.units.database.read(
            lambda each: draft_states.newest(each, find(each, organization, name).id, before, limit + 1)
        )
        return page([drafts.view(row) for row in rows], limit, lambda state: state.revision)

    async def save(
        self,
        organization: Organization,
        source: Source,
        revision: int | None,
        user: str | None = None,
        keep_previous: bool = False,
    ) -> Saved:
        """A draft may have errors, as long as it says which process it is."""
        author = Author(user, "import" if revision is None else "edit", keeps_previous=keep_previous)
        return await self._save(organization, source, revision, author)

    async def restore(self, organization: Organization, name: str, revision: int, user: str) -> Saved:
        """The state becomes the newest, so nothing is taken out of the history."""
        state = await self.read(organization, name, revision)
        return await self._save(organization, state.as_source(), None, Author(user, "restore", revision))

    async def _save(self, organization: Organization, source: Source, revision: int | None, author: Author) -> Saved:
        verdict = await checking.check_file(self.units, self.computing, organization, source)
        if verdict.outline is None or not verdict.outline.name:
            raise checking.not_valid(verdict)
        plan = verdict.outline

        def store(unit: UnitOfWork) -> Saved:
            connection = unit.connection
            known = processes.get(connection, organization.id, plan.name)
            if revision is not None and revision != (known.draft_revision if known else 0):
                present = drafts.present_state(connection, known) if known else None
                raise drafts.changed_since(plan.name, revision, present, "Nothing was saved.")
            replaced = None if author.cause == "edit" else drafts.unpublished(connection, known, source)
            bound = resource_names.Names(connection, organization.id, plan.name).bind(verdict.uses)
            process = drafts.write(unit, organization.id, plan, source, bound, author, unit.limits)
            return Saved(
                **dict(views.of_process(connection, process)), problems=verdict.problems, replaced_draft=replaced
            )

        return await self.units.run(store, [locks.named("process", organization.id, plan.name)], organization.id)
