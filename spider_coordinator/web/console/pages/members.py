"""An organization's members and roles."""

from collections.abc import Iterable, Sequence
from functools import partial

from spider_coordinator.model.errors import Invalid, NotFound
from spider_coordinator.model.permissions import ALLOWS, Permission, shown_roles
from spider_coordinator.services.accounts.members import MemberView
from spider_coordinator.web.api import organization_routes as api
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.forms import Form, Values, command
from spider_coordinator.web.console.pages.organization import HOME, tab
from spider_coordinator.web.console.routing import Redirect, View, address, dialog, page
from spider_coordinator.web.console.visit import Visit


@page(HOME, api.list_members)
async def members(visit: Visit) -> View:
    return tab(visit, "members", members=await visit.page(api.list_members))


@page(f"{HOME}/roles", api.list_roles)
async def roles(visit: Visit) -> View:
    return tab(visit, "roles", roles=await visit.page(api.list_roles))


async def _member(visit: Visit, name: str) -> MemberView:
    everyone: list[MemberView] = await visit.all(api.list_members)
    if found := next((each for each in everyone if each.name == name.lower()), None):
        return found
    raise NotFound(f"'{name[:200]}' is not a member of {visit.org}.")


def _gives_up_managing(visit: Visit, permissions: Iterable[Sequence[str]]) -> bool:
    """Ask first if the user, left with roles of these permissions, could not undo the change."""
    if visit.admission.user.is_administrator or any(api.MANAGE in each for each in permissions):
        return False
    visit.confirm(f"You would lose the permission {api.MANAGE}. Only someone else can give it back.", "Save anyway")
    return True


def _unlimited_roles(member: MemberView) -> list[str]:
    return [role for role in member.roles if role not in member.environments]


def _limits_field(roles: list[str], environments: list[str], limits: dict[str, list[str]]) -> Field:
    def cells(role: str = "", environment: str = "") -> list[Field]:
        return [
            Field("role", "Role", "select", role, choices=["", *roles]),
            Field("environment", "Only in", "select", environment, choices=["", *environments]),
        ]

    table = Field("environments", "Roles in some environments", "table", columns=cells())
    pairs = ((role, name) for role, names in limits.items() for name in names)
    table.rows = {str(number): table.row(str(number), cells(*pair)) for number, pair in enumerate(pairs)}
    return table


def _limits_in(rows: Iterable[list[str | None]], everywhere: list[str]) -> dict[str, list[str]]:
    limits: dict[str, list[str]] = {}
    for role, environment in rows:
        if not (role and environment):
            raise Invalid("environments: each row needs a role and an environment.")
        if role in everywhere:
            raise Invalid(f"environments: {role} is ticked for all environments. Untick it, or remove its row.")
        limits.setdefault(role, []).append(environment)
    if not (everywhere or limits):
        raise Invalid("roles: a member needs at least one role.")
    return limits


@dialog(f"{HOME}/member", api.save_member)
async def save_member(visit: Visit) -> Form:
    known = await _member(visit, visit.query["name"]) if "name" in visit.query else None
    allowed = {role.name: role.permissions for role in await visit.all(api.list_roles)}

    async def submit(values: Values) -> Redirect:
        everywhere, limits = values["roles"], _limits_in(values.pop("environments").values(), values["roles"])
        body = values | {"roles": [*everywhere, *limits]} | ({"environments": limits} if limits else {})
        if known is None:
            await visit.call(api.save_member, body=body | {"replace": False})
            return Redirect(flash="The member is added.")
        is_own = known.name == visit.admission.user.name
        leaves = is_own and _gives_up_managing(visit, (allowed.get(role, ()) for role in everywhere))
        await visit.call(api.save_member, body=body | {"name": known.name})
        return Redirect(address() if leaves else None, "The member is saved.")

    held, notes = _unlimited_roles(known) if known else [], {role: "; ".join(its) for role, its in allowed.items()}
    fields = [
        Field("roles", "Roles in all environments", "checkboxes", held, choices=list(allowed), notes=notes),
        _limits_field(list(allowed), visit.all_environments, known.environments if known else {}),
    ]
    if known:
        return Form(f"Roles of {known.name}", "Save", visit.at("organization"), submit, fields)
    advice = "Only for someone who is not a user yet. At least 10 characters."
    fields = [Field("name", "Name", required=True), Field("password", "Password", "password", help=advice), *fields]
    return Form("Add a member", "Add", visit.at("organization"), submit, fields)


@dialog(f"{HOME}/members/{{name}}/remove", api.remove_member)
async def remove_member(visit: Visit, name: str) -> Form:
    member, user = await _member(visit, name), visit.admission.user
    act, held = partial(visit.call, api.remove_member, name=member.name), shown_roles(member.roles, member.environments)
    if member.name == user.name and not user.is_administrator:
        warning = f"You lose your roles in {visit.org}: {held}. Only someone else can add you again."
        return command("Remove yourself?", address(), act, f"You have left {visit.org}.", warning, gone=True)
    warning = f"They lose their roles in {visit.org}: {held}."
    return command(f"Remove {member.name}?", visit.at("organization"), act, "The member is removed.", warning)


def _permissions_field(held: Sequence[str]) -> Field:
    notes = {str(permission): f"{text.replace('`', '')}." for permission, text in ALLOWS.items()}
    return Field("permissions", "Permissions", "checkboxes", list(held), choices=list(Permission), notes=notes)


async def _processes_field(visit: Visit, limit: list[str] | None) -> Field:
    names = await visit.all(api.list_process_names)
    # A role may name a process before it is published, and saving the form must not drop that name.
    unknown = {name: "There is no process of this name." for name in limit or () if name not in names}
    if limit == []:
        advice = "While none is ticked, this role may start none."
    elif names or unknown:
        advice = "With none ticked, Start runs is for all processes, also later ones."
    else:
        advice = "There is no process yet. Start runs is for all that will be published."
    choices = [*names, *unknown]
    return Field("processes", "Limit Start runs to", "checkboxes", limit or [], advice, choices=choices, notes=unknown)


@dialog(f"{HOME}/role", api.save_role)
async def save_role(visit: Visit) -> Form:
    by_name, name = {role.name: role for role in await visit.all(api.list_roles)}, visit.query.get("name")
    if name and name not in by_name:
        raise NotFound(f"There is no role '{name[:100]}'.")
    known, user = by_name.get(name), visit.admission.user
    limit = known.processes if known else None

    async def submit(values: Values) -> Redirect:
        # An empty field must not turn a role that may start no process into one that may start all.
        values["processes"] = values["processes"] or ([] if limit == [] else None)
        if known is None:
            await visit.call(api.save_role, body=values | {"replace": False})
            return Redirect(flash="The role is made.")
        own = [] if user.is_administrator else _unlimited_roles(await _member(visit, user.name))
        after = (values["permissions"] if role == name else by_name[role].permissions for role in own)
        leaves = _gives_up_managing(visit, after)
        await visit.call(api.save_role, body=values | {"name": name})
        return Redirect(address() if leaves else None, "The role is saved.")

    fields = [_permissions_field(known.permissions if known else ()), await _processes_field(visit, limit)]
    back = visit.at("organization", "roles")
    if known:
        return Form(f"Role {name}", "Save", back, submit, fields, "A change holds for all who have this role.")
    return Form("New role", "Create", back, submit, [Field("name", "Name", required=True), *fields])


@dialog(f"{HOME}/roles/{{name}}/remove", api.remove_role)
async def remove_role(visit: Visit, name: str) -> Form:
    act, warning = partial(visit.call, api.remove_role, name=name), "Only a role that nobody has can be removed."
    return command(f"Remove {name}?", visit.at("organization", "roles"), act, "The role is removed.", warning)
