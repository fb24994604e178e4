"""The dialogs that agents and pools have in common: overrides and maintenance windows."""

from collections.abc import Awaitable, Callable
from typing import Any, get_args

from spider_coordinator.model.agents import Arrangements
from spider_coordinator.model.errors import Invalid
from spider_coordinator.model.maintenance_windows import Day
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.forms import Field, Form, Values, command
from spider_coordinator.web.console.routing import Page, Redirect, address, dialog
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.demands import normal_key

Finder = Callable[[Visit, str], Awaitable[Arrangements]]


def arrangement_dialogs(noun: str, find: Finder, change: Route) -> tuple[Page, ...]:
    """`noun` is `agent` or `pool`, which also names the id in the route's path."""
    subject = f"/{noun}s/{{{noun}}}"

    async def save(visit: Visit, path: dict[str, Any], **changes: Any) -> None:
        await visit.call(change, body=changes, **path)

    @dialog(f"{subject}/override", change)
    async def set_override(visit: Visit, **path: str) -> Form:
        async def submit(values: Values) -> Redirect:
            try:
                key = normal_key(values["key"].strip())
            except ValueError as error:
                raise Invalid(f"key: {error}") from None
            await save(visit, path, overrides=(await find(visit, path[noun])).overrides | {key: values["value"] or ""})
            return Redirect(flash=f"The capability {key} is saved. It takes effect at once.")

        fields = [
            Field("key", "Key", value=visit.query.get("key", ""), required=True, help="In any letter case."),
            Field("value", "Value", value=visit.query.get("value", ""), help="Compared as exact text: yes is not Yes."),
        ]
        text = "What is set on an agent beats what is set on its pool, and that beats what the agent reports."
        return Form("Add or override a capability", "Save", address(f"{noun}s", path[noun]), submit, fields, text)

    @dialog(f"{subject}/override/remove", change)
    async def remove_override(visit: Visit, **path: str) -> Form:
        async def act() -> None:
            overrides = (await find(visit, path[noun])).overrides
            await save(visit, path, overrides={key: value for key, value in overrides.items() if key != removed})

        removed = visit.query.get("key", "")
        return command(
            f"Remove the override {removed}", address(f"{noun}s", path[noun]), act, "The override is removed."
        )

    @dialog(f"{subject}/window", change)
    async def add_window(visit: Visit, **path: str) -> Form:
        async def submit(values: Values) -> Redirect:
            await save(visit, path, windows=[*(await find(visit, path[noun])).windows, values])
            return Redirect(flash="The window is added.")

        fields = [
            Field("day", "Day", "select", "Saturday", choices=get_args(Day)),
            Field("start", "From", "time", "23:00", required=True),
            Field(
                "end", "Until", "time", "04:00", "On the next day, unless it is later than the start.", required=True
            ),
            Field("zone", "Time zone", value=str(visit.zone), help="Such as Europe/Amsterdam.", required=True),
        ]
        text = "In a window an agent is Update: it finishes what it has, and takes nothing new."
        return Form("Add a weekly window", "Add", address(f"{noun}s", path[noun]), submit, fields, text)

    @dialog(f"{subject}/window/remove", change)
    async def remove_window(visit: Visit, **path: str) -> Form:
        async def act() -> None:
            windows = (await find(visit, path[noun])).windows
            await save(visit, path, windows=[each for each in windows if dict(each) != visit.query])

        return command("Remove the window", address(f"{noun}s", path[noun]), act, "The window is removed.")

    return set_override, remove_override, add_window, remove_window
