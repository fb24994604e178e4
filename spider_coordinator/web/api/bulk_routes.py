"""The routes for many runs at once: bulk actions, their dry runs, and the groups of failed runs."""

from pydantic import Field

from spider_coordinator.model.bulk import Outcome
from spider_coordinator.model.filters import Cause, RunFilter, Version
from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.bulk.operations import NewBulkAction
from spider_coordinator.services.bulk.orders import Order
from spider_coordinator.services.bulk.selection import Environments
from spider_coordinator.services.bulk.views import BulkView, OutcomeView, Preview
from spider_coordinator.services.runs.failure_groups import FailureGroup
from spider_coordinator.web.api.routing import ORGANIZATION, Call, Number, Paged, route
from spider_coordinator.web.api.scopes import Scope

ACTIONS = f"{ORGANIZATION}/bulk-actions"
ACTION = f"{ACTIONS}/{{id}}"
READ = (Permission.VIEW, Permission.RUN_ACTIONS)


class WhichGroups(Request):
    process: Text | None = None
    environment: Text | None = None
    version: Version | None = None
    node: Text | None = None
    cause: Cause | None = None
    cursor: Number = 0
    limit: int = Field(default=100, ge=1, le=1000)


class Checking(Request):
    check: Number | None = Field(default=None, description="Check only so many, the oldest. By default all")


class WhichOutcomes(Paged):
    outcome: Outcome | None = None


def _allowed(call: Call, order: Order) -> Environments:
    """Return the environments in which the user may give the command to one run."""
    within, editable = call.environments, call.environments_with(Permission.EDIT_VARIABLES)
    if order.outputs and editable is not None:
        within = editable if within is None else within & editable
    if (named := order.runs.environment) is not None or within == frozenset():
        call.require(Permission.EDIT_VARIABLES if order.outputs else Permission.RUN_ACTIONS, environment=named)
        call.require(Permission.RUN_ACTIONS, environment=named)
    return within


@route("list_failure_groups", "GET", f"{ORGANIZATION}/failure-groups", Permission.VIEW, scope=Scope.EACH)
async def list_failure_groups(call: Call, query: WhichGroups) -> Page[FailureGroup]:
    """Group the runs that are Failed by process, environment, node and cause. The largest group comes first."""
    wanted = RunFilter(**query.model_dump(exclude={"cursor", "limit"}), within=call.environments)
    return await call.coordinator.history.failure_groups(call.organization, wanted, query.cursor, query.limit)


@route("preview_bulk_action", "POST", f"{ORGANIZATION}/bulk-previews", Permission.RUN_ACTIONS, scope=Scope.EACH)
async def preview_bulk_action(call: Call, query: Checking, body: Order) -> Preview:
    """Count the runs that a bulk action would take, and name those that would refuse it. This changes nothing."""
    selection = call.coordinator.bulk_actions.selection
    return await selection.preview(call.organization, body, _allowed(call, body), query.check, call.has_hung_up)


@route(
    "start_bulk_action",
    "POST",
    ACTIONS,
    Permission.RUN_ACTIONS,
    scope=Scope.EACH,
    status=201,
    headers={"Idempotency-Key": "A repeated request with this key gets the same bulk action"},
)
async def start_bulk_action(call: Call, body: NewBulkAction) -> BulkView:
    """Retry, move, skip or abort the runs that match now. It answers at once, and goes on in the coordinator."""
    within = _allowed(call, body)
    return await call.coordinator.bulk_actions.start(
        call.organization, body, within, call.user.name, call.idempotency_key
    )


@route("list_bulk_actions", "GET", ACTIONS, *READ, scope=Scope.EACH)
async def list_bulk_actions(call: Call, query: Paged) -> Page[BulkView]:
    """List bulk actions, newest first."""
    return await call.coordinator.bulk_actions.list_all(call.organization, call.environments, query.cursor, query.limit)


@route("show_bulk_action", "GET", ACTION, *READ, scope=Scope.EACH)
async def show_bulk_action(call: Call, id: str) -> BulkView:
    """Show a bulk action, and how far it is."""
    return await call.coordinator.bulk_actions.show(call.organization, id, call.environments)


@route("list_bulk_outcomes", "GET", f"{ACTION}/runs", *READ, scope=Scope.EACH)
async def list_bulk_outcomes(call: Call, id: str, query: WhichOutcomes) -> Page[OutcomeView]:
    """List the runs that have had their turn, oldest first, and what came of it."""
    return await call.coordinator.bulk_actions.outcomes(
        call.organization, id, call.environments, query.outcome, query.cursor, query.limit
    )


@route("cancel_bulk_action", "POST", f"{ACTION}/cancel", Permission.RUN_ACTIONS, scope=Scope.EACH)
async def cancel_bulk_action(call: Call, id: str) -> BulkView:
    """Leave alone the runs that have not had their turn."""
    return await call.coordinator.bulk_actions.cancel(call.organization, id, call.environments, call.user.name)
