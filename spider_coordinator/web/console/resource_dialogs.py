"""The dialogs that connections, collections, counters and queues have in common."""

from dataclasses import replace
from functools import partial

from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Page, Redirect, dialog
from spider_coordinator.web.console.visit import Visit


def name_field(value: str = "") -> Field:
    return Field("name", "Name", value=value, required=True, help="Process files refer to it by this name.")


def create_dialog(noun: str, create: Route) -> Page:
    @dialog(f"{ENVIRONMENT}/new-{noun}", create)
    async def new(visit: Visit) -> Form:
        submit = visit.submit_to(create, f"The {noun} is made.")
        return Form(f"New {noun}", "Create", visit.at(f"{noun}s"), submit, [name_field()])

    return new


def rename_dialog(noun: str, change: Route, has_page: bool = True) -> Page:
    @dialog(f"{ENVIRONMENT}/{noun}s/{{name}}/rename", change)
    async def rename(visit: Visit, name: str) -> Form:
        async def submit(values: Values) -> Redirect:
            renamed = await visit.call(change, name=name, body=values)
            return Redirect(visit.at(f"{noun}s", renamed.name) if has_page else None, f"The {noun} is renamed.")

        text = "Published processes keep it under its new name."
        return Form(f"Rename {name}", "Rename", visit.at(f"{noun}s"), submit, [name_field(name)], text)

    return rename


def delete_dialog(noun: str, show: Route, remove: Route, contents: str) -> Page:
    @dialog(f"{ENVIRONMENT}/{noun}s/{{name}}/delete", remove)
    async def delete(visit: Visit, name: str) -> Form:
        warning = f"This also deletes its {contents} in every environment, for good."
        shown = await visit.call(show, name=name)
        if users := shown.used_by:
            warning += f" The nodes that use it will fail, in: {', '.join(users)}."
        act = partial(visit.call, remove, name=name)
        form = command(f"Delete {name}?", visit.at(f"{noun}s"), act, f"The {noun} is deleted.", warning, gone=True)
        return replace(form, about=shown.id)

    return delete
