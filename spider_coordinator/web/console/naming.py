"""The dialogs that connections, collections, counters and queues have in common."""

from functools import partial

from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.declaring import PLACE, Go, Page, dialog
from spider_coordinator.web.console.forms import Field, Form, Values, command
from spider_coordinator.web.console.visit import Visit


def name_field(value: str = "") -> Field:
    return Field("name", "Name", value=value, required=True, help="Process files refer to it by this name.")


def creating(noun: str, create: Route) -> Page:
    @dialog(f"{PLACE}/new-{noun}", create)
    async def new(visit: Visit) -> Form:
        submit = visit.sending(create, f"The {noun} is made.")
        return Form(f"New {noun}", "Create", visit.at(f"{noun}s"), submit, [name_field()])

    return new


def renaming(noun: str, change: Route, has_page: bool = True) -> Page:
    @dialog(f"{PLACE}/{noun}s/{{name}}/rename", change)
    async def rename(visit: Visit, name: str) -> Form:
        async def submit(values: Values) -> Go:
            renamed = await visit.call(change, name=name, body=values)
            return Go(visit.at(f"{noun}s", renamed.name) if has_page else None, f"The {noun} is renamed.")

        text = "Published processes keep it under its new name."
        return Form(f"Rename {name}", "Rename", visit.at(f"{noun}s"), submit, [name_field(name)], text)

    return rename


def deleting(noun: str, show: Route, remove: Route, contents: str) -> Page:
    @dialog(f"{PLACE}/{noun}s/{{name}}/delete", remove)
    async def delete(visit: Visit, name: str) -> Form:
        warning = f"This also deletes its {contents} in every environment, for good."
        if users := (await visit.call(show, name=name)).used_by:
            warning += f" The nodes that use it will fail, in: {', '.join(users)}."
        act = partial(visit.call, remove, name=name)
        return command(f"Delete {name}?", visit.at(f"{noun}s"), act, f"The {noun} is deleted.", warning, gone=True)

    return delete
