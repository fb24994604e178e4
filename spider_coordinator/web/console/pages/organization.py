"""One organization: its members, roles, environments, settings and audit trail."""

from functools import partial
from typing import Any

from spider_coordinator.model.permissions import Permission
from spider_coordinator.web.api import organization_routes as api
from spider_coordinator.web.api import oversight_routes
from spider_coordinator.web.console.forms import Field, Form, Values, command
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, View, address, dialog, page
from spider_coordinator.web.console.visit import Visit

HOME = f"{ENVIRONMENT}/organization"


def _tab(visit: Visit, tab: str, **values: Any) -> View:
    return View(f"organization_{tab}.html", f"Organization {visit.org}", **values)


@page(HOME, api.list_members)
async def members(visit: Visit) -> View:
    return _tab(visit, "members", members=await visit.page(api.list_members))


@page(f"{HOME}/roles", api.list_roles)
async def roles(visit: Visit) -> View:
    return _tab(visit, "roles", roles=await visit.page(api.list_roles))


@page(f"{HOME}/settings", api.change_organization)
async def organization_settings(visit: Visit) -> View:
    return _tab(visit, "settings", organization=await visit.call(api.show_organization))


@page(f"{HOME}/audit", oversight_routes.list_audit)
async def organization_audit(visit: Visit) -> View:
    return _tab(
        visit, "audit", entries=await visit.page(oversight_routes.list_audit, {"user": visit.query.get("user")})
    )


@dialog(f"{HOME}/member", api.save_member)
async def save_member(visit: Visit) -> Form:
    known = next((each for each in await visit.all(api.list_members) if each.name == visit.query.get("name")), None)
    choices = [role.name for role in await visit.all(api.list_roles)]
    fields = [Field("roles", "Roles", "checkboxes", known.roles if known else [], required=True, choices=choices)]
    if not known:
        advice = "Only for someone who is not a user yet. At least 10 characters."
        fields = [Field("name", "Name", required=True), Field("password", "Password", "password", help=advice), *fields]
    submit = visit.submit_to(api.save_member, "The member is saved.", {"name": known.name} if known else {})
    return Form(f"Roles of {known.name}" if known else "Add a member", "Save", visit.at("organization"), submit, fields)


@dialog(f"{HOME}/members/{{name}}/remove", api.remove_member)
async def remove_member(visit: Visit, name: str) -> Form:
    act, warning = partial(visit.call, api.remove_member, name=name), f"They lose all their roles in {visit.org}."
    return command(f"Remove {name}?", visit.at("organization"), act, "The member is removed.", warning)


@dialog(f"{HOME}/role", api.save_role)
async def save_role(visit: Visit) -> Form:
    known = next((each for each in await visit.all(api.list_roles) if each.name == visit.query.get("name")), None)
    processes, advice = "\n".join(known.processes or ()) if known else "", "One name on a line. Leave it empty for all."
    fields = [
        *([] if known else [Field("name", "Name", required=True)]),
        Field("permissions", "Permissions", "checkboxes", known.permissions if known else [], choices=list(Permission)),
        Field("processes", "The processes that it may start", "lines", processes, advice),
    ]

    async def submit(values: Values) -> Redirect:
        # An empty field would turn a role that may start no process into one that may start all.
        if known and known.processes == [] and values["processes"] is None:
            values["processes"] = []
        await visit.call(api.save_role, body=({"name": known.name} if known else {}) | values)
        return Redirect(flash="The role is saved.")

    return Form(
        f"Role {known.name}" if known else "New role", "Save", visit.at("organization", "roles"), submit, fields
    )


@dialog(f"{HOME}/roles/{{name}}/remove", api.remove_role)
async def remove_role(visit: Visit, name: str) -> Form:
    act, warning = partial(visit.call, api.remove_role, name=name), "Only a role that nobody has can be removed."
    return command(f"Remove {name}?", visit.at("organization", "roles"), act, "The role is removed.", warning)


@dialog(f"{HOME}/settings/edit", api.change_organization)
async def edit_organization(visit: Visit) -> Form:
    shown = await visit.call(api.show_organization)
    when = {"on-failure": "When an activity fails", "always": "Always", "never": "Never"}
    fields = [
        Field(
            "screenshots",
            "Screenshots",
            "radios",
            shown.screenshots,
            "A process or a node can say otherwise.",
            True,
            when,
        ),
        Field(
            "support_email", "Support e-mail address", value=shown.support_email or "", help="For notices of issues."
        ),
    ]
    submit = visit.submit_to(api.change_organization, "The settings are saved.")
    return Form(f"Settings of {visit.org}", "Save", visit.at("organization", "settings"), submit, fields)


@dialog(f"{HOME}/new-environment", api.add_environment)
async def new_environment(visit: Visit) -> Form:
    submit, back = (
        visit.submit_to(api.add_environment, "The environment is added."),
        visit.at("organization", "settings"),
    )
    return Form("New environment", "Create", back, submit, [Field("name", "Name", required=True)])


@dialog(f"{HOME}/environments/{{name}}/remove", api.remove_environment)
async def remove_environment(visit: Visit, name: str) -> Form:
    warning = "Its connection settings, items, counter values and queue entries are deleted with it, for good."
    act, back = (
        partial(visit.call, api.remove_environment, name=name),
        address("orgs", visit.org, "-", "organization", "settings"),
    )
    return command(f"Remove {name}?", back, act, "The environment is removed.", warning, gone=True)
