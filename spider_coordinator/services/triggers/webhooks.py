"""What is posted to the secret address of a webhook or a public form."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field
from pydantic_core import from_json, to_json

from spider_coordinator.language.expressions import Budget, ExpressionError
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.statuses import Status
from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.accounts.tokens import digest
from spider_coordinator.services.runs.starting import completed
from spider_coordinator.services.runs.tasks import NOT_VALID
from spider_coordinator.services.triggers import firing
from spider_coordinator.services.triggers.launching import STARTED
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, history, runs, triggers, variables
from spider_coordinator.store.plans import Plans
from spider_coordinator.store.triggers import TriggerRow
from spider_sdk.contracts.model import Contract


@dataclass(frozen=True)
class Posted:
    body: Any
    query: dict[str, str | list[str]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


class Receipt(Contract):
    trigger_run: str
    runs: list[str] = Field(description="The ids of the runs that it has started")


class PublicForm(Contract):
    title: str
    description: str
    fields: dict[str, Any] = Field(description="The JSON Schema of an object with a property per field")


def at_address(connection: Connection, kind: str, secret: str) -> TriggerRow:
    found = triggers.in_force(connection, address_digest=digest(secret), kind=kind)
    if not found:
        raise NotFound(f"There is no {kind} at this address.")
    if found[0].paused:
        raise Conflict(f"This {kind} is paused, and takes nothing now.")
    return found[0]


def expected(connection: Connection, plans: Plans, row: TriggerRow) -> Fields:
    """The types that fields which come as text are read as."""
    form = firing.planned(connection, plans, row).form
    return form.fields if form else plans.get(connection, row.version_id or "").plan.parameters


def public_form(connection: Connection, plans: Plans, limits: Limits, row: TriggerRow, now: float) -> PublicForm:
    plan, form = plans.get(connection, row.version_id or "").plan, firing.planned(connection, plans, row).form
    assert form
    texts = {"title": plan.title, "description": ""}
    for name, formula in form.parts.items():
        with suppress(ExpressionError):
            texts[name] = str(formula.evaluate({}, Budget.within(limits), as_datetime(now), {"type": "string"}))
    return PublicForm(**texts, fields=form.fields.schema)


def given(unit: UnitOfWork, row: TriggerRow, posted: Posted) -> dict[str, Any]:
    """The variables of the trigger run. Raises Invalid if the answers to a form do not fit."""
    form = firing.planned(unit.connection, unit.plans, row).form
    if form is None:
        return {"body": posted.body, "query": posted.query, "headers": posted.headers}
    if not isinstance(posted.body, dict):
        raise Invalid("The answers must be an object, with a key for each field.")
    return {"answers": completed(unit, row.organization_id, form.fields, posted.body, "field", NOT_VALID)[0]}


def receive(unit: UnitOfWork, kind: str, secret: str, posted: Posted, key: str | None) -> str:
    """Return the trigger run's id. Repeating a request with the same key gives the one that the first one made."""
    row = at_address(unit.connection, kind, secret)
    scoped = key and f"{row.id} {key}"
    request = key and hashlib.sha256(to_json([posted.body, posted.query])).hexdigest()
    if scoped and (earlier := runs.find_by_idempotency_key(unit.connection, row.organization_id, scoped)):
        if earlier.request_digest != request:
            raise Invalid("This Idempotency-Key was used with a different request.")
        return earlier.id
    return firing.fire(unit, row, given(unit, row, posted), idempotency_key=scoped, request_digest=request).row.id


def receipt(connection: Connection, run_id: str) -> Receipt:
    """Raises Invalid if the trigger run has failed. It stays on record, so that a person can mend and retry it."""
    for node in history.list_nodes(connection, run_id, 0, 1, history.NodeFilter([Status.FAILED])):
        raise Invalid(f"No run was started. {node.failure.message if node.failure else ''}")
    return Receipt(trigger_run=run_id, runs=from_json(variables.read(connection, run_id, 0, STARTED) or "[]"))
