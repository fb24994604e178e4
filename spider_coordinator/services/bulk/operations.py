"""Starting, showing and cancelling bulk actions. The scheduler carries them out."""

import hashlib
import json
from dataclasses import dataclass
from functools import partial
from itertools import islice

from pydantic import Field

from spider_coordinator.engine.changes import chunked
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.bulk import BulkRow, BulkStatus, Command, Outcome, targets_of
from spider_coordinator.model.errors import Conflict, KeyReused, NotFound, TooMany
from spider_coordinator.model.paging import Page, page
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.bulk.orders import Order
from spider_coordinator.services.bulk.selection import Environments, Selection
from spider_coordinator.services.bulk.slices import end
from spider_coordinator.services.bulk.views import BulkView, OutcomeView, bulk_view, name_of
from spider_coordinator.services.unit_of_work import UnitOfWork, UnitsOfWork
from spider_coordinator.store import Connection, accounts, bulk_actions, history, locks


class NewBulkAction(Order):
    at_most: int | None = Field(default=None, ge=0, description="409 if more runs match, as after a dry run's count")


def _is_visible(row: BulkRow, within: Environments) -> bool:
    return row.status is not BulkStatus.DELETING and (within is None or within.issuperset(row.environments))


def _searched(connection: Connection, organization: Organization, order: Order, within: Environments) -> list[str]:
    """These stand for the environments of an action that has found no run."""
    if order.runs.environment:
        return [environment_named(connection, organization, order.runs.environment)]
    return accounts.list_environments(connection, organization.id) if within is None else sorted(within)


def _find(connection: Connection, organization: Organization, action_id: str, within: Environments) -> BulkRow:
    row = bulk_actions.find(connection, organization.id, id=action_id)
    if row is None or not _is_visible(row, within):
        raise NotFound("There is no such bulk action in your environments. It may have been deleted for its age.")
    return row


@dataclass(frozen=True)
class BulkActions:
    """A user sees an action only if `within` has the environments of all its runs."""

    units: UnitsOfWork
    selection: Selection

    async def start(
        self, organization: Organization, request: NewBulkAction, within: Environments, user: str, key: str | None
    ) -> BulkView:
        """Repeating a request with the same key gives the action that the first one made."""
        digest = key and hashlib.sha256(json.dumps([user, request.model_dump()], sort_keys=True).encode()).hexdigest()

        def earlier(connection: Connection) -> BulkView | None:
            row = bulk_actions.find(connection, organization.id, idempotency_key=key) if key else None
            if row and row.request_digest != digest:
                raise KeyReused(
                    f"This Idempotency-Key has started bulk action {row.id}, with a different request.",
                    f"That started bulk action {row.id}.",
                )
            return bulk_view(row) if row else None

        # Its runs have changed since the first request, so that a repeat might be refused below.
        if repeated := await self.units.database.read(earlier):
            return repeated
        found = await self.selection.matches(organization, request, within)
        if request.at_most is not None and len(found) > request.at_most:
            raise Conflict(f"{len(found):,} runs match by now, and not {request.at_most:,}. Nothing was done.")
        targets = partial(targets_of, found, request.command is Command.RETRY and request.version is not None)
        chunks = await self.selection.computing.run(organization.id, lambda: chunked(map(json.dumps, targets())))
        name, environments = name_of(request, len(found)), sorted({each.environment for each in found})

        def add(unit: UnitOfWork) -> BulkView:
            if repeated := earlier(unit.connection):
                return repeated
            if bulk_actions.count_running(unit.connection, organization.id) >= (most := unit.limits.bulk_actions):
                message = f"{most:,} bulk actions are under way, which is the limit bulk_actions. Let one end first."
                raise TooMany(message, 5)
            theirs = environments or _searched(unit.connection, organization, request, within)
            about = (unit.ids.new(), organization.id, name, user, theirs, unit.now, len(found), key, digest)
            row = BulkRow(*about, BulkStatus.RUNNING, unit.now, unit.peers.me, outputs=request.encoded_outputs())
            row.request = request.model_dump_json(exclude={"outputs", "at_most"}, exclude_defaults=True)
            bulk_actions.add(unit.connection, row, chunks)
            unit.wake_scheduler(unit.now)
            return bulk_view(row)

        return await self.units.run(add, [locks.named("bulk actions", organization.id)], organization.id)

    async def show(self, organization: Organization, action_id: str, within: Environments) -> BulkView:
        return bulk_view(await self.units.database.read(lambda each: _find(each, organization, action_id, within)))

    async def list_all(
        self, organization: Organization, within: Environments, before: str, limit: int
    ) -> Page[BulkView]:
        def read(connection: Connection) -> list[BulkView]:
            rows = (row for row in bulk_actions.newest(connection, organization.id, before) if _is_visible(row, within))
            return list(map(bulk_view, islice(rows, limit + 1)))

        return page(await self.units.database.read(read), limit, lambda action: action.id)

    async def outcomes(
        self,
        organization: Organization,
        action_id: str,
        within: Environments,
        wanted: Outcome | None,
        after: str,
        limit: int,
    ) -> Page[OutcomeView]:
        def read(connection: Connection) -> list[OutcomeView]:
            _find(connection, organization, action_id, within)
            rows = bulk_actions.outcomes(connection, action_id, wanted, after, limit + 1)
            runs = {run.id: run for run, _ in history.get_runs(connection, [row.run for row in rows])}
            return [
                OutcomeView(
                    run=row.run,
                    name=runs[row.run].name if row.run in runs else None,
                    environment=runs[row.run].environment if row.run in runs else None,
                    outcome=row.outcome,
                    reason=row.reason,
                )
                for row in rows
            ]

        return page(await self.units.database.read(read), limit, lambda each: each.run)

    async def cancel(self, organization: Organization, action_id: str, within: Environments, user: str) -> BulkView:
        """The runs that have had their turn keep what came of it."""

        def cancel(unit: UnitOfWork) -> BulkView:
            row = _find(unit.connection, organization, action_id, within)
            if row.status is not BulkStatus.RUNNING:
                raise Conflict(f"Only a bulk action that is Running can be cancelled; this one is {row.status}.")
            end(row, BulkStatus.CANCELLED, unit.now, unit.limits.bulk_keep_days)
            row.cancelled_by = user
            bulk_actions.save(unit.connection, row)
            return bulk_view(row)

        return await self.units.run(cancel, [locks.bulk_action(action_id)], organization.id)
