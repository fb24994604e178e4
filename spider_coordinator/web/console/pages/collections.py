"""Collections with their items, and counters."""

from dataclasses import replace
from functools import partial

from spider_coordinator.model.errors import NotFound
from spider_coordinator.web.api import resource_routes as api
from spider_coordinator.web.console import resource_dialogs
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.form_state import CHANGED
from spider_coordinator.web.console.formatters import as_json, clipped
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, dialog, page
from spider_coordinator.web.console.visit import Visit

COLLECTION = f"{ENVIRONMENT}/collections/{{name}}"
new_collection = resource_dialogs.create_dialog("collection", api.create_collection)
rename_collection = resource_dialogs.rename_dialog("collection", api.rename_collection)
delete_collection = resource_dialogs.delete_dialog("collection", api.show_collection, api.remove_collection, "items")
new_counter = resource_dialogs.create_dialog("counter", api.create_counter)
rename_counter = resource_dialogs.rename_dialog("counter", api.rename_counter, has_page=False)
delete_counter = resource_dialogs.delete_dialog("counter", api.show_counter, api.remove_counter, "value")


@page(f"{ENVIRONMENT}/counters", api.list_counters)
async def counters(visit: Visit) -> View:
    return View("counters.html", "Counters", counters=await visit.page(api.list_counters), live=True)


@dialog(f"{ENVIRONMENT}/counters/{{name}}/value", api.set_counter)
async def set_counter(visit: Visit, name: str) -> Form:
    value = (await visit.call(api.show_counter, name=name)).values.get(visit.environment, 0)

    async def submit(values: Values) -> Redirect:
        body = values | {"environment": visit.environment} | ({} if CHANGED in visit.confirmed else {"if_value": value})
        counter = await visit.call(api.set_counter, name=name, body=body)
        return Redirect(flash=f"The counter is set to {counter.values[visit.environment]}.")

    field = Field("value", "Value", "number", str(value), required=True)
    return Form(
        f"Set {name} in {visit.environment}", "Set", visit.at("counters"), submit, [field], insisting="Set anyway"
    )


@page(f"{ENVIRONMENT}/collections", api.list_collections)
async def collections(visit: Visit) -> View:
    return View("collections.html", "Collections", collections=await visit.page(api.list_collections))


@page(COLLECTION, api.list_items)
async def collection(visit: Visit, name: str) -> View:
    shown = await visit.call(api.show_collection, name=name)
    found = await visit.page(
        api.list_items, {"environment": visit.environment, "prefix": visit.query.get("prefix")}, name=name
    )
    return View(
        "collection.html", shown.name, collection=shown, found=found, crumbs=[("Collections", visit.at("collections"))]
    )


@dialog(f"{COLLECTION}/item", api.set_item)
async def set_item(visit: Visit, name: str) -> Form:
    item = {"environment": visit.environment, "key": visit.query.get("key")}
    collection = await visit.call(api.show_collection, name=name)
    fields = [Field("value", "Value", "json", help="As JSON.", required=True)]
    title, text, condition = f"Add an item in {visit.environment}", "", {"if_absent": True}
    if item["key"] is None:
        fields.insert(0, Field("key", "Key", required=True))
    else:
        try:
            condition = {"if_value": (await visit.call(api.show_item, name=name, query=item)).value}
            title, fields[0].value = f"Edit {item['key']}", as_json(condition["if_value"])
        except NotFound:
            text = f"The item {item['key']} has been deleted. Saving adds it again."

    async def submit(values: Values) -> Redirect:
        saved = await visit.call(api.set_item, name=name, body=item | values | condition)
        return Redirect(
            flash=f"The item {clipped(saved.key, 100)} is {'saved' if 'if_value' in condition else 'added'}."
        )

    return Form(title, "Save", visit.at("collections", name), submit, fields, text, about=collection.id)


@dialog(f"{COLLECTION}/item/delete", api.remove_item)
async def delete_item(visit: Visit, name: str) -> Form:
    item = {"environment": visit.environment, "key": visit.query.get("key", "")}
    value = (await visit.call(api.show_item, name=name, query=item)).value
    act = partial(visit.call, api.remove_item, name=name, query=item)
    warning = f"It is deleted from {name} in {visit.environment}, for good:\n{clipped(as_json(value), 600)}"
    form = command(
        f"Delete the item {item['key']}?", visit.at("collections", name), act, "The item is deleted.", warning
    )
    return replace(form, about=value)
