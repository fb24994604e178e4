"""The routes for organizations, with their environments, roles and members."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pydantic import Field

from spider_coordinator.model.errors import NotFound
from spider_coordinator.model.paging import Page, page_of
from spider_coordinator.model.permissions import Grants, Permission
from spider_coordinator.model.requests import Label, Name, Request
from spider_coordinator.services.accounts import organizations, user_accounts
from spider_coordinator.services.accounts.organizations import (
    MemberView,
    OrganizationChanges,
    OrganizationView,
    RoleView,
)
from spider_coordinator.services.accounts.passwords import Password
from spider_coordinator.services.accounts.user_accounts import NewUser, UserName
from spider_coordinator.services.issues import form_issues
from spider_coordinator.store import Connection, accounts, users
from spider_coordinator.store.transaction import Transaction
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.routing import API, ORGANIZATION, Call, Paged, route

T = TypeVar("T")
MANAGE = Permission.MANAGE_ORGANIZATION


class NewOrganization(Request):
    name: Name


class NewEnvironment(Request):
    name: Label


class RoleBody(Grants):
    name: Label


class Membership(Request):
    name: UserName
    roles: list[Label] = Field(min_length=1, max_length=100)
    password: Password | None = Field(default=None, description="Makes a new user; 409 if the name is taken")


async def _regrant(call: Call, change: Callable[[Connection], T]) -> T:
    """Change who may do what. Open forms may lose the last user who can submit them, or gain one."""
    changed = await call.write(change)
    await form_issues.review(call.coordinator.database, call.coordinator.ids, call.organization.id)
    return changed


@route("list_organizations", "GET", f"{API}/orgs", Access.USER)
async def list_organizations(call: Call, query: Paged) -> Page[OrganizationView]:
    """List the organizations that the user belongs to."""

    def read(connection: Connection) -> Page[OrganizationView]:
        theirs = (each for each in accounts.organizations_by_id(connection).values() if call.user.belongs_to(each.id))
        views = (organizations.view(connection, each) for each in theirs)
        return page_of(views, query.cursor, query.limit, lambda view: view.name)

    return await call.read(read)


@route("create_organization", "POST", f"{API}/orgs", Access.ADMINISTRATOR, status=201)
async def create_organization(call: Call, body: NewOrganization) -> OrganizationView:
    """Make an organization, with environments Test and Production, four roles, and the module `spider`."""

    def create(transaction: Transaction) -> OrganizationView:
        organization = organizations.create(transaction.connection, call.coordinator.ids, body.name)
        with call.coordinator.units.within(transaction) as unit:
            unit.reload_catalogue()
        return organizations.view(transaction.connection, organization)

    return await call.coordinator.database.write(create)


@route("show_organization", "GET", ORGANIZATION, Access.MEMBER)
async def show_organization(call: Call) -> OrganizationView:
    """Show an organization."""
    return await call.read(lambda connection: organizations.view(connection, call.organization))


@route("change_organization", "PATCH", ORGANIZATION, MANAGE)
async def change_organization(call: Call, body: OrganizationChanges) -> OrganizationView:
    """Change an organization's settings. What is left out stays."""
    changes = body.model_dump(exclude_unset=True)

    def change(connection: Connection) -> OrganizationView:
        accounts.change_organization(connection, call.organization.id, **changes)
        return organizations.view(connection, replace(call.organization, **changes))

    return await call.write(change)


@route("add_environment", "POST", f"{ORGANIZATION}/environments", MANAGE, status=201)
async def add_environment(call: Call, body: NewEnvironment) -> OrganizationView:
    """Add an environment."""
    return await call.write(lambda connection: organizations.add_environment(connection, call.organization, body.name))


@route("remove_environment", "DELETE", f"{ORGANIZATION}/environments/{{name}}", MANAGE)
async def remove_environment(call: Call, name: str) -> OrganizationView:
    """Remove an environment that has no runs."""
    return await call.write(lambda connection: organizations.remove_environment(connection, call.organization, name))


@route("list_roles", "GET", f"{ORGANIZATION}/roles", MANAGE)
async def list_roles(call: Call, query: Paged) -> Page[RoleView]:
    """List the roles."""
    roles = await call.read(lambda connection: users.list_roles(connection, call.organization.id))
    views = (RoleView(name=role.name, **dict(role.grants)) for role in roles)
    return page_of(views, query.cursor, query.limit, lambda role: role.name)


@route("save_role", "POST", f"{ORGANIZATION}/roles", MANAGE)
async def save_role(call: Call, body: RoleBody) -> RoleView:
    """Make a role, or replace what it allows."""
    grants, ids = Grants(permissions=body.permissions, processes=body.processes), call.coordinator.ids
    return await _regrant(call, lambda each: organizations.save_role(each, ids, call.organization, body.name, grants))


@route("remove_role", "DELETE", f"{ORGANIZATION}/roles/{{name}}", MANAGE, status=204)
async def remove_role(call: Call, name: str) -> None:
    """Remove a role that nobody has."""
    await call.write(lambda connection: organizations.remove_role(connection, call.organization, name))


@route("list_members", "GET", f"{ORGANIZATION}/members", MANAGE)
async def list_members(call: Call, query: Paged) -> Page[MemberView]:
    """List the members, with their roles."""
    members = await call.read(lambda connection: users.list_members(connection, call.organization.id))
    views = (MemberView(name=name, roles=roles) for name, roles in members.items())
    return page_of(views, query.cursor, query.limit, lambda member: member.name)


@route("save_member", "POST", f"{ORGANIZATION}/members", MANAGE)
async def save_member(call: Call, body: Membership) -> MemberView:
    """Give a user exactly these roles here."""
    new = await user_accounts.prepare(call.coordinator, NewUser(name=body.name, password=body.password))

    def save(connection: Connection) -> MemberView:
        if not (body.password or users.get(connection, body.name)):
            raise NotFound(
                f"There is no user '{body.name}'. To make one, give a password; with the command, add --new."
            )
        user = user_accounts.add(connection, new) if body.password else user_accounts.find(connection, body.name)
        return organizations.set_member(connection, call.organization, user, body.roles)

    return await _regrant(call, save)


@route("remove_member", "DELETE", f"{ORGANIZATION}/members/{{name}}", MANAGE, status=204)
async def remove_member(call: Call, name: str) -> None:
    """Take away a user's roles here."""
    await _regrant(
        call, lambda each: organizations.set_member(each, call.organization, user_accounts.find(each, name), [])
    )
