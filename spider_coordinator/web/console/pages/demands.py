"""The dialogs that change a definition's demands."""

from functools import partial
from typing import Any

from pydantic_core import to_json

from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.services.catalogue.descriptions import shown_demands
from spider_coordinator.web.api import process_routes as api
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, dialog
from spider_coordinator.web.console.visit import Visit
from spider_sdk.contracts.demands import Demands, Test, normal_key

DEMANDS = f"{ENVIRONMENT}/processes/{{name}}/demands"
_TESTS = (
    ("any", "has any value"),
    ("is", "is exactly"),
    ("not", "is not"),
    ("one_of", "is one of"),
    ("at_least", "is at least the number"),
    ("version", "is a version in the range"),
)


async def _where(visit: Visit, name: str) -> dict[str, str]:
    """A process that has only a draft is in no environment yet."""
    return {"environment": visit.environment} if (await visit.call(api.show_process, name=name)).version else {}


async def _demands(visit: Visit, name: str, needed: str | None = None) -> Demands:
    demands: Demands = (await visit.call(api.show_process, name=name, query=await _where(visit, name))).demands
    if needed is not None and needed not in demands:
        raise NotFound(f"The definition has no demand on {needed[:200]}. Somebody may have removed it.")
    return demands


async def _replace(visit: Visit, name: str, demands: Demands, removed: str | None, added: dict[str, Any]) -> None:
    kept = {key: wanted for key, wanted in demands.items() if key != removed}
    query = await _where(visit, name) | {"expected": to_json(demands).decode()}
    await visit.call(api.set_demands, name=name, query=query, body=kept | added)


def _typed(wanted: str | Test | None) -> tuple[str, str]:
    """Return the test and the value that the form shows for a demand. Of a test with several parts, the first."""
    if not isinstance(wanted, Test):
        return ("any", "") if wanted is None else ("is", wanted)
    test, value = next(iter(wanted.model_dump().items()))
    return test, ", ".join(value) if test == "one_of" else str(value).removesuffix(".0" if test == "at_least" else "")


def _wanted(test: str, value: str | None) -> Any:
    if (value is None) != (test == "any"):
        raise Invalid("value: this is required." if value is None else "value: leave it empty, or choose a test.")
    if value is None or test == "is":
        return value
    return {test: [each.strip() for each in value.split(",")] if test == "one_of" else value}


def _demand_form(visit: Visit, name: str, demands: Demands, edited: str | None) -> Form:
    shown = _typed(demands[edited]) if edited else ("is", "")

    async def submit(values: Values) -> Redirect:
        try:
            key = normal_key(values["key"])
        except ValueError as error:
            raise Invalid(f"key: {error}") from None
        if key != edited and key in demands:
            raise Conflict(f"key: there is already a demand on {key}. Choose Edit beside it to change it.")
        # The fields cannot hold every demand, so one that is only renamed is kept as it is.
        is_kept = edited and (values["test"], values["value"] or "") == shown
        wanted = demands[edited] if edited and is_kept else _wanted(values["test"], values["value"])
        try:
            await _replace(visit, name, demands, edited, {key: wanted})
        except Invalid as error:
            raise Invalid(f"value: {str(error).rpartition(': ')[2]}") from None
        return Redirect(flash="The demand is saved. It reaches waiting nodes at once.")

    fields = [
        Field("key", "Capability", value=edited or "", required=True, help="Such as office or network.erp."),
        Field("test", "Test", "select", shown[0], choices=dict(_TESTS)),
        Field("value", "Value", value=shown[1], help="Put commas between several. A range is like >=2019,<2025."),
    ]
    back = visit.at("processes", name, "demands")
    if edited is None:
        return Form("Add demand", "Add demand", back, submit, fields)
    return Form("Edit demand", "Save", back, submit, fields, f"It is now: {shown_demands({edited: demands[edited]})}.")


@dialog(f"{DEMANDS}/add", api.set_demands)
async def add_demand(visit: Visit, name: str) -> Form:
    return _demand_form(visit, name, await _demands(visit, name), None)


@dialog(f"{DEMANDS}/edit", api.set_demands)
async def edit_demand(visit: Visit, name: str) -> Form:
    key = visit.query.get("key", "")
    return _demand_form(visit, name, await _demands(visit, name, key), key)


@dialog(f"{DEMANDS}/remove", api.set_demands)
async def remove_demand(visit: Visit, name: str) -> Form:
    key = visit.query.get("key", "")
    act = partial(_replace, visit, name, await _demands(visit, name, key), key, {})
    return command(f"Remove the demand {key}", visit.at("processes", name, "demands"), act, "The demand is removed.")
