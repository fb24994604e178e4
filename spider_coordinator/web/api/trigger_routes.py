"""The routes for triggers and their runs, and the secret addresses of webhooks and public forms."""

import time
from collections.abc import Callable
from typing import Any

from pydantic import Field

from spider_coordinator.language.plan import FORM, WEBHOOK
from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.processes import operations as process_operations
from spider_coordinator.services.runs import views
from spider_coordinator.services.runs.views import RunView
from spider_coordinator.services.triggers import operations, webhooks
from spider_coordinator.services.triggers.operations import TriggerChanges, TriggerDetails, TriggerView
from spider_coordinator.services.triggers.webhooks import Posted, PublicForm, Receipt
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, triggers
from spider_coordinator.store.keyring import Keyring
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.store.triggers import TriggerRow
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.process_routes import PROCESS
from spider_coordinator.web.api.request_bodies import headers_of, query_of, read_posted
from spider_coordinator.web.api.routing import API, ORGANIZATION, Call, Paged, route
from spider_coordinator.web.api.run_routes import ListRuns, as_allowed

TRIGGER = f"{PROCESS}/triggers/{{trigger}}"
MANAGE = Permission.MANAGE_RESOURCES
_REPEATABLE = {"Idempotency-Key": "A repeated request with this key starts nothing more"}


class WhichTriggers(Paged):
    process: Text | None = None
    environment: Text | None = None


class Firing(Request):
    body: Any = Field(default=None, description="For a webhook its body, and for a form its answers")


def _keyring(call: Call) -> Keyring | None:
    return call.coordinator.keyring if call.user.may(MANAGE, call.organization.id) else None


def _find(connection: Connection, call: Call, process: str, trigger: str) -> TriggerRow:
    return operations.find(connection, process_operations.find(connection, call.organization, process), trigger)


def _details(connection: Connection, call: Call, process: str, trigger: str) -> TriggerDetails:
    return operations.details(
        connection, call.coordinator.plans, _find(connection, call, process, trigger), _keyring(call)
    )


async def _change(
    call: Call, process: str, trigger: str, act: Callable[[UnitOfWork, TriggerRow], None]
) -> TriggerDetails:
    def change(unit: UnitOfWork) -> TriggerDetails:
        act(unit, _find(unit.connection, call, process, trigger))
        return _details(unit.connection, call, process, trigger)

    return await call.coordinator.units.run(change)


@route("list_triggers", "GET", f"{ORGANIZATION}/triggers", Permission.VIEW, MANAGE)
async def list_triggers(call: Call, query: WhichTriggers) -> Page[TriggerView]:
    """List the triggers of the processes' latest versions, with their next times."""

    def read(connection: Connection) -> Page[TriggerView]:
        wanted = {"organization_id": call.organization.id}
        if query.process:
            wanted["process_id"] = process_operations.find(connection, call.organization, query.process).id
        if query.environment:
            wanted["environment"] = environment_named(connection, call.organization, query.environment)
        rows = page_of(triggers.in_force(connection, **wanted), query.cursor, query.limit, lambda row: row.id)
        shown = [operations.view(connection, call.coordinator.plans, row, _keyring(call)) for row in rows.items]
        return Page(items=shown, next=rows.next)

    return await call.read(read)


@route("show_trigger", "GET", TRIGGER, Permission.VIEW, MANAGE)
async def show_trigger(call: Call, name: str, trigger: str) -> TriggerDetails:
    """Show a trigger, with its saved state."""
    return await call.read(lambda connection: _details(connection, call, name, trigger))


@route("change_trigger", "PATCH", TRIGGER, MANAGE)
async def change_trigger(call: Call, name: str, trigger: str, body: TriggerChanges) -> TriggerDetails:
    """Pause or resume a trigger, or replace its saved state. What is left out stays."""
    return await _change(call, name, trigger, lambda unit, row: operations.change(unit, row, body))


@route("renew_address", "POST", f"{TRIGGER}/renew-address", MANAGE)
async def renew_address(call: Call, name: str, trigger: str) -> TriggerDetails:
    """Give a webhook or form a new secret address. The old one stops working."""
    return await _change(call, name, trigger, operations.renew_address)


@route("fire_trigger", "POST", f"{TRIGGER}/fire", MANAGE, status=201)
async def fire_trigger(call: Call, name: str, trigger: str, body: Firing) -> RunView:
    """Fire a trigger now, also one that is paused. The answer is the trigger run."""

    def fire(transaction: Transaction) -> RunView:
        with call.coordinator.units.within(transaction) as unit:
            run = operations.fire_by_hand(unit, _find(unit.connection, call, name, trigger), body.body)
        return views.show_run(transaction.connection, call.organization, run.row.id)

    return as_allowed(call, await call.coordinator.database.write(fire))


@route("list_trigger_runs", "GET", f"{ORGANIZATION}/trigger-runs", Permission.VIEW)
async def list_trigger_runs(call: Call, query: ListRuns) -> Page[RunView]:
    """List trigger runs, newest first. The routes for one run serve a trigger run too."""

    def read(connection: Connection) -> Page[RunView]:
        wanted = query.as_filter(connection, call)._replace(trigger_runs=True)
        return views.list_runs(connection, call.organization, wanted, query.cursor, query.limit, query.variables)

    return await call.read(read)


async def receive(call: Call, kind: str, secret: str) -> Receipt:
    coordinator, request, key = call.coordinator, call.request, call.idempotency_key
    row = await call.read(lambda connection: webhooks.at_address(connection, kind, secret))
    coordinator.throttle.admit(row.id)
    fields = await call.read(lambda connection: webhooks.expected(connection, coordinator.plans, row))
    query = query_of(request) if kind == WEBHOOK else {}
    body = await read_posted(call, row.organization_id, fields, is_form=kind == FORM)
    posted = Posted(body, query, headers_of(request))
    run_id = await coordinator.units.run(lambda unit: webhooks.receive(unit, kind, secret, posted, key))
    return await call.read(lambda connection: webhooks.receipt(connection, run_id))


@route("call_webhook", "POST", f"{API}/hooks/{{secret}}", Access.ADDRESS, status=201, headers=_REPEATABLE)
async def call_webhook(call: Call, secret: str) -> Receipt:
    """Fire a webhook, with a body of JSON, text, a form that may have files, or one file."""
    return await receive(call, WEBHOOK, secret)


@route("show_public_form", "GET", f"{API}/forms/{{secret}}", Access.ADDRESS)
async def show_public_form(call: Call, secret: str) -> PublicForm:
    """Show what a public form asks."""
    plans, limits = call.coordinator.plans, call.coordinator.settings
    return await call.read(
        lambda each: webhooks.public_form(each, plans, limits, webhooks.at_address(each, FORM, secret), time.time())
    )


@route("submit_public_form", "POST", f"{API}/forms/{{secret}}", Access.ADDRESS, status=201, headers=_REPEATABLE)
async def submit_public_form(call: Call, secret: str) -> Receipt:
    """Submit a public form, as JSON or as a form that may have files."""
    return await receive(call, FORM, secret)
