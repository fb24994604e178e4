"""Triggers, and what can be done to one."""

from functools import partial
from typing import Any

from spider_coordinator.language.plan import WEBHOOK
from spider_coordinator.model.statuses import Status
from spider_coordinator.services.runs.views import RunView
from spider_coordinator.web.api import run_routes, trigger_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import as_json, counted
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, dialog, page
from spider_coordinator.web.console.schema_form import SchemaForm
from spider_coordinator.web.console.visit import Visit

TRIGGER = f"{ENVIRONMENT}/triggers/{{name}}/{{trigger}}"


@page(f"{ENVIRONMENT}/triggers", trigger_routes.list_triggers)
async def triggers(visit: Visit) -> View:
    found = await visit.page(trigger_routes.list_triggers, {"environment": visit.environment})
    return View("triggers.html", "Triggers", triggers=found, live=True)


def _which(visit: Visit, name: str, trigger: str) -> dict[str, Any]:
    return {"name": name, "trigger": trigger, "query": {"environment": visit.environment}}


@page(TRIGGER, trigger_routes.show_trigger)
async def trigger(visit: Visit, name: str, trigger: str) -> View:
    in_force = await visit.all(trigger_routes.list_triggers, {"process": name})
    places, runs = [each.environment for each in in_force if each.id == trigger], None
    # A link from another environment's page leads to where the trigger is.
    if places and visit.environment not in places:
        visit.environment = places[0]
    shown = await visit.call(trigger_routes.show_trigger, **_which(visit, name, trigger))
    if visit.may(trigger_routes.list_trigger_runs):
        runs = await visit.page(
            trigger_routes.list_trigger_runs,
            {"process": name, "trigger": trigger, "environment": shown.environment, "variables": False},
        )
    return View(
        "trigger.html", shown.name, trigger=shown, runs=runs, crumbs=[("Triggers", visit.at("triggers"))], live=True
    )


def _pause_form(visit: Visit, name: str, trigger: str, paused: bool) -> Form:
    act = partial(visit.call, trigger_routes.change_trigger, **_which(visit, name, trigger), body={"paused": paused})
    title, done = ("Pause", "paused") if paused else ("Resume", "resumed")
    return command(title, visit.at("triggers", name, trigger), act, f"The trigger is {done}.")


@dialog(f"{TRIGGER}/pause", trigger_routes.change_trigger)
async def pause_trigger(visit: Visit, name: str, trigger: str) -> Form:
    return _pause_form(visit, name, trigger, True)


@dialog(f"{TRIGGER}/resume", trigger_routes.change_trigger)
async def resume_trigger(visit: Visit, name: str, trigger: str) -> Form:
    return _pause_form(visit, name, trigger, False)


@dialog(f"{TRIGGER}/fire", trigger_routes.fire_trigger)
async def fire_trigger(visit: Visit, name: str, trigger: str) -> Form:
    shown = await visit.call(trigger_routes.show_trigger, **_which(visit, name, trigger))
    schema_form = SchemaForm(shown.fields) if shown.fields is not None else None

    async def submit(values: Values) -> Redirect:
        body = {"body": await schema_form.answers(visit, values)} if schema_form else values
        run = await visit.call(trigger_routes.fire_trigger, **_which(visit, name, trigger), body=body)
        return Redirect(visit.at("runs", run.id) if visit.may(run_routes.show_run) else None, _outcome(run))

    fields = [Field("body", "Body", "json", "{}", "As JSON.")] if shown.kind == WEBHOOK else []
    text = f"This starts {name} in {shown.environment}, as if the trigger had fired by itself."
    if shown.sends:
        text = f"This sends the message {shown.sends} in {shown.environment}, as if the trigger had fired by itself."
    back = visit.at("triggers", name, trigger)
    return Form("Fire now", "Fire now", back, submit, schema_form.fields if schema_form else fields, text)


def _outcome(run: RunView) -> str:
    if run.status is Status.FAILED:
        return "Nothing was started: the trigger run has failed."
    if run.started_runs is None or run.started_runs.total is None:
        return f"The trigger run is {run.status}, and has started nothing yet."
    if run.started_runs.messages is not None:
        return f"The trigger has sent {counted(run.started_runs.messages, 'message')}."
    if run.started_runs.skipped:
        return "Nothing was started: a run of this trigger is still going, and its overlap is skip."
    return f"The trigger has started {counted(run.started_runs.total, 'run')}."


@dialog(f"{TRIGGER}/renew-address", trigger_routes.renew_address)
async def renew_address(visit: Visit, name: str, trigger: str) -> Form:
    act = partial(visit.call, trigger_routes.renew_address, **_which(visit, name, trigger))
    back = visit.at("triggers", name, trigger)
    return command("Renew the address?", back, act, "The address is renewed.", "The present one stops working at once.")


@dialog(f"{TRIGGER}/state", trigger_routes.change_trigger)
async def edit_state(visit: Visit, name: str, trigger: str) -> Form:
    state = (await visit.call(trigger_routes.show_trigger, **_which(visit, name, trigger))).state
    field = Field("state", "Saved state", "json", as_json(state), "As JSON. With null the trigger starts afresh.")
    submit = visit.submit_to(
        trigger_routes.change_trigger, "The state is saved.", {"if_state": state}, **_which(visit, name, trigger)
    )
    return Form("Edit the saved state", "Save", visit.at("triggers", name, trigger), submit, [field])
