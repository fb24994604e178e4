"""Queues and their entries, the broken ones among them."""

from functools import partial

from spider_coordinator.model.times import as_datetime
from spider_coordinator.services.resources.queue_entries import QueueOptions
from spider_coordinator.web.api import queue_routes as api
from spider_coordinator.web.console import resource_dialogs
from spider_coordinator.web.console.formatters import as_json, counted
from spider_coordinator.web.console.forms import Field, Form, Values, command, ticked
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, dialog, page
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.resources import EntryStatus

QUEUE = f"{ENVIRONMENT}/queues/{{name}}"
ENTRY = f"{QUEUE}/entries/{{id}}"
delete_queue = resource_dialogs.delete_dialog("queue", api.show_queue, api.remove_queue, "entries")


@page(f"{ENVIRONMENT}/queues", api.list_queues)
async def queues(visit: Visit) -> View:
    return View(
        "queues.html", "Queues", queues=await visit.page(api.list_queues), statuses=list(EntryStatus), live=True
    )


@page(QUEUE, api.list_entries)
async def queue(visit: Visit, name: str) -> View:
    shown, status = await visit.call(api.show_queue, name=name), visit.query.get("status", EntryStatus.SCHEDULED)
    return View(
        "queue.html",
        shown.name,
        queue=shown,
        status=status,
        now=as_datetime(visit.admission.coordinator.database.now()),
        statuses=list(EntryStatus),
        entries=await visit.page(api.list_entries, {"environment": visit.environment, "status": [status]}, name=name),
        crumbs=[("Queues", visit.at("queues"))],
        live=True,
    )


def _options(name: str, options: QueueOptions) -> list[Field]:
    modes = {
        "managed": "Managed: a trigger starts a run for each entry",
        "explicit": "Explicit: an activity takes entries",
    }
    schema = as_json(options.entry_schema) if options.entry_schema else ""
    once = "Otherwise an entry is removed when it is taken, and has one chance."
    return [
        resource_dialogs.name_field(name),
        Field("mode", "Mode", "radios", options.mode, choices=modes, required=True),
        Field("parallel", "Entries at once", "number", str(options.parallel), "In managed mode.", required=True),
        Field("keep_broken", "Keep broken entries", "checkbox", ticked(options.keep_broken), once),
        Field("entry_schema", "Schema of an entry", "json", schema, "A JSON Schema. Leave it empty to allow any."),
    ]


@dialog(f"{ENVIRONMENT}/new-queue", api.create_queue)
async def new_queue(visit: Visit) -> Form:
    submit = visit.submit_to(api.create_queue, "The queue is made.")
    return Form("New queue", "Create", visit.at("queues"), submit, _options("", QueueOptions()))


@dialog(f"{QUEUE}/settings", api.change_queue)
async def queue_settings(visit: Visit, name: str) -> Form:
    async def submit(values: Values) -> Redirect:
        changed = await visit.call(api.change_queue, name=name, body=values)
        return Redirect(visit.at("queues", changed.name), "The queue is saved.")

    shown = await visit.call(api.show_queue, name=name)
    return Form(f"Settings of {shown.name}", "Save", visit.at("queues", name), submit, _options(shown.name, shown))


@dialog(f"{QUEUE}/add", api.add_entries)
async def add_entry(visit: Visit, name: str) -> Form:
    async def submit(values: Values) -> Redirect:
        body = {"environment": visit.environment, "values": [values["values"]], "delay": values["delay"] or 0}
        await visit.call(api.add_entries, name=name, body=body)
        return Redirect(flash="The entry is added.")

    fields = [
        Field("values", "Value", "json", help="As JSON.", required=True),
        Field("delay", "Delay", "duration", help="Until it may be taken, such as 10m."),
    ]
    return Form(f"Add an entry in {visit.environment}", "Add", visit.at("queues", name), submit, fields)


@dialog(f"{QUEUE}/purge", api.purge_entries)
async def purge_entries(visit: Visit, name: str) -> Form:
    wanted = {"environment": visit.environment, "status": visit.query.get("status", EntryStatus.SUCCESS)}

    async def submit(_: Values) -> Redirect:
        purged = await visit.call(api.purge_entries, name=name, body=wanted)
        return Redirect(flash=f"Deleted: {counted(purged.entries, 'entry', 'entries')}.")

    text = f"Every entry of {name} in {visit.environment} that is {wanted['status']} is deleted, for good."
    return Form("Delete all these entries?", "Delete all", visit.at("queues", name), submit, text=text, dangerous=True)


@dialog(ENTRY, api.edit_entry)
async def edit_entry(visit: Visit, name: str, id: str) -> Form:
    entry = await visit.call(api.show_entry, name=name, id=id)
    field = Field("value", "Value", "json", as_json(entry.value), "As JSON.", required=True)
    submit = visit.submit_to(api.edit_entry, "The entry is saved.", name=name, id=id)
    return Form(
        "Edit the entry", "Save", visit.at("queues", name, status=entry.status), submit, [field], entry.reason or ""
    )


@dialog(f"{ENTRY}/queue-again", api.queue_entry_again)
async def queue_again(visit: Visit, name: str, id: str) -> Form:
    act = partial(visit.call, api.queue_entry_again, name=name, id=id)
    return command("Queue again", visit.at("queues", name), act, "The entry is queued again.")


@dialog(f"{ENTRY}/delete", api.remove_entry)
async def delete_entry(visit: Visit, name: str, id: str) -> Form:
    act = partial(visit.call, api.remove_entry, name=name, id=id)
    return command(
        "Delete this entry?", visit.at("queues", name), act, "The entry is deleted.", "It is deleted for good."
    )
