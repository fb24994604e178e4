"""The dialogs that agents and pools have in common: overrides and maintenance windows."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, get_args

from spider_coordinator.model.agents import Arrangements
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.maintenance_windows import Day
from spider_coordinator.services.fleet.operations import AgentView
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import Page, Redirect, address, dialog
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.demands import normal_key

Finder = Callable[[Visit, str], Awaitable[Arrangements]]


def arrangement_dialogs(noun: str, find: Finder, change: Route) -> tuple[Page, ...]:
    """`noun` is `agent` or `pool`, which also names the id in the route's path."""
    subject = f"/{noun}s/{{{noun}}}"

    async def save(visit: Visit, path: dict[str, Any], found: Arrangements, **changes: Any) -> None:
        expected = {name: getattr(found, name) for name in changes}
        await visit.call(change, body=changes | {"expected": expected}, **path)

    @dialog(f"{subject}/override", change)
    async def set_override(visit: Visit, **path: str) -> Form:
        """It edits the override that the address names, if there is one. Otherwise it only adds."""
        found, named = await find(visit, path[noun]), visit.query.get("key", "")
        present = found.overrides.get(named)

        async def submit(values: Values) -> Redirect:
            try:
                key = normal_key(values["key"])
            except ValueError as error:
                raise Invalid(f"key: {error}") from None
            others = {each: value for each, value in found.overrides.items() if each != named}
            if key in others:
                raise Conflict(f"key: the {noun} has {key} already, as '{others[key]}'. Choose Edit beside it instead.")
            if key != named and isinstance(found, AgentView) and key in found.capabilities:
                source = "from its pool" if found.capability_sources[key] == "pool" else "as it reports"
                visit.confirm(f"The agent has {key} = {found.capabilities[key]}, {source}. Override that?", "Override")
            await save(visit, path, found, overrides=others | {key: (values["value"] or "").strip()})
            return Redirect(flash=f"The capability {key} is saved. It takes effect at once.")

        value = visit.query.get("value", present or "")
        fields = [
            Field("key", "Key", value=named, required=True, help="In any letter case."),
            Field("value", "Value", value=value, help="Compared as exact text: yes is not Yes."),
        ]
        text = "What is set on an agent beats what is set on its pool, and that beats what the agent reports."
        title = "Add or override a capability"
        if present is not None:
            title, text = f"Edit the capability {named}", f"It is now '{present}'. {text}"
        return Form(title, "Save", address(f"{noun}s", path[noun]), submit, fields, text)

    @dialog(f"{subject}/override/remove", change)
    async def remove_override(visit: Visit, **path: str) -> Form:
        found, removed = await find(visit, path[noun]), visit.query.get("key", "")
        if removed not in found.overrides:
            raise NotFound(f"The {noun} has no override {removed[:200]}. Somebody may have removed it.")
        others = {key: value for key, value in found.overrides.items() if key != removed}
        act, back = partial(save, visit, path, found, overrides=others), address(f"{noun}s", path[noun])
        return command(f"Remove the override {removed}", back, act, "The override is removed.")

    @dialog(f"{subject}/window", change)
    async def add_window(visit: Visit, **path: str) -> Form:
        async def submit(values: Values) -> Redirect:
            found = await find(visit, path[noun])
            if values in map(dict, found.windows):
                raise Conflict(f"The {noun} has this window already.")
            await save(visit, path, found, windows=[*found.windows, values])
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
        found = await find(visit, path[noun])
        others = [each for each in found.windows if dict(each) != visit.query]
        if others == found.windows:
            raise NotFound(f"The {noun} has no such window. Somebody may have removed it.")
        act = partial(save, visit, path, found, windows=others)
        return command("Remove the window", address(f"{noun}s", path[noun]), act, "The window is removed.")

    return set_override, remove_override, add_window, remove_window
