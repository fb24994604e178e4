"""Checking, drafting, publishing and exporting processes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Self

from pydantic import Field

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.language.check import CheckContext, Verdict, check, outline
from spider_coordinator.language.document import Format, Problem
from spider_coordinator.language.node_demands import Match, match
from spider_coordinator.language.plan import Plan
from spider_coordinator.language.source import Source
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.agents import Agent, Pool
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.paging import Page, page
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.accounts import form_users
from spider_coordinator.services.computing import Computing
from spider_coordinator.services.processes import changes, drafts
from spider_coordinator.services.processes.drafts import Author, DraftFile, DraftState, UnpublishedDraft
from spider_coordinator.services.processes.export import up_to_date
from spider_coordinator.services.processes.upgrade import Upgraded, UpgradeRequest, upgrade
from spider_coordinator.services.resources import resource_names
from spider_coordinator.services.triggers.publishing import put_in_force
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, accounts, agents, bindings, draft_states, locks, processes, triggers
from spider_coordinator.store.bindings import Binding
from spider_coordinator.store.database import Database
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.processes import ProcessRow
from spider_sdk.contracts.demands import Demands
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.suggestions import hint


class ProcessView(Contract):
    name: str
    title: str
    version: int | None = Field(description="The latest published one")
    draft_revision: int
    demands: Demands


class ProcessDetails(ProcessView):
    description: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of an object with a property per parameter")
    outputs: list[str] = Field(default=[], description="The names of its outputs")


class UseView(Contract):
    kind: ResourceKind
    name: str
    connection_kinds: list[str] = Field(description="Of a connection: the kinds that will do")


class Checked(Contract):
    valid: bool
    problems: list[Problem]
    uses: list[UseView] = Field(description="The connections, collections, counters and queues that it names")

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        uses = [
            UseView(kind=use.kind, name=use.name.text, connection_kinds=use.connection_kinds) for use in verdict.uses
        ]
        return cls(valid=verdict.plan is not None, problems=verdict.problems, uses=uses)


class Saved(ProcessView):
    problems: list[Problem]
    is_new_version: bool = Field(default=False, description="Whether publishing has made a version")
    changes: list[str] = Field(default=[], description="What publishing has changed besides: demands, triggers, draft")
    replaced_draft: DraftState | None = Field(
        default=None, description="The unpublished draft that a published or imported file has replaced"
    )


class ProcessFile(Contract):
    source: str
    format: Format


class VersionView(Contract):
    number: int
    created_at: datetime


def find(connection: Connection, organization: Organization, name: str) -> ProcessRow:
    process = processes.get(connection, organization.id, name)
    if process is None:
        names = [each.name for each in processes.list_all(connection, organization.id, limit=1000)]
        raise NotFound(f"There is no process '{name[:100]}'.{hint(name, names)}")
    return process


def find_version(connection: Connection, process: ProcessRow, number: int | None) -> str:
    """Return the version's id. Without a number it is the latest."""
    number = number or process.version or 1
    if not (found := processes.list_versions(connection, process.id, number - 1, 1)):
        raise NotFound(f"Process '{process.name}' has no version {number}.")
    return found[0][1]


def add_version(
    unit: UnitOfWork, process: ProcessRow, number: int | None, source: Source, plan: Plan, bound: set[Binding]
) -> str:
    """A version without a number is the copy that a run of the draft uses."""
    version_id = unit.ids.new()
    processes.add_version(unit.connection, version_id, process.id, number, source, unit.now)
    bindings.add(unit.connection, version_id, bound)
    unit.plans.keep(version_id, plan, source.text)
    return version_id


@dataclass(frozen=True)
class Processes:
    database: Database
    units: UnitsOfWork
    plans: Plans
    limits: Limits
    computing: Computing

    async def check(self, organization: Organization, source: Source) -> Verdict:
        def run_check(connection: Connection) -> Verdict:
            def plan_of(name: str) -> Plan | None:
                other = processes.get(connection, organization.id, name)
                return self.plans.get(connection, other.version_id).plan if other and other.version_id else None

            fleet: tuple[Agent | Pool, ...] = (
                *agents.list_all(connection, organization.id),
                *agents.list_pools(connection, organization.id),
            )
            context = CheckContext(
                self.units.catalogue.committed,
                organization.id,
                [each.capabilities for each in fleet],
                plan_of,
                accounts.list_environments(connection, organization.id),
                partial(resource_names.check_uses, connection, organization.id),
                partial(form_users.obstacles, connection, organization.id),
            )
            return check(source.text, source.format, context, self.limits)

        # Checking a large file takes seconds, so it does not get one of the database's readers.
        return await self.computing.run(organization.id, partial(self.database.read_on_this_thread, run_check))

    async def valid_plan(self, organization: Organization, source: Source) -> tuple[Plan, Verdict]:
        verdict = await self.check(organization, source)
        if verdict.plan is None:
            raise _not_valid(verdict)
        return verdict.plan, verdict

    async def publish(
        self, organization: Organization, source: Source, user: str | None = None, replace_draft: bool = True
    ) -> Saved:
        """The file becomes the draft, and the next version unless the latest has the same text and bindings."""

        def as_draft(unit: UnitOfWork, plan: Plan, bound: set[Binding]) -> DraftState | None:
            known = processes.get(unit.connection, organization.id, plan.name)
            replaced = drafts.unpublished(unit.connection, known, source)
            if replaced and not replace_draft:
                raise UnpublishedDraft(plan.name, replaced)
            drafts.write(unit, organization.id, plan, source, bound, Author(user, "publish"), self.limits)
            return replaced

        return await self._publish(organization, source, as_draft)

    async def publish_draft(self, organization: Organization, name: str, user: str, revision: int | None) -> Saved:
        draft = await self.draft_of(organization, name)
        if revision is not None and revision != draft.revision:
            raise drafts.changed_since(name, revision, draft, "Nothing was published.")

        def with_present_names(unit: UnitOfWork, plan: Plan, bound: set[Binding]) -> None:
            # What somebody has saved during the check stays the draft.
            if find(unit.connection, organization, name).draft_revision == draft.revision:
                drafts.write(unit, organization.id, plan, draft.as_source(), bound, Author(user, "edit"), self.limits)

        return await self._publish(organization, draft.as_source(), with_present_names)

    async def _publish(
        self,
        organization: Organization,
        source: Source,
        write_draft: Callable[[UnitOfWork, Plan, set[Binding]], DraftState | None],
    ) -> Saved:
        """`write_draft` makes the process if it is new, and returns the unpublished draft that it has replaced."""
        plan, verdict = await self.valid_plan(organization, source)
        await self.database.read(partial(self._load_trigger_plans, organization_id=organization.id, name=plan.name))

        def store(unit: UnitOfWork) -> Saved:
            connection = unit.connection
            bound = resource_names.Names(connection, organization.id, plan.name).bind(verdict.uses)
            replaced = write_draft(unit, plan, bound)
            process = find(connection, organization, plan.name)
            version_id, in_force = process.version_id, triggers.in_force(connection, process_id=process.id)
            for binding in {(each.kind, each.key): each for each in bound}.values():
                bindings.mend(connection, process.id, binding)
            latest = version_id and (
                processes.get_source(connection, version_id),
                set(bindings.of_version(connection, version_id)),
            )
            if version_id is None or latest != (source, bound):
                number = (process.version or 0) + 1
                version_id = add_version(unit, process, number, source, plan, bound)
                processes.change(connection, process.id, version=number, version_id=version_id, title=plan.title)
            put_in_force(unit, organization, process.id, version_id, plan)
            _set_demands(unit, process, plan.demands)
            changed = changes.of_demands(DEMANDS.validate_json(process.demands), plan.demands)
            if latest:
                changed += changes.of_triggers(in_force, triggers.in_force(connection, process_id=process.id))
            if replaced:
                changed.append(changes.DRAFT_REPLACED)
            view, is_new = _view(find(connection, organization, plan.name)), version_id != process.version_id
            return Saved(
                **dict(view), problems=verdict.problems, is_new_version=is_new, changes=changed, replaced_draft=replaced
            )

        return await self.units.run(store, [locks.EVERYTHING], organization.id)

    async def draft_of(self, organization: Organization, name: str, revision: int | None = None) -> DraftFile:
        return await self.database.read(lambda each: drafts.read(each, find(each, organization, name), revision))

    async def list_draft_states(
        self, organization: Organization, name: str, before: int, limit: int
    ) -> Page[DraftState]:
        rows = await self.database.read(
            lambda each: draft_states.newest(each, find(each, organization, name).id, before, limit + 1)
        )
        return page([drafts.view(row) for row in rows], limit, lambda state: state.revision)

    async def save_draft(
        self,
        organization: Organization,
        source: Source,
        revision: int | None,
        user: str | None = None,
        keep_previous: bool = False,
    ) -> Saved:
        """A draft may have errors, as long as it says which process it is."""
        author = Author(user, "import" if revision is None else "edit", keeps_previous=keep_previous)
        return await self._save_draft(organization, source, revision, author)

    async def restore_draft(self, organization: Organization, name: str, revision: int, user: str) -> Saved:
        """The state becomes the newest, so nothing is taken out of the history."""
        state = await self.draft_of(organization, name, revision)
        return await self._save_draft(organization, state.as_source(), None, Author(user, "restore", revision))

    async def _save_draft(
        self, organization: Organization, source: Source, revision: int | None, author: Author
    ) -> Saved:
        verdict = await self.check(organization, source)
        if verdict.outline is None or not verdict.outline.name:
            raise _not_valid(verdict)
        plan = verdict.outline

        def store(unit: UnitOfWork) -> Saved:
            connection = unit.connection
            known = processes.get(connection, organization.id, plan.name)
            if revision is not None and revision != (known.draft_revision if known else 0):
                present = drafts.present_state(connection, known) if known else None
                raise drafts.changed_since(plan.name, revision, present, "Nothing was saved.")
            replaced = None if author.cause == "edit" else drafts.unpublished(connection, known, source)
            bound = resource_names.Names(connection, organization.id, plan.name).bind(verdict.uses)
            process = drafts.write(unit, organization.id, plan, source, bound, author, self.limits)
            return Saved(**dict(_view(process)), problems=verdict.problems, replaced_draft=replaced)

        return await self.units.run(store, [locks.named("process", organization.id, plan.name)], organization.id)

    async def set_demands(
        self, organization: Organization, name: str, demands: Demands, expected: Demands | None = None
    ) -> ProcessView:
        def store(unit: UnitOfWork) -> ProcessView:
            process = find(unit.connection, organization, name)
            if expected is not None and expected != DEMANDS.validate_json(process.demands):
                raise Conflict("Somebody has changed the definition's demands meanwhile. Try again.")
            _set_demands(unit, process, demands)
            return _view(find(unit.connection, organization, name))

        # Every coordinator matches waiting work against these.
        return await self.units.run(store, [locks.EVERYTHING], organization.id)

    async def list_all(self, organization: Organization, after: str, limit: int) -> Page[ProcessView]:
        rows = await self.database.read(lambda each: processes.list_all(each, organization.id, after, limit + 1))
        return page([_view(row) for row in rows], limit, lambda process: process.name)

    async def list_to_start(
        self, organization: Organization, names: set[str] | None, after: str, limit: int
    ) -> Page[ProcessView]:
        """List the published processes that have these names or, for None, any name."""
        rows = await self.database.read(
            lambda each: processes.list_all(
                each, organization.id, after, limit + 1, only_published=True, only_named=names
            )
        )
        return page([_view(row) for row in rows], limit, lambda process: process.name)

    async def list_versions(self, organization: Organization, name: str, after: int, limit: int) -> Page[VersionView]:
        rows = await self.database.read(
            lambda each: processes.list_versions(each, find(each, organization, name).id, after, limit + 1)
        )
        views = [VersionView(number=number, created_at=as_datetime(at)) for number, _, at in rows]
        return page(views, limit, lambda version: version.number)

    async def show(self, organization: Organization, name: str, draft: bool) -> ProcessDetails:
        process = await self.database.read(lambda connection: find(connection, organization, name))
        if (version_id := process.version_id) and not draft:
            plan: Plan | None = (await self.database.read(lambda each: self.plans.get(each, version_id))).plan
        else:
            plan = (await self.check(organization, (await self.draft_of(organization, name)).as_source())).outline
        description, parameters = (plan.description, plan.parameters.schema) if plan else ("", {"properties": {}})
        outputs = list(plan.outputs) if plan else []
        return ProcessDetails(**dict(_view(process)), description=description, parameters=parameters, outputs=outputs)

    async def export(self, organization: Organization, name: str, version: int | None, draft: bool) -> ProcessFile:
        def read(connection: Connection) -> ProcessFile:
            process = find(connection, organization, name)
            if draft or (version is None and process.version is None):
                present = drafts.read(connection, process)
                return ProcessFile(source=present.source, format=present.format)
            version_id = find_version(connection, process, version)
            source, demands = processes.get_source(connection, version_id), DEMANDS.validate_json(process.demands)
            published = self.plans.get(connection, version_id).plan.demands
            names = resource_names.renamed(connection, bindings.of_version(connection, version_id))
            return ProcessFile(source=up_to_date(source, (published, demands), names), format=source.format)

        return await self.database.read(read)

    async def match(self, organization: Organization, source: Source, node_id: str) -> Match:
        plan = await self.computing.run(organization.id, partial(outline, source.text, source.format, self.limits))
        if plan is None:
            raise Invalid("The process file cannot be read. Check it to see why.")
        fleet = await self.database.read(lambda connection: agents.list_all(connection, organization.id))
        capabilities = [each.capabilities for each in fleet]
        return await asyncio.to_thread(match, plan, node_id, self.units.catalogue.committed, capabilities)

    async def upgrade(self, organization: Organization, source: Source, request: UpgradeRequest) -> Upgraded:
        context = CheckContext(self.units.catalogue.committed, organization.id)
        return await self.computing.run(
            organization.id, partial(upgrade, source.text, source.format, request, context, self.limits)
        )

    def _load_trigger_plans(self, connection: Connection, organization_id: str, name: str) -> None:
        """Publishing compares triggers with the earlier version's, and the writer must not have to parse that."""
        known = processes.get(connection, organization_id, name)
        if known and known.version_id and triggers.in_force(connection, process_id=known.id):
            self.plans.get(connection, known.version_id)


def _not_valid(verdict: Verdict) -> Invalid:
    errors = [problem for problem in verdict.problems if problem.severity == "error"]
    first = f"line {errors[0].line}, column {errors[0].column}: {errors[0].message}"
    return Invalid(f"The process file has {len(errors)} error(s). The first is on {first}", verdict.problems)


def _set_demands(unit: UnitOfWork, process: ProcessRow, demands: Demands) -> None:
    text = DEMANDS.dump_json(demands).decode()
    if text != process.demands:
        processes.change(unit.connection, process.id, demands=text)
        unit.peers.tell_of_change(unit.transaction)
        unit.rematch()


def _view(process: ProcessRow) -> ProcessView:
    return ProcessView(
        name=process.name,
        title=process.title,
        version=process.version,
        draft_revision=process.draft_revision,
        demands=DEMANDS.validate_json(process.demands),
    )
