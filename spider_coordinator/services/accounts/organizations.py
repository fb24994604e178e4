"""Organizations, with their environments, roles and members."""

from typing import Annotated

from pydantic import Field

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict, Invalid, NotFound
from spider_coordinator.model.ids import Ids
from spider_coordinator.model.permissions import FIRST_ROLES, Grants
from spider_coordinator.model.requests import Request
from spider_coordinator.services.catalogue.bundled import BUILT_IN
from spider_coordinator.store import Connection, accounts, releases, resources, triggers, users
from spider_coordinator.store.users import Role, User
from spider_sdk.contracts.model import Contract, otherwise
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.work import Screenshots

Address = Annotated[
    str,
    Field(max_length=254, pattern=r"^[A-Za-z0-9._+'-]+@[A-Za-z0-9.-]+$"),
    otherwise("write one mail address, such as desk@example.com"),
]


class OrganizationView(Contract):
    name: str
    environments: list[str]
    screenshots: Screenshots
    support_email: str | None = Field(description="The `Support e-mail address`")


class OrganizationChanges(Request):
    screenshots: Screenshots = "on-failure"
    support_email: Address | None = None


class RoleView(Grants):
    name: str


class MemberView(Contract):
    name: str
    roles: list[str]


def view(connection: Connection, organization: Organization) -> OrganizationView:
    return OrganizationView(
        name=organization.name,
        environments=accounts.list_environments(connection, organization.id),
        screenshots=organization.screenshots,
        support_email=organization.support_email,
    )


def create(connection: Connection, ids: Ids, name: str) -> Organization:
    if any(each.name.lower() == name.lower() for each in accounts.organizations_by_id(connection).values()):
        raise Conflict(f"There is already an organization '{name}'.")
    organization = Organization(ids.new(), name)
    accounts.add_organization(connection, organization)
    for environment in ("Test", "Production"):
        accounts.add_environment(connection, organization.id, environment)
    for role, grants in FIRST_ROLES.items():
        users.save_role(connection, Role(ids.new(), organization.id, role, grants))
    releases.set_active(connection, organization.id, BUILT_IN, True)
    return organization


def environment_named(connection: Connection, organization: Organization, name: str) -> str:
    known = accounts.list_environments(connection, organization.id)
    found = next((each for each in known if each.lower() == name.strip().lower()), None)
    if found is None:
        raise Invalid(f"There is no environment '{name}'.{hint(name, known)}")
    return found


def add_environment(connection: Connection, organization: Organization, name: str) -> OrganizationView:
    if name.lower() in map(str.lower, accounts.list_environments(connection, organization.id)):
        raise Conflict(f"There is already an environment '{name}'.")
    accounts.add_environment(connection, organization.id, name)
    return view(connection, organization)


def remove_environment(connection: Connection, organization: Organization, name: str) -> OrganizationView:
    name = environment_named(connection, organization, name)
    if accounts.environment_has_runs(connection, organization.id, name):
        raise Conflict(f"Environment '{name}' has runs. Purge them first.")
    if used := triggers.in_force(connection, organization_id=organization.id, environment=name):
        raise Conflict(f"Environment '{name}' has the trigger '{used[0].name}'. Publish its process without it first.")
    resources.clear_environment(connection, organization.id, name)
    accounts.remove_environment(connection, organization.id, name)
    return view(connection, organization)


def _roles(connection: Connection, organization: Organization) -> dict[str, Role]:
    return {role.name.lower(): role for role in users.list_roles(connection, organization.id)}


def _role_named(roles: dict[str, Role], name: str) -> Role:
    if name.lower() not in roles:
        raise NotFound(f"There is no role '{name[:100]}'.{hint(name, [role.name for role in roles.values()])}")
    return roles[name.lower()]


def save_role(connection: Connection, ids: Ids, organization: Organization, name: str, grants: Grants) -> RoleView:
    known = _roles(connection, organization).get(name.lower())
    role = Role(known.id if known else ids.new(), organization.id, known.name if known else name, grants)
    users.save_role(connection, role)
    return RoleView(name=role.name, **dict(grants))


def remove_role(connection: Connection, organization: Organization, name: str) -> None:
    role = _role_named(_roles(connection, organization), name)
    holders = [user for user, roles in users.list_members(connection, organization.id).items() if role.name in roles]
    if holders:
        raise Conflict(f"Role '{role.name}' is still held by {', '.join(holders[:10])}.")
    users.remove_role(connection, role.id)


def set_member(connection: Connection, organization: Organization, user: User, role_names: list[str]) -> MemberView:
    """With no roles, the user is no longer a member."""
    known = _roles(connection, organization)
    roles = [_role_named(known, name) for name in role_names]
    users.set_roles(connection, user.id, organization.id, (role.id for role in roles))
    return MemberView(name=user.name, roles=sorted({role.name for role in roles}))
