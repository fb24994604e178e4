"""Triggers as publishing sets them up, and as people see and steer them."""

import secrets
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from spider_coordinator.language.plan import FORM, POLL, QUEUE, WEBHOOK, ActivityStep, Plan, Trigger
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.requests import Request
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.accounts.tokens import digest
from spider_coordinator.services.resources.queue_entries import options_of
from spider_coordinator.services.runs.live_run import LiveRun
from spider_coordinator.services.triggers import firing, webhooks
from spider_coordinator.services.triggers.fired_times import next_firing
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, processes, triggers
from spider_coordinator.store.keyring import CannotUnseal, Keyring
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.processes import ProcessRow
from spider_coordinator.store.triggers import TriggerRow
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import BadValue, encode_value

ADDRESSES = {WEBHOOK: "/api/v1/hooks/", FORM: "/api/v1/forms/"}
_TIMES_SHOWN = 5


class TriggerView(Contract):
    id: str = Field(description="As in the file")
    name: str
    process: str
    environment: str
    kind: str = Field(description="schedule, webhook, form, queue or trigger")
    source: str | None = Field(description="The schedule with its zone, the queue, or the module's trigger")
    paused: bool
    next_times: list[datetime]
    address: str | None = Field(description="The secret path of a webhook or form, for those who manage triggers")
    problem: str | None = Field(description="Why it cannot fire, or its address cannot be shown")


class TriggerDetails(TriggerView):
    state: Any = Field(description="What a module's trigger has saved")


class TriggerChanges(Request):
    paused: bool = False
    state: Any = Field(default=None, description="Replaces what a module's trigger has saved; null starts it afresh")


def _kind(trigger: Trigger) -> str:
    step = trigger.node.step
    return f"{step.reference.module}/{step.reference.activity}" if isinstance(step, ActivityStep) else trigger.kind


def put_in_force(unit: UnitOfWork, organization: Organization, process_id: str, version_id: str, plan: Plan) -> None:
    """A trigger with the same id, environment and kind as an earlier one keeps its state, its address and its pause."""
    connection = unit.connection
    known = {(row.name, row.environment, row.kind): row for row in triggers.matching(connection, process_id=process_id)}
    for trigger in plan.triggers.values():
        identity = (trigger.id, environment_named(connection, organization, trigger.environment.text), _kind(trigger))
        earlier = None
        if row := known.pop(identity, None):
            earlier = firing.planned(connection, unit.plans, row) if row.version_id else None
            triggers.change(connection, row.id, version_id=version_id)
        else:
            triggers.add(
                connection, row := TriggerRow(unit.ids.new(), organization.id, process_id, *identity, version_id)
            )
            if trigger.kind in ADDRESSES:
                renew_address(unit, row)
        if not (
            earlier
            and earlier.recurs
            and (earlier.schedule, earlier.every_seconds) == (trigger.schedule, trigger.every_seconds)
        ):
            if trigger.schedule:  # the spans of another schedule would cover times that have never fired
                firing.recall_fired(unit, row, trigger.schedule, [])
            firing.arm(unit, replace(row, version_id=version_id))
    for row in known.values():
        triggers.change(connection, row.id, version_id=None, next_at=None)


def renew_address(unit: UnitOfWork, row: TriggerRow) -> None:
    if row.kind not in ADDRESSES:
        raise Conflict("Only a webhook or a form has an address.")
    secret = secrets.token_urlsafe(32)
    triggers.change(
        unit.connection, row.id, address_digest=digest(secret), sealed_address=unit.keyring.seal(secret, row.id)
    )


def find(connection: Connection, process: ProcessRow, name: str) -> TriggerRow:
    known = {row.name: row for row in triggers.in_force(connection, process_id=process.id)}
    if name not in known:
        raise NotFound(f"The latest version of '{process.name}' has no trigger '{name[:100]}'.{hint(name, known)}")
    return known[name]


def view(connection: Connection, plans: Plans, row: TriggerRow, keyring: Keyring | None) -> TriggerView:
    """Without the keyring it has no address."""
    trigger, times = firing.planned(connection, plans, row), [row.next_at] if row.next_at else []
    source = address = problem = None
    if schedule := trigger.schedule:
        source = f"{schedule.cron} ({schedule.zone})"
        fired = firing.fired(connection, row)
        while 0 < len(times) < _TIMES_SHOWN and (later := next_firing(fired, schedule, times[-1])):
            times.append(later)
    elif isinstance(trigger.node.step, ActivityStep):
        source = str(trigger.node.step.reference)
    elif trigger.queue:
        queue = firing.queue_of(connection, row)
        source = queue.name if queue else trigger.queue.text
        if queue is None:
            problem = "Its queue has not been made, or was deleted."
        elif options_of(queue).mode != "managed":
            problem = "Its queue is in explicit mode."
    elif keyring and row.sealed_address:
        try:
            address = ADDRESSES[row.kind] + keyring.unseal(row.sealed_address, row.id)
        except CannotUnseal as error:
            problem = f"Its address still works, but cannot be shown. {error}"
    return TriggerView(
        id=row.name,
        name=trigger.node.name,
        process=processes.by_id(connection, row.process_id).name,
        environment=row.environment,
        kind=trigger.kind,
        source=source,
        paused=row.paused,
        next_times=list(map(as_datetime, times)),
        address=address,
        problem=problem,
    )


def details(connection: Connection, plans: Plans, row: TriggerRow, keyring: Keyring | None) -> TriggerDetails:
    shown = view(connection, plans, row, keyring)
    state = from_json(triggers.state_of(connection, row.id)) if shown.kind == POLL else None
    return TriggerDetails(**dict(shown), state=state)


def change(unit: UnitOfWork, row: TriggerRow, changes: TriggerChanges) -> None:
    if "state" in changes.model_fields_set:
        if firing.planned(unit.connection, unit.plans, row).kind != POLL:
            raise Conflict("Only a module's trigger has a state.")
        firing.require_no_poll(unit, row.id)
        try:
            triggers.change(unit.connection, row.id, state=encode_value("state", changes.state, unit.limits.values))
        except BadValue as error:
            raise Invalid(str(error)) from None
    if "paused" in changes.model_fields_set and changes.paused != row.paused:
        triggers.change(unit.connection, row.id, paused=changes.paused)
        firing.arm(unit, replace(row, paused=changes.paused))


def fire_by_hand(unit: UnitOfWork, row: TriggerRow, body: Any) -> LiveRun:
    """Also while it is paused."""
    trigger = firing.planned(unit.connection, unit.plans, row)
    if trigger.kind in ADDRESSES:
        return firing.fire(unit, row, webhooks.given(unit, row, webhooks.Posted({} if body is None else body)))
    if body is not None:
        raise Invalid("Only a webhook or a form takes a body.")
    if trigger.kind == POLL:
        firing.require_no_poll(unit, row.id)
        return firing.fire(unit, row, {})
    if trigger.kind != QUEUE:
        return firing.fire_schedule(unit, row, trigger, unit.now)
    found = firing.next_entry(unit.connection, row)
    if found is None or found[1].due_at > unit.now or (run := firing.fire_entry(unit, row, *found)) is None:
        raise Conflict("The queue has no entry that is due, or no room to run one more.")
    return run
