"""Sets up the triggers of the version that an environment is given."""

import secrets
from dataclasses import replace

from spider_coordinator.language.plan import FORM, WEBHOOK, ActivityStep, Plan, Trigger
from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.accounts.tokens import digest
from spider_coordinator.services.triggers import firing
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import triggers
from spider_coordinator.store.processes import ProcessRow
from spider_coordinator.store.triggers import TriggerRow

ADDRESSES = {WEBHOOK: "/api/v1/hooks/", FORM: "/api/v1/forms/"}


def kind_of(trigger: Trigger) -> str:
    step = trigger.node.step
    return f"{step.reference.module}/{step.reference.activity}" if isinstance(step, ActivityStep) else trigger.kind


def put_in_force(unit: UnitOfWork, process: ProcessRow, environment: str, version_id: str, plan: Plan) -> None:
    """A trigger with the same id, environment and kind as an earlier one keeps its state, its address and its pause."""
    connection = unit.connection
    rows = triggers.matching(connection, process_id=process.id, environment=environment)
    known = {(row.name, row.environment, row.kind): row for row in rows}
    for trigger in plan.triggers_in(environment):
        identity = (trigger.id, environment, kind_of(trigger))
        earlier = None
        if row := known.pop(identity, None):
            earlier = firing.planned(connection, unit.plans, row) if row.version_id else None
            triggers.change(connection, row.id, version_id=version_id)
        else:
            row = TriggerRow(unit.ids.new(), process.organization_id, process.id, *identity, version_id)
            triggers.add(connection, row)
            if trigger.kind in ADDRESSES:
                renew_address(unit, row)
        if not (
            earlier
            and earlier.recurs
            and (earlier.schedule, earlier.every_seconds) == (trigger.schedule, trigger.every_seconds)
        ):
            if trigger.schedule:  # The spans of another schedule would cover times that have never fired.
                firing.recall_fired(unit, row, trigger.schedule, [])
            firing.arm(unit, replace(row, version_id=version_id))
    for row in known.values():
        switch_off(unit, id=row.id)


def switch_off(unit: UnitOfWork, **wanted: str) -> None:
    """They keep their addresses, pauses and states, for when they are in force again."""
    for row in triggers.in_force(unit.connection, **wanted):
        triggers.change(unit.connection, row.id, version_id=None, next_at=None)


def renew_address(unit: UnitOfWork, row: TriggerRow) -> None:
    if row.kind not in ADDRESSES:
        raise Conflict("Only a webhook or a form has an address.")
    secret = secrets.token_urlsafe(32)
    triggers.change(
        unit.connection, row.id, address_digest=digest(secret), sealed_address=unit.keyring.seal(secret, row.id)
    )
